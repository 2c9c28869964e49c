"""Train the teacher's weights on gold labels."""

from pathlib import Path

from longtail.core.params import Params
from longtail.training.fit import train_weights
from longtail.training.recipe import role_recipe
from stages.stage import run


def main(params: Params, out: Path) -> None:
    train_weights(
        role_recipe(params, "teacher"),
        out / "data/normalised",
        out / "data/weights/teacher",
        vectors=out / "data/vectors/teacher",
    )


if __name__ == "__main__":
    run(main)
