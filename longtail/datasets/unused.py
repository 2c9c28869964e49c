"""Warnings about data settings that were changed, but are left without effect."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from longtail.core.errors import LongtailError
from longtail.core.params import Settings
from longtail.datasets.tables.files import File, LayoutSettings, data_files, file_format

_NOT_HATE = ["neither", "offensive"]
_ABUSE = ["offensive", "hate"]
_BINARY = {"hate": ["hate"], "not_hate": _NOT_HATE}

SHIPPED_SOURCES: dict[str, dict[str, Any]] = {
    "dynahate": {"allows": _BINARY},
    "measuring": {"allows": _BINARY},
    "hatemoji": {"allows": _BINARY},
    "edos": {"allows": {"sexist": _ABUSE, "not_sexist": _NOT_HATE}},
    "waseem": {
        "allows": {"racism": ["hate"], "sexism": _ABUSE, "neither": _NOT_HATE},
        "by_author": True,
    },
    "olid": {"allows": {"NOT": ["neither"], "OFF": ["offensive"], "OFF/GRP": _ABUSE}},
    "davidson": {"allows": {"hate": ["hate"], "offensive": ["offensive"], "neither": ["neither"]}},
    "moderation": {"allows": _BINARY, "use": "test"},
}


# The values that params.yaml ships with, where they are not null. That file cannot be asked for
# them, since it is the one that the user edits.
_SHIPPED: dict[str, dict[str, object]] = {
    "data": {"keep_both": False, "label_map": {}, "format": "auto", "encoding": "utf-8"}
    | {"join_labels": "any", "file_per_annotator": False},
    "hydrate": {"archives": [], "max_posts": 0, "min_coverage": 0.5, "field_names": "tweet"},
    "split": {"seed": 0, "validation": 0.1, "test": 0.1, "draw_test": False},
    "pool": {"limit": "auto", "shard_size": 10_000, "format": "auto", "encoding": "utf-8"},
}


def unused_warnings(
    block: str,
    settings: Settings,
    reasons: Mapping[str, str],
    shipped: Mapping[str, Mapping[str, object]] = _SHIPPED,
) -> list[str]:
    """A sentence for each changed setting. `reasons` says why each of its keys has no effect."""
    return [
        f"{block}.{key} has no effect, because {reasons[key]}."
        for key, value in settings
        if key in reasons and value != shipped[block].get(key)
    ]


def listed_files(paths: Sequence[Path]) -> list[File]:
    """The data files under `paths`, or none if a path is wrong, which their reader reports."""
    try:
        return data_files(paths)
    except LongtailError:
        return []


def unused_by_format(settings: LayoutSettings, files: Sequence[File]) -> dict[str, str]:
    """The keys that none of these files' formats reads, each with the reason."""
    formats = {file_format(file, settings.format) for file in files}
    reasons = {}
    if formats and "excel" not in formats:
        reasons["sheet"] = "no file is read as an Excel workbook"
    if formats and formats <= {"excel", "parquet"}:
        reasons["encoding"] = "Excel and Parquet files define their own encoding"
    return reasons
