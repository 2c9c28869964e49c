"""Posts in one file and their labels in another, joined by ID, as shared tasks give test sets."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from longtail.corpora.line_files import with_label
from longtail.corpora.tables.delimited import split_line
from longtail.corpora.tables.files import File, read_lines
from longtail.corpora.tables.headerless import likeliest_delimiter
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.reader import Row, read_rows
from longtail.runtime.errors import LongtailError


def joined_by_id(
    file: File, others: Iterable[File], layout: Layout
) -> tuple[list[Row], str] | None:
    """The rows of `file` with labels, and the name of the other file that lists those by ID."""
    with suppress(LongtailError, UnicodeError):
        rows = list(read_rows(file, layout, "text", ["id", "author", "date"]))
        ids = {row.values.get("id", "") for row in rows}
        for other in others if len(ids) == len(rows) else ():
            labels = _pairs(other, layout.encoding, len(ids))
            if ids <= labels.keys():
                return [with_label(row, labels[row.values["id"]]) for row in rows], str(other)
    return None


def _pairs(file: File, encoding: str, count: int) -> dict[str, str]:
    """Nothing, unless the file has two columns, and `count` rows besides any header."""
    filled = (text for _, text in read_lines(file, encoding) if text.strip())
    lines = list(islice(filled, count + 2))
    delimiter = likeliest_delimiter(lines[:30])
    rows = [[cell.strip() for cell in split_line(line, delimiter)] for line in lines]
    fits = len(rows) <= count + 1 and all(len(cells) == 2 for cells in rows)
    return {cells[0]: cells[1] for cells in rows} if fits else {}
