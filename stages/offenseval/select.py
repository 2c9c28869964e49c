"""Make the candidate with the best validation macro F1 the teacher."""

import shutil
from pathlib import Path

from longtail.packaging.model_folder import model_fingerprint
from longtail.runtime.console import log
from longtail.runtime.outputs import atomic_folder, read_json, write_json, write_text
from longtail.runtime.params import Params
from longtail.scoring.folder import TRAINING_RECORD
from longtail.studies.settings import OffensEvalStudy
from longtail.training.settings import Recipe
from stages.stage import run


def main(params: Params, out: Path) -> None:
    records = {
        arch: read_json(out / "models/candidates" / arch / TRAINING_RECORD)
        for arch in params.get("study", OffensEvalStudy).candidates
    }
    teacher = max(records, key=lambda arch: records[arch]["validation_macro_f1"])
    for source, target in (
        ("models/candidates", "models/teacher"),
        ("data/vectors/candidates", "data/vectors/student"),
        ("data/plan", "data/recipes"),
    ):
        with atomic_folder(out / target) as folder:
            shutil.copytree(out / source / teacher, folder, dirs_exist_ok=True)
    recipe = Recipe.load(out / "data/recipes/teacher.json")
    write_text(out / "data/fingerprints/teacher", model_fingerprint(out / "models/teacher", recipe))
    write_json(out / "metrics/selection.json", {"teacher": teacher, "candidates": records})
    log.info("the teacher is %s", teacher)


if __name__ == "__main__":
    run(main)
