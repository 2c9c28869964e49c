"""Reading a user's labelled files and saying how they were read, before the project is created."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.datasets.gold import (
    ClassifiedRows,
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
    if rows.has_scores:
        log.info("the labels are scores, and class 1 starts at the cut-off %s", settings.cutoff)
    labels = (rows.class_of[t.label] for t in chain(*listed.values()))
    log.info("%s has %s", settings.source, _counts(filter(None, labels), "row"))
    hateful = []
    try:
        hateful = rows.hate_classes()
        log.info("these classes count as hateful: %s", ", ".join(hateful))
    except LongtailError as error:
        if settings.hate_classes:
            raise
        log.warning("%s, in params.yaml, before you run the project", error)
    _describe_posts(rows.posts(rows.parts, hateful), rows.dropped)


def _describe_file(file: UserFile) -> None:
    log_columns(file)
    for first in file.tweets[:1]:
        cells = {role: getattr(first, role) for role in ("id", "text", "label", "author", "date")}
        shown = (f"{role} {cell[:120]!r}" for role, cell in cells.items() if cell)
        log.info("  its first row has %s", ", ".join(shown) or "nothing in those columns")


def _describe_posts(parts: Parts, dropped: Counter[str]) -> None:
    del dropped["ids_with_two_labels"]
    if unlabelled := dropped.pop("no_label", 0):
        log.info("rows without a label, which are left out: %s", f"{unlabelled:,}")
    for reason, count in sorted((+dropped).items()):
        log.info("further rows, %s: %s", reason.replace("_", " "), f"{count:,}")
    if len(parts) > 1 or +dropped:
        for part, posts in parts.items():
            name = part.value if isinstance(part, Part) else "test"
            counts = _counts((post.label for post in posts), "post")
            log.info("%s: %s", name if len(parts) > 1 else "that leaves", counts)
    if voted := sum(post.is_vote and bool(post.votes) for post in chain(*parts.values())):
        log.info("%s posts have several votes, and their shares are kept", f"{voted:,}")


def _counts(labels: Iterable[str], unit: str) -> str:
    counts = sorted(Counter(labels).items())
    sizes = (
        f'{count:,} {unit}{"" if count == 1 else "s"} labelled "{name}"' for name, count in counts
    )
    return ", ".join(sizes) or "none"
