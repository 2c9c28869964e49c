"""Posts in one file and their labels in another, joined by ID, as shared tasks give test sets."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice

from longtail.corpora.line_files import with_label
from longtail.corpora.tables.delimited import split_line
from longtail.corpora.tables.files import File, read_lines
from longtail.corpora.tables.headerless import likeliest_delimiter
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.reader import Row, read_rows
from longtail.runtime.errors import LongtailError


def has_labels(rows: list[Row]) -> bool:
    return any(role.startswith("label") for row in rows for role in row.roles)


def joined_by_id(
    files: Mapping[str, File], read: Mapping[str, list[Row]], layout: Layout
) -> Iterator[tuple[str, list[Row], str]]:
    """Each file that lacks labels, its rows with them, and the file that lists just its IDs.

    `read` has each file's rows as a labelled file, or none if it is not one.
    """
    posts = {}
    read = {name: rows for name, rows in read.items() if name != "-"}  # it cannot be read twice
    for name in [name for name in read if not has_labels(read[name])]:
        with suppress(LongtailError):
            rows = list(read_rows(files[name], layout, "text", ["id", "author", "date"]))
            if len(ids := frozenset(row.values.get("id", "") for row in rows) - {""}) == len(rows):
                posts[ids] = name, rows
    for other in read if posts else ():
        labels = _label_rows(files[other], read[other], layout.encoding)
        # A file without a header that the reader knows may still have one.
        for ids in (frozenset(labels), frozenset(islice(labels, 1, None))):
            if ids and ids in posts and posts[ids][0] != other:
                name, rows = posts.pop(ids)
                yield name, [_joined(row, labels[row.values["id"]]) for row in rows], other
                break


def _label_rows(file: File, rows: list[Row], encoding: str) -> dict[str, Row]:
    """By ID, the rows of a file that has labels and no text."""
    if has_labels(rows) or any(row.roles.keys() >= {"id", "text"} for row in rows[:1]):
        return {row.values.get("id", ""): row for row in rows if "text" not in row.roles}
    with suppress(LongtailError, UnicodeError, OSError):
        lines = [text for _, text in read_lines(file, encoding) if text.strip()]
        delimiter, blank = likeliest_delimiter(lines[:30]), Row("", {}, {}, {})
        pairs = [[cell.strip() for cell in split_line(line, delimiter)] for line in lines]
        if all(len(cells) == 2 for cells in pairs):
            return {identity: with_label(blank, label, file.name) for identity, label in pairs}
    return {}


def _joined(post: Row, labels: Row) -> Row:
    return Row(
        post.place,
        labels.values | post.values,
        labels.cells | post.cells,
        labels.roles | post.roles,
    )
