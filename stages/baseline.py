"""Train TF-IDF and logistic regression: the score to beat."""

from pathlib import Path

from longtail.runtime.params import Params
from longtail.training.fit import train_model
from longtail.training.settings import Recipe
from stages.stage import if_present, run


def main(params: Params, out: Path) -> None:
    train_model(
        Recipe.load(out / "data/recipes/baseline.json"),
        out / "data/normalised",
        out / "models/baseline",
        bias_probes=if_present(out / "data/bias_probes.json"),
    )


if __name__ == "__main__":
    run(main)
