"""Make the candidate with the best validation macro F1 the teacher."""

from pathlib import Path

from longtail.core.console import log
from longtail.core.files import copy_folder, read_json, write_json, write_text
from longtail.core.params import Params
from longtail.models.folder import TRAINING_RECORD, scoring_fingerprint
from stages.stage import run
from studies.offenseval.settings import OffensEvalStudy


def main(params: Params, out: Path) -> None:
    records = {
        arch: read_json(out / "models/candidates" / arch / TRAINING_RECORD)
        for arch in params.get("study", OffensEvalStudy).candidates
    }
    teacher = max(records, key=lambda arch: records[arch]["validation_macro_f1"])
    for source, target in (
        ("models/candidates", "models/teacher"),
        ("data/vectors/candidates", "data/vectors/student"),
    ):
        copy_folder(out / source / teacher, out / target)
    write_text(out / "data/fingerprints/teacher", scoring_fingerprint(out / "models/teacher"))
    write_json(out / "metrics/selection.json", {"teacher": teacher, "candidates": records})
    log.info("the teacher is %s", teacher)


if __name__ == "__main__":
    run(main)
