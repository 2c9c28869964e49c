"""Lone carriage returns inside CSV cells, which pandas and the csv module leave unquoted."""

from collections.abc import Iterator

from longtail.corpora.tables.delimited import count_cells
from longtail.corpora.tables.files import Line
from longtail.text.markup import MAX_CHARACTERS


def rejoin_cells(lines: Iterator[Line], delimiter: str, width: int) -> Iterator[Line]:
    """Join the lines that end in a carriage return to the next, if together they are one row.

    If they have more cells than a row, the file mixes its line ends, and they stay apart.
    """
    pieces: list[Line] = []
    size = 0
    for number, text in lines:
        if not pieces and not text.endswith("\r"):
            yield number, text
            continue
        pieces.append((number, text.removesuffix("\r")))
        size += len(text)
        if not text.endswith("\r") or size > 2 * MAX_CHARACTERS:
            yield from _as_rows(pieces, delimiter, width)
            pieces, size = [], 0
    yield from _as_rows(pieces, delimiter, width)


def _as_rows(pieces: list[Line], delimiter: str, width: int) -> list[Line]:
    # Blank pieces at either end stay lines, so that a closing quote still ends its cell.
    filled = [index for index, (_, text) in enumerate(pieces) if text.strip()]
    if len(filled) < 2:
        return pieces
    start, end = filled[0], filled[-1] + 1
    joined = "\r".join(text for _, text in pieces[start:end])
    if count_cells(joined, delimiter) > width:
        return pieces
    return [*pieces[:start], (pieces[start][0], joined), *pieces[end:]]
