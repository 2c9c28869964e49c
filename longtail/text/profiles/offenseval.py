"""The profile `offenseval`, as in Suryawanshi et al. (2020), and finding emoji."""

import re
from collections.abc import Iterator
from functools import cache

import emoji

from longtail.text.markup import replace_links, replace_mentions, unescape

# A character class of every emoji's first character would be slow: `re` tests its members in turn.
_CANDIDATE = re.compile(r"[^\x00-\x7f]|[#*0-9](?=[^\x00-\x7f])")
_HASH = re.compile(r"[#＃](?=\w)")
_STRAY_JOINERS = re.compile("[\u200d\ufe0f]")


@cache
def _longest() -> dict[str, int]:
    """The length of the longest emoji that starts with each character."""
    return {symbol[0]: len(symbol) for symbol in sorted(emoji.EMOJI_DATA, key=len)}


def split_emoji(text: str) -> Iterator[tuple[str, bool]]:
    """Cut text into (piece, is_emoji), in linear time however the emoji are joined."""
    done = 0
    if not text.isascii():
        for match in _CANDIDATE.finditer(text):
            start = match.start()
            if start < done:
                continue
            for end in range(min(start + _longest().get(match[0], 0), len(text)), start, -1):
                if text[start:end] in emoji.EMOJI_DATA:
                    yield text[done:start], False
                    yield text[start:end], True
                    done = end
                    break
    yield text[done:], False


def _unicode_name(symbol: str) -> str:
    """The name that Unicode's emoji list gives, in capitals: FACE WITH TEARS OF JOY."""
    return emoji.EMOJI_DATA[symbol]["en"].strip(":").replace("_", " ").upper()


def normalise(text: str) -> str:
    text = replace_mentions(replace_links(unescape(text), " "), "@USER")
    pieces = (_unicode_name(piece) if is_emoji else piece for piece, is_emoji in split_emoji(text))
    return " ".join(_STRAY_JOINERS.sub("", _HASH.sub(" ", " ".join(pieces))).split())
