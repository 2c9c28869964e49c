"""Reading CSV with any separator, without ever joining rows at a stray quote.

The csv module lets a quote that opens a tweet swallow every row up to the next quote. Here a cell
counts as quoted only if it closes properly and its record then has as many cells as the header.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache

from longtail.core.errors import LongtailError
from longtail.datasets.tables.files import Line
from longtail.text.markup import MAX_CHARACTERS

_INSIDE_QUOTES = re.compile(r'(?:[^"]++|"")*+')
# As in 2,50 or 1,000. A lone 0, 1 or 2 after a comma may well be a label.
_COMMA_IN_NUMBER = re.compile(r"\d,(?=(\d{2,3}|[3-9])\b(?![/:.-]\d))")
_MAX_QUOTED = 100 * MAX_CHARACTERS  # a quote that is still open after so many characters is stray
_FEW_VALUES = 5  # a column that repeats fewer holds labels, and a new value is none of them
_REMEMBERED_ROWS = 1000  # enough to have seen each label


@cache
def _cell(delimiter: str) -> re.Pattern[str]:
    """A quoted cell (group 1), perhaps still open at the end (group 2), or else a plain one."""
    end = re.escape(delimiter)
    return re.compile(rf' *"({_INSIDE_QUOTES.pattern})(?:" *(?={end}|\Z)|(\Z))|[^{end}\n]*')


def _parse(text: str, delimiter: str) -> tuple[list[str], int | None]:
    """The cells, and the index of one whose quote is still open at the end.

    There are no cells if a line break falls outside quotes.
    """
    if '"' not in text:
        return text.split(delimiter), None
    cells: list[str] = []
    position = 0
    while position <= len(text):
        match = _cell(delimiter).match(text, position)
        assert match
        if match[2] is not None:
            return [*cells, *text[position:].split(delimiter)], len(cells)
        if text[match.end() : match.end() + 1] not in ("", delimiter):
            return [], None
        cells.append(match[0] if match[1] is None else match[1].replace('""', '"'))
        position = match.end() + 1
    return cells, None


def split_line(text: str, delimiter: str) -> list[str]:
    return _parse(text, delimiter)[0]


def split_lines(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    """The cells of the record that starts on each line, and none for a line that continues one."""
    rows: list[list[str]] = []
    while (start := len(rows)) < len(lines):
        ends = (end + 1 for end in range(start, len(lines)) if end == start or '"' in lines[end])
        parsed = ((*_parse("\n".join(lines[start:end]), delimiter), end) for end in ends)
        cells, _, end = next((record for record in parsed if record[1] is None), ([], None, 0))
        rows += (
            [cells, *[[]] * (end - start - 1)] if cells else [split_line(lines[start], delimiter)]
        )
    return rows


def _fitted(cells: list[str], least: int, width: int) -> list[str]:
    """Exactly `width` cells, or none if there are under `least`, or a filled one too many."""
    if len(cells) < least or any(cell.strip() for cell in cells[width:]):
        return []
    return cells[:width] + [""] * (width - len(cells))


def _same_number_format(cells: list[str]) -> bool:
    """Whether the cells could all be IDs, or all dates."""
    digits = [sum(map(str.isdigit, cell)) for cell in cells]
    shapes = {re.sub(r"\d+", "0", cell) for cell in cells}
    return min(digits) > 0 and max(digits) - min(digits) <= 1 and len(shapes) == 1


def _same_shape(cells: list[str]) -> bool:
    """Whether the cells are as many words each. In prose a space would follow the comma."""
    shapes = {re.sub(r"[^\W\d]+", "a", cell.strip('"')) for cell in cells}
    return len(shapes) == 1 and shapes.pop().strip() != ""


def _are_rows(
    lines: list[Line], delimiter: str, least: int, opened: int, quoted: str, seen: list[set[str]]
) -> bool:
    """Whether lines that parse as one quoted record are really rows between two stray quotes.

    `opened` is the `quoted` cell's column, and `seen` has values from each column's earlier rows.
    """
    rows = [_fitted(split_line(t, delimiter), least, len(seen)) for _, t in lines if t.strip()]
    if len(seen) == 1 or not all(rows) or delimiter not in _COMMA_IN_NUMBER.sub("", quoted):
        return False
    if delimiter == "\t":  # tweets do not have a tab in each line
        return True
    for column in set(range(len(seen))) - {opened}:
        cells = [row[column] for row in rows]
        # One of these is the record's own cell; the others would be pieces of its text.
        own, *pieces = cells if column < opened else cells[::-1]
        known = any(p == own or p in seen[column] for p in pieces if p)
        settled = own in seen[column] and len(seen[column]) < _FEW_VALUES
        texts = all(len(r[opened].split()) > 1 and not r[opened].startswith(" ") for r in rows)
        alike = texts and not settled and _same_shape(cells)
        if known or alike or _same_number_format(cells):
            raise LongtailError(
                f"the quote opened on line {lines[0][0]} closes on line {lines[-1][0]}, yet the "
                "lines look like separate rows; if they are, put quotes round those texts and "
                "double their own, and if not, save the file as JSON Lines, Parquet or Excel"
            )
    return False


def records(
    lines: Iterator[Line], delimiter: str, least: int, width: int
) -> Iterator[tuple[int, list[str]]]:
    """Each record with its first line's number, as `width` cells, of which it has `least`."""
    ahead: deque[Line] = deque()
    seen: list[set[str]] = [set() for _ in range(width)]

    def take() -> Line | None:
        return ahead.popleft() if ahead else next(lines, None)

    def follow_quote(taken: list[Line]) -> list[str]:
        """Take lines until the open quote closes, and give the cells if it closes properly."""
        size = 0
        while size < _MAX_QUOTED and (line := take()):
            taken.append(line)
            size += len(line[1]) + 1
            if not _INSIDE_QUOTES.fullmatch(line[1]):
                cells, opened = _parse("\n".join(text for _, text in taken), delimiter)
                if opened is None or opened >= width:
                    return cells if opened is None else []
        return []

    while line := take():
        number, text = line
        if not text.strip(f" \t{delimiter}"):
            yield number, [""] * width
            continue
        cells, opened = _parse(text, delimiter)
        if opened is not None and opened < width:
            taken = [line]
            joined = _fitted(follow_quote(taken), least, width)
            if joined and not _are_rows(taken, delimiter, least, opened, joined[opened], seen):
                cells = joined
            else:
                ahead.extendleft(reversed(taken[1:]))
        if not (fitted := _fitted(cells, least, width)):
            raise LongtailError(
                f"line {number} has {len(cells)} cells where the header has {width}; put quotes "
                f"round a text that holds {delimiter!r} or a line break, and double its own quotes"
            )
        if number <= _REMEMBERED_ROWS:
            for values, cell in zip(seen, fitted, strict=True):
                values.add(cell)
        yield number, [cell.replace("\r", "\n") for cell in fitted]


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
    cells, opened = _parse(joined, delimiter)
    if (len(cells) if opened is None else opened + 1) > width:  # an open quote is one cell
        return pieces
    return [*pieces[:start], (pieces[start][0], joined), *pieces[end:]]
