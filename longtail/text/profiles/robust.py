"""The `robust` profile: `light`, after undoing the obfuscations that are used to evade filters."""

import re
import unicodedata
from collections.abc import Callable

from longtail.text.markup import unescape
from longtail.text.profiles import light

# Homoglyphs: Cyrillic and Greek letters that common fonts draw as Latin ones.
_HOMOGLYPHS = "аВсԁеһНіјКӏМорԛѕТԝхуАСЕІЈОРЅХУ" + "αιονρυΑΒΕΖΗΙΚΜΝΟΡΤΥΧ"
_LATIN = str.maketrans(_HOMOGLYPHS, "aBcdehHijKlMopqsTwxyACEIJOPSXY" + "aiovpuABEZHIKMNOPTYX")
_HOMOGLYPH_WORD = re.compile(f"(?<!\\w)[A-Za-z0-9{_HOMOGLYPHS}]+(?!\\w)")
_GREEK_OR_CYRILLIC = re.compile("[\u0370-\u052f]")
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]+"
    "|(?<=[A-Za-z])[\ufe00-\ufe0f\U000e0000-\U000e007f]+"  # elsewhere, these are parts of emoji
)
# An "a" stays apart if a word could start after it: "a c l o w n", but not "a s s e s".
_SPACED = re.compile(
    r"(?<![\w'’])(?!a [b-df-hj-np-tv-z] [aeiouhlr] [a-z] [a-z]\b)[A-Za-z](?: [A-Za-z]){3,}(?!\w)"
)
_SPACED_SIGN = re.compile(" [A-Za-z] [A-Za-z] ")
_PIECE = 1000  # characters; Unicode's normalising is quadratic in a run of combining marks

_LEET = {"4": "a", "@": "a", "3": "e", "1": "i", "0": "o", "5": "s", "$": "s", "7": "t"}
# A leet sign beside a letter. It starts with the rarer of the two, which is quicker to search for.
_LEET_SIGN = re.compile(r"[013457@$](?:(?<=[A-Za-z].)|(?<!@)[A-Za-z])")
# Not a hashtag (#Trump45), a mention, part of a number, or the start of an address.
_LEET_WORD = re.compile(
    r"(?<![\w#@$])(?<!\d[.,:])[A-Za-z013457$](?:[A-Za-z013457$]|@(?!USER)){2,19}"
    r"(?![\w@$]|\.(?:com?|org|net|edu|gov|io)\b)"
)
_MEANT_AS_DIGITS = re.compile(
    r"\$?\d+(?i:[a-z]|st|nd|rd|th|[ap]m|[bm]n|[mb]il|[mb]illion|ish|yo|oz|ft|mm|km|kg|mph|[gm]b"
    r"|(?:sec|min|hr|hour|day|week|yr|year|lb|pt)s?)"  # 3rd, 10am
    r"|[A-Z]{1,2}\$?\d+s?|\d\d+[A-Z][a-z]\w*"  # AR15, 10DowningStreet
    r"|(?i:4ever|4chan|inb4|(?:any|every|some|no)1)"
)


def _drop_invisible(match: re.Match[str]) -> str:
    """Drop invisible characters only next to Latin ones, since emoji and other scripts use them."""
    around = match.string[max(match.start() - 1, 0) : match.end() + 1].translate(_LATIN)
    return "" if any(map(str.isascii, around)) else match[0]


def _replace_homoglyphs(text: str) -> str:
    """Replace homoglyphs with Latin letters, except in words of real Cyrillic or Greek text."""
    if not _GREEK_OR_CYRILLIC.search(text):
        return text
    foreign = re.search(f"(?![{_HOMOGLYPHS}])[\u0370-\u052f]", text)

    def word(match: re.Match[str]) -> str:
        mixed = re.search("[A-Za-z]", match[0])
        return match[0].translate(_LATIN) if mixed or not foreign else match[0]

    return _HOMOGLYPH_WORD.sub(word, text)


def _decode_leetspeak(match: re.Match[str], is_code: Callable[[re.Match[str]], bool]) -> str:
    word = match[0]
    if not _LEET_SIGN.search(word) or _MEANT_AS_DIGITS.fullmatch(word) or is_code(match):
        return word
    plain = "".join(_LEET.get(character, character) for character in word)
    return plain.upper() if word.isupper() else plain


def compatibility_forms(text: str) -> str:
    text = text.replace("´", "'")  # typed as an apostrophe, it would become a loose accent
    if len(text) <= _PIECE:
        return unicodedata.normalize("NFKC", text)
    pieces = (text[start : start + _PIECE] for start in range(0, len(text), _PIECE))
    return "".join(unicodedata.normalize("NFKC", piece) for piece in pieces)


def undo_look_alikes(text: str) -> str:
    return _replace_homoglyphs(_INVISIBLE.sub(_drop_invisible, text))


def undo_leetspeak(text: str, is_code: Callable[[re.Match[str]], bool] = lambda _: False) -> str:
    if not _LEET_SIGN.search(text):
        return text
    return _LEET_WORD.sub(lambda word: _decode_leetspeak(word, is_code), text)


def join_spaced_letters(text: str) -> str:
    if not _SPACED_SIGN.search(text):
        return text
    return _SPACED.sub(lambda match: match[0].replace(" ", ""), text)


def normalise(text: str) -> str:
    text = unescape(text)
    if not text.isascii():
        text = undo_look_alikes(compatibility_forms(text))
    return join_spaced_letters(undo_leetspeak(light.tidy(text)))
