"""Write the model folder of one candidate for teacher."""

from pathlib import Path

from longtail.corpora.splits import Splits
from longtail.packaging.model_folder import package_model
from longtail.runtime.params import Params
from longtail.scoring.settings import ScoringSettings
from longtail.training.settings import Recipe
from stages.stage import run


def main(params: Params, out: Path, arch: str) -> None:
    package_model(
        Recipe.load(out / f"data/plan/{arch}/teacher.json"),
        Splits.load(out / "data/splits"),
        out / "data/weights/candidates" / arch,
        out / "models/candidates" / arch,
        **params.get("predict", ScoringSettings).model_dump(),
    )


if __name__ == "__main__":
    run(main, "arch")
