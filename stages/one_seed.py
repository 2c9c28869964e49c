"""Train the teacher's weights with another seed. The `reseed` stage runs this for each."""

from pathlib import Path

from longtail.core.params import Params
from longtail.training.fit import train_weights
from longtail.training.recipe import role_recipe
from stages.stage import run


def main(params: Params, out: Path, seed: str, target: str) -> None:
    recipe = role_recipe(params, "teacher")
    train_weights(
        recipe.model_copy(update={"seed": int(seed)}),
        out / "data/normalised",
        Path(target),
        vectors=out / "data/vectors/teacher",
    )


if __name__ == "__main__":
    run(main, "seed", "target")
