"""Train the teacher with another seed. The `reseed` stage runs this for each."""

from pathlib import Path

from longtail.runtime.params import Params
from longtail.training.fit import train_model
from longtail.training.settings import Recipe
from stages.stage import run


def main(params: Params, out: Path, seed: str, target: str) -> None:
    recipe = Recipe.load(out / "data/recipes/teacher.json").model_copy(update={"seed": int(seed)})
    train_model(recipe, out / "data/normalised", Path(target), vectors=out / "data/vectors/teacher")


if __name__ == "__main__":
    run(main, "seed", "target")
