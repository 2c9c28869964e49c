"""Language codes, and detecting which language a post is in."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from math import ceil
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator

from longtail.core.console import log
from longtail.text.markup import words_only
from longtail.text.profiles import plain, robust

try:
    import pycld2
except ModuleNotFoundError:  # it has no wheel for Linux on ARM64
    pycld2 = None

if TYPE_CHECKING:
    import pyarrow as pa

ENGLISH = "en"
_PER_TABLE, _IN_ALL = 200, 5000  # the most posts to sample
_READ = 500  # characters of a post
_SHORTEST = 20  # bytes of letters; the language of fewer is a guess
_PART = 3  # words; the detector takes many foreign pairs of words for English
_FEWEST = 5  # posts in other languages, for a warning
_STYLED = re.compile("[\uff01-\uff5e\u24b6-\u24e9\U0001d400-\U0001d7ff]+")

# The detector's codes that are not those of ISO 639.
_ISO = {"iw": "he", "jw": "jv", "zh-Hant": "zh"}
# Languages that it often takes for each other in a short text.
_ALIKE = (
    *({"en", "sco"}, {"bs", "hr", "sr"}, {"id", "ms"}, {"da", "nb", "nn", "no"}, {"cs", "sk"}),
    *({"gl", "pt"}, {"es", "gl"}, {"bh", "hi"}, {"rn", "rw"}, {"xh", "zu"}),
)
# Languages that are written only in Latin letters. Any other may come in any script, as Arabic
# and Hindi are often typed in Latin letters.
_IN_LATIN = {
    *("af", "ca", "cs", "cy", "da", "de", "en", "es", "et", "eu", "fi", "fr", "ga", "gl", "hr"),
    *("hu", "id", "is", "it", "lt", "lv", "nb", "nl", "nn", "no", "pl", "pt", "ro", "sk", "sl"),
    *("sq", "sv", "sw", "tl", "tr", "vi"),
}
_LATIN = re.compile("[A-Za-z\u00c0-\u024f\u1e00-\u1eff]")
_HAN, _KANA, _ARABIC = "\u3400-\u9fff", "\u3041-\u30ff", "\u0621-\u064a"
# One such letter may begin a part in the language. The detector gives a whole run of a script to
# one language, so it misses Chinese amid Japanese, and it can take Arabic for Persian.
_LETTERS = {"zh": _HAN, "ja": _HAN + _KANA, "ar": _ARABIC, "fa": _ARABIC, "ur": _ARABIC}


def language_code(written: str) -> str:
    if not re.fullmatch("[a-z]{2,3}", code := written.strip().lower()):
        raise ValueError("give the language's ISO 639 code, such as en, es or de")
    return ENGLISH if code == "eng" else code


def language_of_tag(tag: str) -> str:
    """Without a region or script: pt for pt-BR, and zh for zh-Hant."""
    code = re.split("[-_]", tag)[0].strip().lower()
    return _ISO.get(code, code)


def as_languages(written: object) -> str | list[str]:
    """One code as a string, or several as a list, from a list or from a string such as "en,de"."""
    parts = written.split(",") if isinstance(written, str) else written
    if not (isinstance(parts, list | tuple) and parts and all(isinstance(p, str) for p in parts)):
        raise ValueError("give an ISO 639 code, such as en, or a list, such as [en, de]")
    codes = list(dict.fromkeys(map(language_code, parts)))
    return codes[0] if len(codes) == 1 else codes


Languages = Annotated[str | list[str], BeforeValidator(as_languages)]


def language_list(language: str | Sequence[str]) -> list[str]:
    return [language] if isinstance(language, str) else list(language)


@cache
def _names() -> dict[str, str]:
    if pycld2 is None:
        return {ENGLISH: "English"}
    return {
        _ISO.get(code, code): name.replace("_", " ").title()
        for name, code in pycld2.LANGUAGES
        if name in pycld2.DETECTED_LANGUAGES
    } | {"zh": "Chinese", "nb": "Norwegian", "nn": "Nynorsk"}


def language_name(code: str) -> str:
    """The language's English name, or for one that the detector lacks, its code in quotes."""
    return _names().get(code, f'"{code}"')


def language_names(codes: Sequence[str]) -> str:
    """The languages' names as a phrase, such as "English, German and French"."""
    *others, last = dict.fromkeys(map(language_name, language_list(codes)))
    return f"{', '.join(others)} and {last}" if others else last


def are_detectable(languages: list[str]) -> bool:
    """If the detector lacks even one of them, any post may be in that one."""
    return pycld2 is not None and all(language in _names() for language in languages)


def unstyled(text: str, languages: list[str]) -> str:
    """The text without full-width, circled or bold letters, which not every profile reads.

    It is unchanged unless one of the languages is written in Latin letters.
    """
    if _IN_LATIN.isdisjoint(languages):
        return text
    keeps_punctuation = "zh" in languages or "ja" in languages  # theirs is full-width by custom

    def usual(run: re.Match[str]) -> str:
        folded = robust.compatibility_forms(run[0])
        return run[0] if keeps_punctuation and not _LATIN.search(folded) else folded

    return _STYLED.sub(usual, text)


def _words(text: str) -> list[str]:
    """Without the disguises that the detector takes for other languages, as full-width letters."""
    text = plain.undo_styled_letters(robust.compatibility_forms(words_only(text)))
    # The detector raises an error at control characters and unassigned ones.
    return "".join(c if c.isprintable() else " " for c in text).split()


def detect(text: str, guess: bool = False) -> list[str] | None:
    """The post's languages with the main one first: none if unsure, and None if it is too short."""
    words = " ".join(word for word in _words(text[:_READ]) if not word.startswith("#"))
    if sum(len(c.encode()) for c in words if c.isalpha()) < (1 if guess else _SHORTEST):
        return None
    reliable, _, guesses = pycld2.detect(words, isPlainText=True, bestEffort=guess)
    codes = (_ISO.get(code, code) for _, code, _, _ in guesses if reliable)
    return [code for code in codes if code != "un" and not code.startswith(("xx", "zz"))]


def _taken_for(languages: list[str]) -> dict[str, str]:
    """Each code that the detector may give to one of the languages, and which one that is."""
    alike = {
        code: language
        for language in reversed(languages)
        for group in _ALIKE
        if language in group
        for code in group
    }
    return alike | {language: language for language in languages}


def in_other_script(text: str, languages: list[str]) -> bool:
    """However few its letters, a post with no Latin one is not English, German or the like."""
    return _IN_LATIN.issuperset(languages) and not _LATIN.search("".join(_words(text)))


def likeliest_language(text: str, languages: list[str]) -> str:
    """The language of the post's opening. Any of `languages` that it seems to have comes first.

    In doubt, it is the first of `languages`.
    """
    if not are_detectable(languages):
        return languages[0]
    opening, accepted = text[:_READ], _taken_for(languages)
    if codes := detect(opening, guess=in_other_script(opening, languages)):
        return next((accepted[code] for code in codes if code in accepted), codes[0])
    guesses = (accepted[code] for code in detect(opening, guess=True) or [] if code in accepted)
    return next(guesses, None) or _by_letters(opening, languages) or languages[0]


def _by_letters(text: str, languages: list[str]) -> str | None:
    known = (language for language in languages if language in _LETTERS)
    return next((each for each in known if re.search(f"[{_LETTERS[each]}]", text)), None)


def language_of_a_part(text: str, languages: list[str]) -> str | None:
    """If a few words in a row anywhere in the post may be in one of `languages`, the commonest."""
    if not are_detectable(languages):
        return languages[0]
    words = plain.undo_spellings(" ".join(_words(text))).split()
    if language := _by_letters("".join(words), languages):
        return language
    starts = range(max(1, len(words) - _PART + 1))
    accepted = _taken_for(languages)
    parts_in: Counter[str] = Counter()
    for part in dict.fromkeys(" ".join(words[start : start + _PART]) for start in starts):
        guesses = pycld2.detect(part, isPlainText=True, bestEffort=True)[2]
        codes = (_ISO.get(code, code) for _, code, _, _ in guesses)
        parts_in.update(accepted[code] for code in codes if code in accepted)
    return parts_in.most_common(1)[0][0] if parts_in else None


def warn_of_other_language(
    tables: Iterable["pa.Table"], languages: list[str]
) -> Iterator["pa.Table"]:
    """Pass the tables on, and warn once if most of the posts so far are in none of `languages`."""
    tables = iter(tables)
    accepted = _taken_for(languages).keys()
    others: Counter[str] = Counter()  # this and `judged` count the rows that a sample stands for
    judged = sampled = examples = 0
    for table in tables if are_detectable(languages) else ():
        step = ceil(len(table) / _PER_TABLE) or 1
        for row in range(0, len(table), step):
            sampled += 1
            if (codes := detect(table["text"][row].as_py())) is not None:
                judged += step
                if codes and accepted.isdisjoint(codes):
                    others[codes[0]] += step
                    examples += 1
        if foreign := examples >= _FEWEST and others.total() > judged / 2:
            log.warning(
                "warning: this model reads %s, but most of the posts so far seem to be in another "
                "language, chiefly %s. Their labels mean little; use a model that was trained on "
                "that language, with %s in data.language",
                language_names(languages),
                language_name(commonest := others.most_common(1)[0][0]),
                commonest,
            )
        yield table
        if foreign or sampled >= _IN_ALL:
            break
    yield from tables
