"""Mending what exports do to text: escapes that are left spelled out, and mojibake."""

import json
import re

from longtail.text.markup import without_surrogates

# The \n of C:\new is no line break. Reddit's Markdown puts a backslash before punctuation.
_ESCAPE = re.compile(
    r"(?P<codes>(?:\\u[0-9a-fA-F]{4})+)|\\(?<!\b[A-Z]:\\)[nrt]|\\(?P<mark>[-\"'*_>#~^()\[\]/])"
)


def _mojibake(codec: str) -> re.Pattern[str]:
    """UTF-8's bytes for Latin-1, punctuation and emoji, as `codec` shows them.

    Other first bytes are left out, since they match sound text such as an apostrophe before é.
    """

    def shown(*values: int) -> str:
        return f"[{bytes(values).decode(codec, 'ignore')}]"

    more = shown(*range(0x80, 0xC0))
    return re.compile(
        f"{shown(0xC2, 0xC3)}{more}|{shown(0xE2, 0xEF)}{more}{{2}}|{shown(0xF0)}{more}{{3}}"
    )


_MOJIBAKE = {codec: _mojibake(codec) for codec in ("cp1252", "mac_roman")}
_MOJIBAKE_SIGN = re.compile("[ÂÃâïð¬√‚Ô\uf8ff]")  # those first bytes, in both


def _unescaped(match: re.Match[str]) -> str:
    if match["codes"]:
        return without_surrogates(json.loads(f'"{match[0]}"'))
    return match["mark"] or " "


def _decode_again(text: str, codec: str) -> str:
    def decoded(match: re.Match[str]) -> str:
        return match[0].encode(codec).decode(errors="ignore") or match[0]

    for _ in range(2):  # a file that was saved twice is damaged twice
        text, found = _MOJIBAKE[codec].subn(decoded, text)
        if not found:
            break
    return text


def mend(text: str) -> str:
    if "\\" in text:
        text = _ESCAPE.sub(_unescaped, text)
    if not text.isascii() and _MOJIBAKE_SIGN.search(text):
        for codec in _MOJIBAKE:
            text = _decode_again(text, codec)
    return text
