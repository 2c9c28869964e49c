"""Tweet IDs as people write them, and as spreadsheets damage them."""

import re

from longtail.core.console import log
from longtail.core.errors import LongtailError

# Bare, guarded against a spreadsheet by quotes or a prefix (rtweet's is x), or in a link.
_ID = re.compile(
    r"""[='"\s]*(?:(?:tweet)?[ _]?id[_:]?\s*|x(?=\d{10})|https?://\S+/status(?:es)?/)?"""
    r"""([0-9]{1,19})(?:\.0+|[/?]\S*)?['"\s]*""",
    re.IGNORECASE,
)
_SCIENTIFIC = re.compile(r"""[='"\s]*\d[.,]?\d*e\+?\d\d['"\s]*""", re.IGNORECASE)
TWEET_ID_DIGITS = 10  # a number this long is not a row number, a count or a label
_SPREADSHEET_DIGITS = 15  # all that a spreadsheet keeps of a number
# An ID's lowest 12 bits count the tweets of one millisecond, and are mostly zero. So a float holds
# up to 71% of a sound list exactly, and runs of 35 such IDs occur.
_FLOAT_SHARE, _SURELY_FLOATS = 0.98, 50
_SEQUENCES, _UNLIKELY_SEQUENCE = 2**12, 128
_REMEDY = (
    "The lost digits cannot be recovered: go back to the original file, and import its IDs as text"
)


def id_digits(cell: str) -> int:
    """How many digits the ID in `cell` has, or had before it was damaged; 0 if it holds none."""
    if match := _ID.fullmatch(cell):
        return len(match[1])
    return 19 if _SCIENTIFIC.fullmatch(cell) else 0


def looks_like_tweet_id(cell: str) -> bool:
    return id_digits(cell) >= TWEET_ID_DIGITS


def _zeroed(number: int) -> bool:
    digits = str(number)
    return len(digits) > _SPREADSHEET_DIGITS and not digits[_SPREADSHEET_DIGITS:].strip("0")


def intact_tweet_id(cell: str) -> int | None:
    """The ID in `cell`, or None if it is too short or too rounded to identify one tweet."""
    match = _ID.fullmatch(cell)
    is_long = match and len(match[1]) >= TWEET_ID_DIGITS
    return int(match[1]) if match and is_long and not _zeroed(int(match[1])) else None


def approximate_id(cell: str) -> int:
    """The ID in `cell` if at least its upper digits, which hold its time, are intact; else 0."""
    match = _ID.fullmatch(cell)
    number = int(match[1]) if match else 0
    # One real ID in a thousand ends in 000. Ten zeros come from a number such as 1.2316E+18.
    return 0 if _zeroed(number) and number % 10**10 == 0 else number


def parse_id(cell: str, place: str) -> int:
    if match := _ID.fullmatch(cell):
        return int(match[1])
    if _SCIENTIFIC.fullmatch(cell):
        raise LongtailError(f"{place}: a spreadsheet has rounded the ID to {cell}. {_REMEDY}")
    raise LongtailError(f"{place}: {cell[:40]!r} is not a tweet ID, which has 1 to 19 digits")


class IdChecker:
    """Parses one file's IDs, and at `finish` refuses them if a program has rounded them."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._long = self._zeroed = self._round = self._example = 0
        self._floats = self._unlikely_floats = 0

    def parse(self, cell: str, place: str) -> int:
        number = parse_id(cell, f"{self._file}: {place}")
        if number >= 10**17:  # at most 1% of real IDs this long end in such zeros
            self._long += 1
            self._round += number % 10 == 0
            if number % 1000 == 0 and _zeroed(number):
                self._zeroed += 1
                self._example = number
            # A link or a prefix keeps a program from reading the ID as a number.
            if float(number) == number and not any(map(str.isalpha, cell)):
                self._floats += 1
                self._unlikely_floats += number % _SEQUENCES >= _UNLIKELY_SEQUENCE
        return number

    def rounding(self) -> str | None:
        """The evidence that the IDs so far have been rounded, if it leaves no doubt."""
        everywhere = 0 < self._zeroed == self._long
        if everywhere or (self._zeroed >= 5 and self._zeroed > self._long / 10):
            return (
                f"{self._file}: {self._zeroed:,} of {self._long:,} IDs end in zeros after their "
                f"15th digit, as {self._example} does: a spreadsheet has rounded them"
            )
        if self._round == self._long >= 10:  # JavaScript and jq keep 17 digits
            return (
                f"{self._file}: all {self._long:,} IDs end in zero: a spreadsheet or another "
                "program has rounded them"
            )
        nearly_all = self._floats >= _FLOAT_SHARE * self._long
        if nearly_all and (self._floats >= _SURELY_FLOATS or self._unlikely_floats >= 3):
            return (
                f"{self._file}: {self._floats:,} of {self._long:,} IDs are numbers that a 64-bit "
                "float holds exactly: a program such as pandas or R has rounded them"
            )
        return None

    def finish(self) -> None:
        if evidence := self.rounding():
            raise LongtailError(f"{evidence}. {_REMEDY}")
        if self._floats == self._long >= 10:
            log.warning(
                "warning: %s: a 64-bit float holds all %d IDs exactly, so a program may have "
                "rounded them; compare them with the original file",
                self._file,
                self._long,
            )
