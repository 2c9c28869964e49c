"""Train TF-IDF and logistic regression: the score to beat."""

from pathlib import Path

from longtail.core.params import Params
from longtail.training.fit import train_weights
from longtail.training.recipe import role_recipe
from stages.stage import run


def main(params: Params, out: Path) -> None:
    train_weights(
        role_recipe(params, "baseline"),
        out / "data/normalised",
        out / "data/weights/baseline",
    )


if __name__ == "__main__":
    run(main)
