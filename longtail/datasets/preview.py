"""Reading a user's labelled files and saying how they were read, before the project is created."""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.datasets.gold import (
    ClassifiedRows,
    MultiLabelRows,
    Part,
    Parts,
    file_settings,
    log_columns,
    naming_options,
    read_parts,
)
from longtail.datasets.user_files import UserFile

_FILES_SHOWN = 5


@naming_options()
def check_labelled_files(paths: Mapping[str, Sequence[Path]], given: Mapping[str, Any]) -> None:
    """`paths` and `given` override keys of the `data` block."""
    others = {key: [str(p.absolute()) for p in paths[key]] for key in paths if key != "path"}
    settings = file_settings(paths["path"], {**others, **given})
    files: list[UserFile] = []
    listed = read_parts(settings, None, files.append)
    for file in files[:_FILES_SHOWN]:
        _describe_file(file)
    if files[_FILES_SHOWN:]:
        log.info("%d more files were read", len(files) - _FILES_SHOWN)
    rows = ClassifiedRows.of(listed, settings)
    settings.warn_of_joined_labels()
    if rows.cutoff:
        yes = "a yes" if settings.multi_label else "class 1"
        log.info("the labels are scores, and %s starts at the cut-off %s", yes, rows.cutoff)
    kept = [t for t in chain(*listed.values()) if t.answers or rows.class_of.get(t.label)]
    log.info("%s has %s", settings.source, _in_words(rows.counts(kept, listed=True), "row"))
    if isinstance(rows, MultiLabelRows):
        log.info("a post may have several labels; gravest first: %s", ", ".join(rows.classes))
        for name, gaps in zip(rows.classes, np.isnan(rows.shares(kept)).sum(axis=0), strict=True):
            if gaps:
                log.info("  nobody judged %s of the rows for %s", f"{gaps:,}", name)
    hateful = []
    try:
        hateful = rows.hate_classes()
        kind = "labels" if settings.multi_label else "classes"
        log.info("these %s count as hateful: %s", kind, ", ".join(hateful))
    except LongtailError as error:
        if settings.hate_classes:
            raise
        log.warning("%s, in params.yaml, before you run the project", error)
    _describe_posts(rows, rows.posts(rows.parts, hateful))


def _describe_file(file: UserFile) -> None:
    log_columns(file)
    for first in file.tweets[:1]:
        cells = {role: getattr(first, role) for role in ("id", "text", "label", "author", "date")}
        if first.answers or first.several:
            known = (f"{k}={v:g}" for k, v in (first.answers or {}).items() if v is not None)
            cells["label"] = ", ".join(known) or ", ".join(first.several)
        shown = (f"{role} {cell[:120]!r}" for role, cell in cells.items() if cell)
        log.info("  its first row has %s", ", ".join(shown) or "nothing in those columns")


def _describe_posts(rows: ClassifiedRows, parts: Parts) -> None:
    dropped = rows.dropped
    del dropped["ids_with_two_labels"]
    if unlabelled := dropped.pop("no_label", 0):
        log.info("rows without a label, which are left out: %s", f"{unlabelled:,}")
    for reason, count in sorted((+dropped).items()):
        log.info("further rows, %s: %s", reason.replace("_", " "), f"{count:,}")
    if len(parts) > 1 or +dropped:
        for part, posts in parts.items():
            name = part.value if isinstance(part, Part) else "test"
            counts = _in_words(rows.counts(posts), "post")
            log.info("%s: %s", name if len(parts) > 1 else "that leaves", counts)
    if voted := sum(post.is_vote and bool(post.votes) for post in chain(*parts.values())):
        log.info("%s posts have several votes, and their shares are kept", f"{voted:,}")


def _in_words(counts: Mapping[str, int], unit: str) -> str:
    sizes = (
        f'{count:,} {unit}{"" if count == 1 else "s"} labelled "{name}"'
        for name, count in counts.items()
    )
    return ", ".join(sizes) or "none"
