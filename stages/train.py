"""Train the teacher's weights on gold labels."""

from pathlib import Path

from longtail.core.params import Params
from longtail.training.fit import train_weights
from longtail.training.recipe import TrainingRecipe
from stages.stage import run


def main(params: Params, out: Path) -> None:
    train_weights(
        TrainingRecipe.load(out / "data/recipes/training/teacher.json"),
        out / "data/normalised",
        out / "data/weights/teacher",
        vectors=out / "data/vectors/teacher",
    )


if __name__ == "__main__":
    run(main)
