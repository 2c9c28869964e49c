"""Finding the header of a table, under any title rows, and its separator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from longtail.corpora.tables.columns import is_prose, recognised
from longtail.corpora.tables.delimited import split_line
from longtail.corpora.tables.ids import TWEET_ID_DIGITS, id_digits

SEARCHED_ROWS = 30
ONE_COLUMN = "\0"  # a separator that no text holds
_MAX_TITLE_ROWS = 4
_DELIMITERS = ("\t", ",", ";", "|")


@dataclass(frozen=True)
class Header:
    index: int  # among the rows that were searched
    names: list[str]
    roles: int  # how many of text, ID and label it names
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
        # A row with one usual name, below rows that are just as full, is data and not a header.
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


def id_header(rows: Sequence[list[str]], least_digits: int, delimiter: str = "") -> Header | None:
    """Names for a table that has no usable header, but a column of IDs under any title rows.

    Its index is that of the row above the first ID. If there is just one other column, that is
    taken as the label or the text.
    """
    filled = [(index, cells) for index, cells in enumerate(rows) if _filled(cells)]
    for skipped, (index, first) in enumerate(filled[: _MAX_TITLE_ROWS + 1]):
        body = [cells for _, cells in filled[skipped:]]
        if skipped > len(body):
            break
        digits = [id_digits(cell) for cell in first]
        column = digits.index(max(digits))
        below = [id_digits(cells[column]) if column < len(cells) else 0 for cells in body]
        # Half of the cells suffice, so that a bad one is later reported as a bad ID, with its line.
        if max(digits) >= least_digits and sum(n >= least_digits for n in below) >= len(body) / 2:
            if sum(count >= TWEET_ID_DIGITS for count in digits) > 1:
                return None
            labelled = _filled(first) == 2
            others = [cell for cells in body for cell in cells if cell and not id_digits(cell)]
            role = "text" if others and is_prose(others) else "label"
            names = [role if labelled and cell.strip() else "" for cell in first]
            names[column] = "id"
            return Header(index - 1, names, 1, delimiter)
    return None


def find_id_header(lines: Sequence[str], least_digits: int) -> Header | None:
    found = (
        id_header([split_line(line, delimiter) for line in lines], least_digits, delimiter)
        for delimiter in (ONE_COLUMN, *_DELIMITERS)
    )

    def preference(header: Header) -> tuple[int, int]:
        # The longest ID wins, so that the comma in 1,2316E+18 is not taken for a separator.
        first_row = split_line(lines[header.index + 1], header.delimiter)
        return header.index, -max(map(id_digits, first_row))

    return min(filter(None, found), key=preference, default=None)


def is_clearly_header(header: Header, piped: bool) -> bool:
    """Whether to trust the header of a file that might instead hold one tweet on each line."""
    if len(header.names) == 1:
        return piped and header.index == 0
    tidy = all(name == name.strip() for name in header.names)
    return header.roles > 1 or (header.index == 0 and tidy)
