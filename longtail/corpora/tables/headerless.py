"""Naming the columns of a table that has no header, and reading R's `write.table`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from longtail.corpora.tables.delimited import split_line, split_lines
from longtail.corpora.tables.files import Line
from longtail.corpora.tables.header import DELIMITERS, Header, filled

_BY_POSITION = re.compile(r"column[ _]?([1-9][0-9]{0,3})", re.IGNORECASE)
_R_ROW_NAME = re.compile(r'"[0-9]{1,8}"([ \t,;])|[0-9]{1,7}( )(?=[0-9]{10,19}$)')


def positions(given: Mapping[str, str]) -> dict[str, int]:
    """The index of each role that the user named as column_1, column_2 and so on."""
    found = {role: _BY_POSITION.fullmatch(name) for role, name in given.items()}
    return {role: int(match[1]) - 1 for role, match in found.items() if match}


def by_position(
    rows: Sequence[list[str]], guessed: Header | None, given: Mapping[str, str]
) -> Header:
    """Blank names, which become column_1 and so on, but for those `guessed` of other roles."""
    if guessed is None:
        start = next(index for index, cells in enumerate(rows) if filled(cells))
        return Header(start - 1, [""] * len(rows[start]), 0, "")
    chosen = positions(given)
    names = [
        "" if name in chosen or index in chosen.values() else name
        for index, name in enumerate(guessed.names)
    ]
    return Header(guessed.index, names, guessed.roles, guessed.delimiter)


def likeliest_delimiter(lines: Sequence[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""

    def regular_rows(delimiter: str) -> int:
        widths = Counter(map(len, split_lines(lines, delimiter)))
        return max((rows for width, rows in widths.items() if width > 1), default=0)

    return max(DELIMITERS, key=regular_rows)


def is_tabulated(lines: Sequence[str]) -> bool:
    """Whether the lines are a table's rows, since tweets do not have a tab in each line."""
    rows = [line.split("\t") for line in lines if line.strip()]
    return len(rows) > 1 and all(filled(cells) > 1 for cells in rows)


def has_row_names(top: Sequence[str]) -> bool:
    """R's `write.table` starts each row with its number, and has no name for that column."""
    if len(top) < 2 or not (match := _R_ROW_NAME.match(top[1])):
        return False
    quoted = top[0].startswith('"') and top[0].rstrip().endswith('"')
    if not (quoted or match[2]) or top[1].rstrip("\r").endswith(match[1] or match[2]):
        return False
    header, row = (split_line(line.replace('\\"', '""'), match[1] or match[2]) for line in top[:2])
    return len(row) == len(header) + 1 and filled(header) == len(header)


def without_row_names(lines: Iterator[Line]) -> Iterator[Line]:
    for number, text in lines:
        start = match.end() if (match := _R_ROW_NAME.match(text)) else 0
        yield number, text[start:].replace('\\"', '""')
