"""Reading the files that hydration takes: lists of tweet IDs, and archives of tweets."""

from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from longtail.corpora.hydration.answers import Lookup, Status
from longtail.corpora.hydration.remedies import archive_remedies
from longtail.corpora.tables.columns import Need
from longtail.corpora.tables.files import File, data_files, display_name
from longtail.corpora.tables.ids import IdChecker
from longtail.corpora.tables.json_formats import DELETED
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.reader import read_rows
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError


def read_ids(files: Iterable[File], layout: Layout, need: Need = "id") -> np.ndarray:
    """Every ID of a row without text, in order. A damaged ID is refused before any is used."""
    ids = array("Q")
    for file in files:
        checker = IdChecker(display_name(file))
        for row in read_rows(file, layout, need, wanted=()):
            if row.values.get("id"):
                ids.append(checker.parse(row.values["id"], row.place))
        checker.finish()
    return np.array(ids, np.uint64)


def read_archives(paths: Iterable[Path]) -> Iterator[Lookup]:
    """Every tweet that has text, and every notice of a deletion."""
    for file in data_files(paths):
        with archive_remedies():
            yield from _read_archive(file)


def _read_archive(file: File) -> Iterator[Lookup]:
    name = display_name(file)
    checker = IdChecker(name)
    broken: list[int] = []  # a collector that is killed leaves half a line
    wanted = ("id", "author")
    for row in read_rows(file, Layout(), "text", wanted, on_broken=broken.append, deletions=True):
        values = row.values
        if "id" not in values:
            raise LongtailError(
                f"{name}: {row.place} has no ID; give the archive columns named id and text"
            )
        if DELETED in row.cells:
            yield Lookup(checker.parse(values["id"], row.place), Status.DELETED)
        elif values["text"]:
            tweet_id = checker.parse(values["id"], row.place)
            yield Lookup(tweet_id, Status.FOUND, values["text"], values.get("author", ""))
    if broken:
        log.warning("%s: skipped %d broken lines, from line %d", name, len(broken), broken[0])
    if rounding := checker.rounding():  # those that rounding left as they were are still of use
        log.warning("warning: %s, so many of its tweets will not be found", rounding)
