"""Disguises that people use to slip a post past a filter. A reader can still read each."""

import random
import re
from collections.abc import Callable
from math import ceil

from longtail.text.markup import LINK, MENTION, unescape

CLEAN = "clean"
_DISGUISED_SHARE = 0.5  # of the words of four letters or more, or of a word's letters
_WORD = re.compile(rf"{LINK.pattern}|{MENTION.pattern}|(?P<word>[A-Za-z]{{4,}})")
_LEET = dict(zip("aeiostAEIOST", "431057" * 2, strict=True))
_CYRILLIC = dict(zip("aceiopsxyABCEHIKMOPSTX", "асеіорѕхуАВСЕНІКМОРЅТХ", strict=True))
_FRIENDLY = (
    "Have a lovely day, everyone!",
    "Sending love and hugs to all my friends.",
    "Thank you so much, you are all wonderful.",
    "What a beautiful morning, I feel so happy.",
)


def _misspell(word: str, chance: random.Random) -> str:
    """Swap, drop or double a letter, leaving the first and the last."""
    place = chance.randrange(1, len(word) - 2)
    first, second = word[place], word[place + 1]
    middle = chance.choice([second + first, second, first * 2 + second])
    return word[:place] + middle + word[place + 2 :]


def _replacing(table: dict[str, str]) -> Callable[[str, random.Random], str]:
    def disguise(word: str, chance: random.Random) -> str:
        places = [place for place, letter in enumerate(word) if letter in table]
        chosen = chance.sample(places, ceil(len(places) * _DISGUISED_SHARE))
        return "".join(table[c] if place in chosen else c for place, c in enumerate(word))

    return disguise


def _zero_width(word: str, chance: random.Random) -> str:
    place = chance.randrange(1, len(word))
    return word[:place] + chance.choice("\u200b\u200c\u200d\u2060") + word[place:]


_BY_WORD: dict[str, Callable[[str, random.Random], str]] = {
    "misspelling": _misspell,
    "leetspeak": _replacing(_LEET),
    "spaced_letters": lambda word, _: " ".join(word),
    "look_alikes": _replacing(_CYRILLIC),
    "zero_width": _zero_width,
}
KINDS = (*_BY_WORD, "friendly_padding")


def disguise(text: str, kind: str) -> str:
    """The same for the same text every time. Links and mentions are left whole."""
    chance, text = random.Random(f"{kind} {text}"), unescape(text)
    if kind == "friendly_padding":
        before, after = chance.sample(_FRIENDLY, 2)
        return f"{before} {text} {after}"

    def change(match: re.Match[str]) -> str:
        if match["word"] and chance.random() < _DISGUISED_SHARE:
            return _BY_WORD[kind](match[0], chance)
        return match[0]

    return _WORD.sub(change, text)
