"""Keeping text from being run as commands by a terminal, or as a formula by a spreadsheet."""

import re
from typing import Any, TextIO

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # all but tab and newline
_FORMULA = re.compile(r"\t|\s*[=+@-]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


def escape_controls(text: str) -> str:
    r"""Spell out control characters, as in `\x1b`."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


class _Terminal:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(escape_controls(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def escaping_on_terminal(stream: TextIO) -> Any:
    """The stream, with control characters spelt out if it is a terminal. Others get exact text."""
    return _Terminal(stream) if stream.isatty() else stream


def escape_formula(value: object, *, reversible: bool = False) -> object:
    """Put an apostrophe before any text that a spreadsheet would run as a formula.

    With `reversible`, text that looks escaped already gets one more, for `unescape_formula`.
    """
    if not isinstance(value, str):
        return value
    # The csv module leaves a lone carriage return unquoted, where it would start a new row.
    text = re.sub(r"\r\n?", "\n", value)
    return f"'{text}" if _is_formula(text.lstrip("'") if reversible else text) else text


def unescape_formula(text: str) -> str:
    return text.removeprefix("'") if _is_formula(text.lstrip("'")) else text


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)
