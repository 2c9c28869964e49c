"""Check every setting, and write down what each candidate and each stage depends on."""

from pathlib import Path

from longtail.core.errors import LongtailError
from longtail.core.files import atomic_folder, write_json
from longtail.core.params import Params
from longtail.training.recipe import StudentSettings, credited, read_recipe, vector_request
from stages.configure import (
    SECTIONS,
    check_scoring,
    link_checkpoints,
    link_data,
    link_engine_checkpoints,
    read_split,
)
from stages.stage import run
from studies.settings import OffensEvalStudy, check_limits, link_vectors, write_code, write_recipe


def main(params: Params, out: Path) -> None:
    params.allow_only("", ["study", *SECTIONS])
    check_limits(params)
    study = params.get("study", OffensEvalStudy)
    student = params.get("student", StudentSettings)
    if student.arch:
        raise LongtailError("student.arch must be null: this study retrains the teacher's")
    if not read_split(params).draw_test:
        raise LongtailError("split.draw_test must be true: the candidates are scored on that part")
    check_scoring(params, study.candidates)

    with atomic_folder(out / "data/inputs") as links, atomic_folder(out / "data/plan") as plan:
        link_data(params, links)
        recipes = [credited(params, read_recipe(params, arch)) for arch in study.candidates]
        students = [credited(params, read_recipe(params, r.arch, student)) for r in recipes]
        link_checkpoints(links / "student", *students)
        link_engine_checkpoints(params, links)
        for recipe, as_student in zip(recipes, students, strict=True):
            folder = plan / recipe.arch
            write_recipe(folder, "teacher", recipe)
            write_recipe(folder, "student", as_student)
            write_json(folder / "vectors.json", vector_request(params, recipe).model_dump())
            link_checkpoints(links / recipe.arch, recipe)
        link_vectors(params, study.corpus, recipes, links, plan)
    write_code(out / "data", "offenseval")


if __name__ == "__main__":
    run(main)
