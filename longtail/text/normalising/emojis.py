"""Finding whole emoji: flags, skin tones and joined sequences stay in one piece."""

import re
from collections.abc import Iterator
from functools import cache

import emoji


@cache
def _first_characters() -> re.Pattern[str]:
    return re.compile(f"[{re.escape(''.join(sorted({key[0] for key in emoji.EMOJI_DATA})))}]")


@cache
def _longest() -> int:
    return max(map(len, emoji.EMOJI_DATA))


def split_emoji(text: str) -> Iterator[tuple[str, bool]]:
    """Cut text into (piece, is_emoji), in linear time however the emoji are joined."""
    done = 0
    if not text.isascii():
        for match in _first_characters().finditer(text):
            start = match.start()
            if start < done:
                continue
            for end in range(min(start + _longest(), len(text)), start, -1):
                if text[start:end] in emoji.EMOJI_DATA:
                    yield text[done:start], False
                    yield text[start:end], True
                    done = end
                    break
    yield text[done:], False


def unicode_name(symbol: str) -> str:
    """The name that Unicode's emoji list gives, in capitals: FACE WITH TEARS OF JOY."""
    return emoji.EMOJI_DATA[symbol]["en"].strip(":").replace("_", " ").upper()
