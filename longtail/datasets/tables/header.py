"""Finding a table's header, or naming the columns of one that has none."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from longtail.core.errors import LongtailError
from longtail.datasets.tables.columns import MAX_COLUMNS, is_prose, matching, recognised, text_rank
from longtail.datasets.tables.delimited import split_line, split_lines
from longtail.datasets.tables.files import Line
from longtail.datasets.tables.ids import TWEET_ID_DIGITS, id_digits

T = TypeVar("T")

SEARCHED_ROWS = 30  # not counting blank ones
_MAX_BLANK_ROWS = 100_000
_ONE_COLUMN = "\0"  # a separator that no text holds
_MAX_TITLE_ROWS = 4
_DELIMITERS = ("\t", ",", ";", "|")
_QUOTED_NAMES = re.compile(r'"[^"]*"( "[^"]*")+')  # as R writes them, with spaces between
_BY_POSITION = re.compile(r"column[ _]?([1-9][0-9]{0,3})", re.IGNORECASE)
_R_ROW_NAME = re.compile(r'"[0-9]{1,8}"([ \t,;])|[0-9]{1,7}( )(?=[0-9]{10,19}$)')


@dataclass(frozen=True)
class Header:
    index: int  # among the rows that were searched
    names: list[str]
    roles: int  # how many of text, ID and label it names
    delimiter: str


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def top_rows(rows: Iterator[T], is_filled: Callable[[T], object]) -> list[T]:
    """The rows in which to look for the header. Blank rows above it do not hide it."""
    top: list[T] = []
    count = 0
    for row in rows:
        top.append(row)
        count += bool(is_filled(row))
        if count == SEARCHED_ROWS or len(top) - count > _MAX_BLANK_ROWS:
            break
    if not count and len(top) > _MAX_BLANK_ROWS:
        raise LongtailError(f"it starts with over {_MAX_BLANK_ROWS:,} blank rows; remove them")
    return top


def header_among(
    rows: Sequence[list[str]], given: Mapping[str, str], delimiter: str = ""
) -> Header | None:
    """The first of the rows that name the most roles."""
    best = None
    widest_above = above = 0
    for index, cells in enumerate(rows):
        if not _filled(cells):
            continue
        roles = recognised(cells[:MAX_COLUMNS], given)
        # A row with one usual name, below rows that are just as full, is data and not a header.
        plausible = roles > 1 or widest_above <= max(1, _filled(cells) - 1)
        if best and _filled(cells) <= _filled(best.names) and matching(best.names, "text", given):
            # So is any row under such a header, unless that is a title right above a better one.
            plausible &= above == best.index and text_rank(cells) <= text_rank(best.names)
        if plausible and roles > (best.roles if best else 0):
            best = Header(index, cells, roles, delimiter)
        widest_above, above = max(widest_above, _filled(cells)), index
    return best


def find_header(lines: Sequence[str], given: Mapping[str, str]) -> Header | None:
    """The header of delimited text, with the separator that makes most sense of it."""
    spaced = [" "] if lines and _QUOTED_NAMES.fullmatch(lines[0]) else []
    headers = [
        header_among([split_line(line, delimiter) for line in lines], given, delimiter)
        for delimiter in (_ONE_COLUMN, *_DELIMITERS, *spaced)
    ]
    return max(filter(None, headers), key=lambda h: (h.roles, -h.index, len(h.names)), default=None)


def fewest_cells(header: Header, rows: Sequence[list[str]], given: Mapping[str, str]) -> int:
    """How many cells a row must have. Some programs, such as MTurk, omit the last, empty ones.

    Where few `rows` are short, they are more likely to have been cut by an unquoted line break.
    """
    names, width = header.names, len(header.names)
    used = [
        name for role in {"text", "id", "label", *given} for name in matching(names, role, given)
    ]
    needed = max([2, *(names.index(name) + 1 for name in used)])
    short = sum(needed <= len(cells) < width for cells in rows)
    return needed if short > 2 * sum(len(cells) >= width for cells in rows) else width


def id_header(rows: Sequence[list[str]], least_digits: int, delimiter: str = "") -> Header | None:
    """Names for a table that has no usable header, but a column of IDs under any title rows.

    Its index is that of the row above the first ID. If there is just one other column, that is
    taken as the label or the text.
    """
    full = [(index, cells) for index, cells in enumerate(rows) if _filled(cells)]
    for skipped, (index, first) in enumerate(full[: _MAX_TITLE_ROWS + 1]):
        body = [cells for _, cells in full[skipped:]]
        if skipped > len(body):
            break
        digits = [id_digits(cell) for cell in first]
        column = digits.index(max(digits))
        below = [id_digits(cells[column]) if column < len(cells) else 0 for cells in body]
        if max(digits) == 1 and max(below) >= TWEET_ID_DIGITS:
            continue  # pandas names columns 0, 1 and so on, and no tweet has such an ID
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
    headers = (
        id_header(split_lines(lines, delimiter), least_digits, delimiter)
        for delimiter in (_ONE_COLUMN, *_DELIMITERS)
    )

    def preference(header: Header) -> tuple[int, int]:
        # The longest ID wins, so that the comma in 1,2316E+18 is not taken for a separator.
        first_row = split_line(lines[header.index + 1], header.delimiter)
        return header.index, -max(map(id_digits, first_row))

    return min(filter(None, headers), key=preference, default=None)


def is_clearly_header(header: Header, piped: bool) -> bool:
    """Whether to trust the header of a file that might instead hold one tweet on each line."""
    if len(header.names) == 1:
        return piped and header.index == 0
    tidy = all(name == name.strip() for name in header.names)
    return header.roles > 1 or (header.index == 0 and tidy)


def positions(given: Mapping[str, str]) -> dict[str, int]:
    """The index of each role that the user named as column_1, column_2 and so on."""
    matches = {role: _BY_POSITION.fullmatch(name) for role, name in given.items()}
    return {role: int(match[1]) - 1 for role, match in matches.items() if match}


def by_position(rows: Sequence[list[str]], given: Mapping[str, str], delimiter: str = "") -> Header:
    """Blank names, which become column_1 and so on, but for those that a column of IDs implies."""
    if (guessed := id_header(rows, TWEET_ID_DIGITS, delimiter)) is None:
        start = next(index for index, cells in enumerate(rows) if _filled(cells))
        return Header(start - 1, [""] * len(rows[start]), 0, delimiter)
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

    return max(_DELIMITERS, key=regular_rows)


def is_tabulated(lines: Sequence[str]) -> bool:
    """Whether the lines are a table's rows, since tweets do not have a tab in each line."""
    rows = [line.split("\t") for line in lines if line.strip()]
    return len(rows) > 1 and all(_filled(cells) > 1 for cells in rows)


def has_row_names(top: Sequence[str]) -> bool:
    """R's `write.table` starts each row with its number, and has no name for that column."""
    if len(top) < 2 or not (match := _R_ROW_NAME.match(top[1])):
        return False
    quoted = top[0].startswith('"') and top[0].rstrip().endswith('"')
    if not (quoted or match[2]) or top[1].rstrip("\r").endswith(match[1] or match[2]):
        return False
    header, row = (split_line(line.replace('\\"', '""'), match[1] or match[2]) for line in top[:2])
    return len(row) == len(header) + 1 and _filled(header) == len(header)


def without_row_names(lines: Iterator[Line]) -> Iterator[Line]:
    for number, text in lines:
        start = match.end() if (match := _R_ROW_NAME.match(text)) else 0
        yield number, text[start:].replace('\\"', '""')
