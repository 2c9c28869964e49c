"""Train the teacher on gold labels."""

from pathlib import Path

from longtail.runtime.params import Params
from longtail.training.fit import train_model
from longtail.training.settings import Recipe
from stages.stage import if_present, run


def main(params: Params, out: Path) -> None:
    train_model(
        Recipe.load(out / "data/recipes/teacher.json"),
        out / "data/normalised",
        out / "models/teacher",
        vectors=out / "data/vectors/teacher",
        bias_probes=if_present(out / "data/bias_probes.json"),
    )


if __name__ == "__main__":
    run(main)
