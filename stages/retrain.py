"""Train the student's weights afresh on gold labels and pseudo-labels."""

from pathlib import Path

from longtail.core.console import log
from longtail.core.files import atomic_folder, write_text
from longtail.core.params import Params
from longtail.core.shards import read_manifest
from longtail.training.fit import train_weights
from longtail.training.recipe import role_recipe
from stages.stage import run

NO_STUDENT = "There is no student, because pool.name is none."
TURNED_OFF = "There is no student, because student.train is false."


def main(params: Params, out: Path) -> None:
    wanted = params.get("student.train", bool)
    if not wanted or not read_manifest(out / "data/pseudo_labels")["rows"]:
        note = NO_STUDENT if wanted else TURNED_OFF
        log.info(note)
        with atomic_folder(out / "data/weights/student") as folder:
            write_text(folder / "README.txt", note + "\n")
        return
    train_weights(
        role_recipe(params, "student"),
        out / "data/normalised",
        out / "data/weights/student",
        vectors=out / "data/vectors/student",
        pseudo_labels=out / "data/pseudo_labels",
    )


if __name__ == "__main__":
    run(main)
