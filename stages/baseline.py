"""Train TF-IDF and logistic regression: the score to beat."""

from functools import partial
from pathlib import Path

from longtail.core.params import Params
from longtail.training.fit import train_weights
from longtail.training.recipe import role_recipe
from stages.stage import run, sharing_the_baseline


def main(params: Params, out: Path) -> None:
    recipe = role_recipe(params, "baseline").for_training()
    splits, weights = out / "data/normalised", out / "data/weights"
    work = partial(train_weights, recipe, splits, weights / "baseline")
    sharing_the_baseline("baseline", work, recipe.model_dump(), [splits], [weights])


if __name__ == "__main__":
    run(main)
