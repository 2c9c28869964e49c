"""Train TF-IDF and logistic regression: the score to beat."""

from pathlib import Path

from longtail.runtime.params import Params
from longtail.training.fit import train_model
from longtail.training.settings import Recipe
from stages.stage import run


def main(params: Params, out: Path) -> None:
    recipe = Recipe.load(out / "data/recipes/baseline.json")
    train_model(recipe, out / "data/normalised", out / "models/baseline")


if __name__ == "__main__":
    run(main)
