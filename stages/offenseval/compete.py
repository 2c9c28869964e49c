"""Train one candidate for teacher on gold labels."""

from pathlib import Path

from longtail.runtime.params import Params
from longtail.training.fit import train_model
from longtail.training.settings import Recipe
from stages.stage import run


def main(params: Params, out: Path, arch: str) -> None:
    train_model(
        Recipe.load(out / f"data/plan/{arch}/teacher.json"),
        out / "data/normalised",
        out / "models/candidates" / arch,
        vectors=out / "data/vectors/candidates" / arch,
    )


if __name__ == "__main__":
    run(main, "arch")
