"""Write the model folder of one candidate for teacher."""

from pathlib import Path

from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.models.registry import ScoringSettings
from longtail.packaging import package_model
from longtail.training.recipe import credited, read_recipe
from stages.stage import run


def main(params: Params, out: Path, arch: str) -> None:
    package_model(
        credited(params, read_recipe(params, arch)),
        Splits.load(out / "data/splits"),
        out / "data/weights/candidates" / arch,
        out / "models/candidates" / arch,
        **params.get("predict", ScoringSettings).model_dump(),
    )


if __name__ == "__main__":
    run(main, "arch")
