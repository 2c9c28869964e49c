"""Check every setting, and write a file for each unit with all the settings that decide it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from longtail.behaviour.probe_sets import CHECKS
from longtail.behaviour.settings import BehaviourSettings
from longtail.corpora.data_settings import DataSettings
from longtail.corpora.hydration.settings import HydrateSettings
from longtail.corpora.label_schemes import COMBINED
from longtail.corpora.pool_settings import PoolSettings
from longtail.packaging.traffic import check_traffic
from longtail.runtime.errors import LongtailError, not_allowed
from longtail.runtime.fingerprints import files_fingerprint
from longtail.runtime.locations import project_path
from longtail.runtime.outputs import atomic_folder, write_text
from longtail.runtime.params import Params
from longtail.studies.combined.changes import changed
from longtail.studies.combined.settings import ROLES, Changes, CombinedStudy, Method
from longtail.training.recipes import read_recipes
from stages.configure import check_scoring, read_split
from stages.stage import run
from stages.study import write_code

_SHARED = ("seed", "data", "fetch", "hydrate", "split", "pool", "predict", "evaluate", "behaviour")
_TRAINING = ("model", "train", "student", "pseudo_label", "method")


def units(study: CombinedStudy) -> Iterator[tuple[str, Changes, dict[str, Any]]]:
    """Each unit's name, its changes to the settings, and the start of its `unit` block."""
    for each in study.runs():
        own = {"seed": each.seed, f"data.sources.{each.left_out}.use": "test"}
        yield each.name, study.variants[each.variant] | own, {"left_out": each.left_out}
    teacher: Changes = {"student.train": False, "method.oversampling": None}
    for role, changes in zip(ROLES, (teacher, {"student.train": True}), strict=True):
        yield f"strongest-{role}", study.strongest | changes, {}
    for name in study.detoxify.sets:
        own = {f"behaviour.{check}": check == name for check in CHECKS if check != "transfer"}
        own |= {f"data.sources.{name}.use": "test"} if name in study.left_out else {}
        yield f"detoxify-{name}", own, {"detoxify": study.detoxify.checkpoint}


def check_left_out(params: Params, study: CombinedStudy) -> None:
    data = params.get("data", DataSettings)
    if data.name != COMBINED:
        raise not_allowed("data.name", data.name, [COMBINED])
    trained = [name for name, source in data.sources.items() if source.use == "train"]
    for name in study.left_out:
        if name not in trained:
            raise not_allowed("study.left_out", name, trained)


def training_blocks(params: Params, unit: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The blocks of a unit that trains, and the checkpoints that it starts from."""
    recipes, method = read_recipes(params), params.get("method", Method)
    roles = ROLES if params.get("student.train", bool) else ROLES[:1]
    settings = [recipes[role].model_settings() for role in roles]
    check_traffic(params)
    check_scoring(params, [recipes["teacher"].arch] if "student" in roles else [])
    if any(own.vector_sources() for own in settings):
        raise LongtailError("this study builds no word vectors; choose bert, linear or svm")
    if method.adaptation and not settings[0].checkpoints():
        raise LongtailError("method.adaptation needs a transformer; set model.arch to bert")
    if method.oversampling and "student" not in roles:
        raise LongtailError("method.oversampling needs a student; set student.train to true")
    if (method.adaptation or "student" in roles) and params.get("pool.name", str) == "none":
        raise LongtailError("a student and adaptation need a pool; name one in pool.name")
    sources = params.get("data", DataSettings).sources
    trained = [name for name, source in sources.items() if source.use == "train"]
    if "left_out" in unit and method.dressed_source not in trained:
        raise not_allowed("method.dressed_source", method.dressed_source, trained)
    blocks: dict[str, Any] = {
        "recipes": {role: recipes[role].model_dump(mode="json") for role in roles},
        "method": method.model_dump(),
        "student": {"train": "student" in roles},
    }
    if "student" in roles:
        blocks["pseudo_label"] = params.get("pseudo_label", dict)
    return blocks, [name for own in settings for name in own.checkpoints()]


def resolved(params: Params, unit: dict[str, Any]) -> dict[str, Any]:
    """Only what the unit reads, so that a change to anything else does not rerun it."""
    data, pool = params.get("data", DataSettings), params.get("pool", PoolSettings)
    data.check_trainable()
    read_split(params)
    params.get("behaviour", BehaviourSettings)
    blocks, checkpoints = (
        ({}, [unit["detoxify"]]) if "detoxify" in unit else training_blocks(params, unit)
    )
    paths = [path for own in data.own_paths().values() for path in own] + pool.own_paths()
    paths += map(project_path, params.get("hydrate", HydrateSettings).archives)
    if missing := [path for path in paths if not path.exists()]:
        raise LongtailError(f"{missing[0]} does not exist; correct the path")
    folders = {name: path for name in checkpoints if (path := project_path(name)).is_dir()}
    files = {
        "data_files": list(map(files_fingerprint, paths)),
        "checkpoints": {name: files_fingerprint(path) for name, path in folders.items()},
    }
    return {key: params.get(key, object) for key in _SHARED} | blocks | {"unit": unit | files}


def main(params: Params, out: Path) -> None:
    params.allow_only("", [*_SHARED, *_TRAINING, "study"])
    study = params.get("study", CombinedStudy)
    check_left_out(params, study)
    values = {key: params.get(key, object) for key in (*_SHARED, *_TRAINING)}
    with atomic_folder(out / "data/plan") as folder:
        for name, changes, unit in units(study):
            path = folder / f"{name}.yaml"
            try:
                write_text(path, yaml.safe_dump(changed(values, changes), sort_keys=False))
                write_text(path, yaml.safe_dump(resolved(Params(path), unit), sort_keys=False))
            except LongtailError as error:
                reason = str(error).removeprefix(f"{path}: ")
                raise LongtailError(f"{params.path}, for {name}: {reason}") from None
    write_code(out / "data", "combined")
    (out / "metrics/runs").mkdir(parents=True, exist_ok=True)  # the report depends on it


if __name__ == "__main__":
    run(main)
