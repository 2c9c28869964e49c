"""`longtail.fit` and `train`: the pipeline's steps from posts to a model, with no DVC project."""

import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import Any

from longtail.core.errors import LongtailError
from longtail.core.params import Params
from longtail.core.paths import shipped
from longtail.datasets.gold import (
    Parts,
    build_gold,
    file_settings,
    given_posts,
    log_columns,
    naming_options,
    read_parts,
)
from longtail.datasets.hydration.settings import Sources
from longtail.datasets.multi_label import given_labels
from longtail.datasets.settings import CUSTOM, DataSettings, SplitSettings
from longtail.datasets.split import draw_split
from longtail.datasets.tables.files import refuse_overwriting
from longtail.models import registry
from longtail.models.classifiers import project_model
from longtail.models.folder import check_free, read_description
from longtail.models.model import Model
from longtail.packaging import train_model
from longtail.text.profiles import with_profiles
from longtail.training.fit import write_vectors
from longtail.training.recipe import role_recipe, vector_request, warn_of_ignored_start

# The keys outside `model`, `train` and `embed` that have an effect here.
_OTHER_KEYS = (
    *("seed", "data.hate_classes", "data.label_map", "data.language", "data.cutoff"),
    *("split.validation", "split.seed", "evaluate.prevalence"),
)


def fit(
    texts: Iterable[str], labels: Iterable[object], arch: str | None, settings: Mapping[str, Any]
) -> Model:
    params = read_settings(arch, settings)
    columns, several = given_labels(labels)
    if several:
        params.set("data.join_labels", "separate")
        params.set("data.label_column", list(columns))
    elif settings.keys() & {"cutoff", "data.cutoff"}:
        raise LongtailError("cutoff is not a setting for one label on each post; give classes")
    return fit_posts(given_posts(texts, columns, params.get("data", DataSettings)), params)


def train_on_files(
    files: Sequence[Path],
    given: Mapping[str, Any],
    arch: str | None,
    settings: Mapping[str, Any],
    target: Path,
) -> None:
    """`fit` for `longtail train`. `given` holds the keys of the `data` block that were passed."""
    check_free(target)
    refuse_overwriting(target, files)
    params = read_settings(arch, settings)
    with naming_options():
        described = file_settings(files, given)
        described.warn_of_joined_labels()
        for key in ("path", *given):
            params.set(f"data.{key}", getattr(described, key))
        model = fit_posts(read_parts(params.get("data", DataSettings), None, log_columns), params)
    model.save(target)


def read_settings(arch: str | None, settings: Mapping[str, Any]) -> Params:
    """The shipped params.yaml, with `settings` by their dotted keys or by their last parts."""
    params = Params(shipped("params.yaml"), name="longtail.fit")
    params.set("data.name", CUSTOM)
    params.set("data.path", "the posts")
    if start := settings.get("start_from") or settings.get("train.start_from"):
        arch = arch or read_description(project_model(str(start), "any")).arch
    arch = arch or params.get("model.arch", str)
    registry.module_name(arch)
    params.set("model.arch", arch)
    blocks = ("train", f"model.{arch}")
    keys = [
        *_OTHER_KEYS,
        *(f"{block}.{key}" for block in blocks for key in params.get(block, dict)),
    ]
    for name, value in settings.items():
        matches = (key for key in keys if name in (key, key.rpartition(".")[2]))
        if not (key := name if name.startswith("embed.") else next(matches, None)):
            known = ", ".join(dict.fromkeys(key.rpartition(".")[2] for key in keys))
            raise LongtailError(f"{name} is not a setting of {arch}; choose among {known}")
        params.set(key, str(value) if isinstance(value, Path) else value)
    if params.get("train.teacher", object):
        raise LongtailError(
            "teacher: only the pipeline takes one; use start_from, or longtail.load"
        )
    if params.get("train.threshold", object) == "flag_rate":
        raise LongtailError(
            "threshold: a flag rate needs posts to measure it on; fit without it, and pass "
            "for_flag_rate to longtail.evaluate"
        )
    return params


def fit_posts(listed: Parts, params: Params) -> Model:
    """The model lives in a temporary folder for as long as it is in use, until it is saved."""
    recipe, data = role_recipe(params, "teacher"), params.get("data", DataSettings)
    warn_of_ignored_start(params, recipe)
    labels = {t.label.casefold() for rows in listed.values() for t in rows} - {""}
    if not data.named_labels and labels in ({"0", "1"}, {"0.0", "1.0"}, {"false", "true"}):
        data = data.model_copy(update={"hate_classes": [max(labels)]})
    whole, _ = build_gold(listed, data, Sources([], 0), 0.0)
    splits, _ = draw_split(whole, params.get("split", SplitSettings), with_test=False)
    splits = with_profiles(splits, [recipe.settings["profile"]])
    work = Path(mkdtemp(prefix="longtail-"))
    try:
        splits.save(work / "splits")
        write_vectors({work / "vectors": vector_request(params, recipe)}, splits, None, recipe.seed)
        train_model(recipe, work / "splits", work / "model", vectors=work / "vectors")
        model = Model.load(work / "model", device=params.get("train.device", str), precision="fp32")
    except BaseException:
        rmtree(work)
        raise
    weakref.finalize(model.scorer, rmtree, work, ignore_errors=True)
    return model
