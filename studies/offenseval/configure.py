"""Check every setting before any long work, and link to the inputs that they name."""

from pathlib import Path

from longtail.core.errors import LongtailError
from longtail.core.files import atomic_folder, write_text
from longtail.core.labels import COMBINED
from longtail.core.params import Params
from longtail.datasets.pool import wants_traffic
from longtail.training.recipe import StudentSettings, read_recipe, vector_request
from stages.configure import (
    SECTIONS,
    check_scoring,
    link_checkpoints,
    link_data,
    link_engine_checkpoints,
    read_split,
)
from stages.stage import run
from studies.offenseval.settings import OffensEvalStudy
from studies.settings import link_vectors


def _check_limits(params: Params) -> None:
    if wants_traffic(params):
        raise LongtailError(
            "train.threshold is flag_rate, but this study has no traffic stage; choose another "
            "threshold, or use the root pipeline"
        )
    if params.get("data.name", str) == COMBINED:
        raise LongtailError(
            "data.name is combined, but this study scores one data set; name one, or use the root "
            "pipeline"
        )
    if params.get("student", StudentSettings).arch:
        raise LongtailError("student.arch must be null: this study retrains the teacher's")
    if not read_split(params).draw_test:
        raise LongtailError("split.draw_test must be true: the candidates are scored on that part")


def main(params: Params, out: Path) -> None:
    params.allow_only("", ["study", *SECTIONS])
    _check_limits(params)
    candidates = params.get("study", OffensEvalStudy).candidates
    check_scoring(params, candidates)
    student = params.get("student", StudentSettings)
    recipes = [read_recipe(params, arch) for arch in candidates]
    students = [read_recipe(params, arch, student) for arch in candidates]

    with atomic_folder(out / "data/inputs") as links:
        link_data(params, links)
        link_engine_checkpoints(params, links)
        link_checkpoints(links / "student", *students)
        for recipe in recipes:
            vector_request(params, recipe)
            link_checkpoints(links / recipe.arch, recipe)
        link_vectors(params, recipes, links / "vectors")
        write_text(links / "checked", "The first stage depends on this, and so waits for it.\n")


if __name__ == "__main__":
    run(main)
