"""Streaming the tweets of the archives that a researcher holds."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from longtail.corpora.hydration.answers import Answer, Status
from longtail.corpora.tables.files import data_files
from longtail.corpora.tables.ids import parse_id
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.posts import DELETED
from longtail.corpora.tables.reader import read_rows
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError


def read_archives(paths: Iterable[Path]) -> Iterator[Answer]:
    """Every tweet that has text, and every notice of a deletion."""
    for file in data_files(paths):
        name = str(file)
        broken: list[int] = []  # a collector that is killed leaves half a line
        wanted = ("id", "author")
        for row in read_rows(
            file, Layout(), "text", wanted, on_broken=broken.append, deletions=True
        ):
            values = row.values
            if "id" not in values:
                raise LongtailError(f"{name}: {row.place} has no ID; an archive needs id and text")
            if DELETED in row.cells:
                yield Answer(parse_id(values["id"], f"{name}: {row.place}"), Status.DELETED)
            elif values["text"]:
                identity = parse_id(values["id"], f"{name}: {row.place}")
                yield Answer(identity, Status.FOUND, values["text"], values.get("author", ""))
        if broken:
            log.warning("%s: skipped %d broken lines, from line %d", name, len(broken), broken[0])
