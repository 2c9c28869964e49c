"""Train the teacher's weights on gold labels."""

from functools import partial
from pathlib import Path

from longtail.core.params import Params
from longtail.training.fit import train_weights
from longtail.training.recipe import role_recipe
from stages.stage import run, sharing_the_baseline


def main(params: Params, out: Path) -> None:
    recipe = role_recipe(params, "teacher").for_training()
    splits, weights, vectors = out / "data/normalised", out / "data/weights", out / "data/vectors"
    work = partial(train_weights, recipe, splits, weights / "teacher", vectors=vectors / "teacher")
    sharing_the_baseline("teacher", work, recipe.model_dump(), [splits], [weights])


if __name__ == "__main__":
    run(main)
