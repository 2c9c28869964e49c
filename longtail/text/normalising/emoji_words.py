"""Reading emoji as English words, which a subword vocabulary has and the emoji themselves lack.

The words come from a table in this package, so no upgrade of Python or of `emoji` changes them.
"""

import re
from functools import cache
from pathlib import Path
from string import ascii_lowercase

_JOINER = "\u200d"
_TONES = {
    "🏻": "light skin",
    "🏼": "medium light skin",
    "🏽": "medium skin",
    "🏾": "medium dark skin",
    "🏿": "dark skin",
}
_FLAG_LETTERS = "\U0001f1e6-\U0001f1ff"
# White letters in black circles and squares, as in 🅱, and those of which flags are made.
_LETTERS = {
    first + place: letter
    for first in (0x1F150, 0x1F170, 0x1F1E6)
    for place, letter in enumerate(ascii_lowercase)
}
_PICTURE = "[\u2190-\u245f\u2500-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001f0ff"
_PICTURE += "\U0001f18e\U0001f191-\U0001f19a\U0001f200-\U0001faff]"
_SYMBOL = re.compile(
    rf"[{_FLAG_LETTERS}]+|{_PICTURE}(?:[🏻-🏿\U000e0020-\U000e007f]|{_JOINER}{_PICTURE})*"
)
_RUN = re.compile(rf"(?:{_SYMBOL.pattern})(?: ?(?:{_SYMBOL.pattern}))*")
_PRESENTATION = re.compile("[\ufe00-\ufe0f\u20e3]")  # variation selectors, and the keycap's frame
_TONE_OR_TAG = re.compile("[🏻-🏿\U000e0020-\U000e007f]")
_SIGN = re.compile("[\u2190-\U0001faff]")  # far quicker to search for than a run
_BOXED_LETTER = re.compile("[\U0001f150-\U0001f189]")


@cache
def _table() -> dict[str, str]:
    lines = Path(__file__).with_name("emoji_words.tsv").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {"".join(chr(int(code, 16)) for code in codes.split()): name for codes, name in rows}


def _names(symbol: str) -> list[str]:
    table = _table()
    if symbol in table:
        return [table[symbol]]
    if ord(symbol[0]) in _LETTERS:
        pairs = [symbol[start : start + 2] for start in range(0, len(symbol), 2)]
        if all(pair in table for pair in pairs):
            return [table[pair] for pair in pairs]
        return [symbol.translate(_LETTERS)]  # a word spelled in the letters of flags
    bare = _TONE_OR_TAG.sub("", symbol)
    parts = [bare] if bare in table else bare.split(_JOINER)
    tones = dict.fromkeys(_TONES[character] for character in symbol if character in _TONES)
    # A symbol with no name stays, but apart, so that it does not make its neighbour unknown too.
    return [" ".join([*(table.get(part, part) for part in parts), *tones])]


def _read_run(run: re.Match[str]) -> str:
    names = (name for symbol in _SYMBOL.findall(run[0]) for name in _names(symbol))
    # Single letters spell a word, so their repeats count.
    once = {place if len(name) == 1 else name: name for place, name in enumerate(names)}
    return f" {' '.join(once.values())} "


def read_emoji(text: str) -> str:
    """Replace each emoji with its name, once in a run. Those that show a letter become it."""
    text = _PRESENTATION.sub("", text)
    if not _SIGN.search(text):
        return text
    text = _BOXED_LETTER.sub(lambda letter: letter[0].translate(_LETTERS), text)
    return _RUN.sub(_read_run, text)
