"""When a tweet was written: from its date as typed, or from its ID."""

import re
from collections.abc import Collection
from datetime import UTC, date, datetime

from dateutil import parser

from longtail.core.errors import LongtailError
from longtail.datasets.tables.ids import approximate_id

# Since November 2010 an ID's upper bits count milliseconds from this moment.
_ID_EPOCH = 1_288_834_974_657
_FIRST_TIMED_ID = 30_000_000_000
_UNIX_TIME = re.compile(r"\d{10}(\d{3}|\.\d+)?")  # in seconds or milliseconds
# A date that lacks its year, month or day parses differently under these two defaults.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))
# Abbreviations with several meanings, such as IST, CST and BST, are left out.
_ZONE_HOURS = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4}
_ZONE_HOURS |= {"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3}
_ZONE_HOURS |= {"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}


def tweet_date(written: str, identity: str, day_first: bool | None) -> date:
    """The day in UTC; a time without a zone is taken to be in UTC."""
    if not written:
        if (number := approximate_id(identity)) < _FIRST_TIMED_ID:
            raise LongtailError(
                f"a split by date needs a date or a tweet ID in every row, and row {identity!r} "
                "has neither; name the column in data.date_column"
            )
        return datetime.fromtimestamp(((number >> 22) + _ID_EPOCH) / 1000, UTC).date()
    if _UNIX_TIME.fullmatch(written):
        return datetime.fromtimestamp(int(written[:10]), UTC).date()

    year_first = bool(re.match(r"\d{4}", written))
    orders = [False] if year_first else [True, False] if day_first is None else [day_first]
    try:
        days = {order: {_parse(written, d, order).date() for d in _DEFAULTS} for order in orders}
    except KeyError as zone:
        raise LongtailError(
            f"row {identity!r}: the time zone {zone} is unknown or has several meanings; write it "
            "as an offset, as in 2024-01-31 10:00 +05:30"
        ) from None
    except (ValueError, OverflowError):
        days = {}
    if not days or any(len(readings) > 1 for readings in days.values()):
        raise LongtailError(f"row {identity!r}: {written!r} is not a date; write it as 2024-01-31")
    if len(readings := set.union(*days.values())) > 1:
        raise LongtailError(
            f"row {identity!r}: the date {written!r} could be {min(readings)} or {max(readings)}; "
            "set split.day_first to true or false"
        )
    return readings.pop()


def latest(times: Collection[str]) -> str | None:
    """None if one of the `times` cannot be read, or if it matters whether days come first."""

    def seconds(written: str, day_first: bool) -> float:
        if _UNIX_TIME.fullmatch(written):
            return float(f"{written[:10]}.{written[10:].lstrip('.')}")
        if re.fullmatch(r"\d{5}(\.\d+)?", written):  # a spreadsheet's days, 25,569 of them to 1970
            return (float(written) - 25_569) * 86_400
        return _parse(written, _DEFAULTS[0], day_first and not written[:4].isdigit()).timestamp()

    try:
        found = {max(times, key=lambda time: seconds(time, order)) for order in (True, False)}
    except (KeyError, ValueError, OverflowError):
        return None
    return found.pop() if len(found) == 1 else None


def _parse(written: str, default: datetime, day_first: bool) -> datetime:
    def offset(name: str | None, seconds: int | None) -> int | None:
        return _ZONE_HOURS[name] * 3600 if name and seconds is None else seconds

    # dateutil would read GMT+3 as three hours behind, as POSIX does.
    plain = re.sub(r"\b(?:GMT|UTC)(?=[+-]\d)", "", written)
    moment = parser.parse(plain, default=default, dayfirst=day_first, tzinfos=offset)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
