"""Finding the header of a table, under any title rows, and its separator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from longtail.corpora.tables.columns import recognised
from longtail.corpora.tables.delimited import split_line

SEARCHED_ROWS = 30
ONE_COLUMN = "\0"  # a separator that no text holds
_DELIMITERS = ("\t", ",", ";", "|")


@dataclass(frozen=True)
class Header:
    index: int  # among the rows that were searched
    names: list[str]
    roles: int
    delimiter: str


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def header_among(
    rows: Sequence[list[str]], given: Mapping[str, str], delimiter: str = ""
) -> Header | None:
    """The first of the rows that name the most roles."""
    best = None
    widest_above = 0
    for index, cells in enumerate(rows):
        roles = recognised(cells, given)
        # One familiar word, under rows as full as its own, is a tweet in a table with no header.
        plausible = roles > 1 or widest_above <= max(1, _filled(cells) - 1)
        if plausible and roles > (best.roles if best else 0):
            best = Header(index, cells, roles, delimiter)
        widest_above = max(widest_above, _filled(cells))
    return best


def find_header(lines: Sequence[str], given: Mapping[str, str]) -> Header | None:
    """The header of delimited text, with the separator that makes most sense of it."""
    found = [
        header_among([split_line(line, delimiter) for line in lines], given, delimiter)
        for delimiter in (ONE_COLUMN, *_DELIMITERS)
    ]
    return max(filter(None, found), key=lambda h: (h.roles, -h.index, len(h.names)), default=None)


def unmistakable(header: Header, piped: bool) -> bool:
    """Whether to trust the header where the lines could as well be tweets."""
    if len(header.names) == 1:
        return piped and header.index == 0
    tidy = all(name == name.strip() for name in header.names)
    return header.roles > 1 or (header.index == 0 and tidy)
