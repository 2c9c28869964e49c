"""Train the weights of one candidate for teacher on gold labels."""

from pathlib import Path

from longtail.core.params import Params
from longtail.training.fit import train_weights
from longtail.training.recipe import read_recipe
from stages.stage import run


def main(params: Params, out: Path, arch: str) -> None:
    train_weights(
        read_recipe(params, arch),
        out / "data/normalised",
        out / "data/weights/candidates" / arch,
        vectors=out / "data/vectors/candidates" / arch,
    )


if __name__ == "__main__":
    run(main, "arch")
