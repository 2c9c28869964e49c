"""Rewording the reader's errors where the options and settings that they advise do not apply."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from longtail.runtime.errors import LongtailError

_OPTION = re.compile(r" with --\w| in params\.yaml|name its encoding")
_SETTING = re.compile(r",? or with \w+ in params\.yaml")
_ARCHIVE_REMEDY = (
    "an archive is read without options, so save it as UTF-8 CSV or JSON Lines, with columns "
    "named id and text and at most one for the author"
)


@contextmanager
def archive_remedies() -> Iterator[None]:
    """Archives of many layouts are read together, so no option describes them."""
    try:
        yield
    except LongtailError as error:
        cause, _, remedy = str(error).rpartition("; ")
        if not (option := _OPTION.search(remedy)):
            raise
        raise LongtailError(f"{cause or remedy[: option.start()]}; {_ARCHIVE_REMEDY}") from None


@contextmanager
def command_remedies() -> Iterator[None]:
    """For a command that has the reader's options, and does not read params.yaml."""
    try:
        yield
    except LongtailError as error:
        raise LongtailError(_SETTING.sub("", str(error))) from None
