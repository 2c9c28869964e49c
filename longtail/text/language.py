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


def language_code(written: str) -> str:
    if not re.fullmatch("[a-z]{2,3}", code := written.strip().lower()):
        raise ValueError("give the language's ISO 639 code, such as en, es or de")
    return ENGLISH if code == "eng" else code


def as_languages(written: object) -> str | list[str]:
    """One code as a string, or several as a list, from a list or from a string such as "en,de"."""
    parts = written.split(",") if isinstance(written, str) else written
    if not isinstance(parts, list | tuple) or not parts:
        raise ValueError("give an ISO 639 code, such as en, or a list, such as [en, de]")
    if not all(isinstance(part, str) for part in parts):
        raise ValueError('give ISO 639 codes, such as en or de, and put "no" in quotes')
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


def is_detectable(language: str) -> bool:
    return pycld2 is not None and language in _names()


def unstyled(text: str, language: str) -> str:
    """English without its full-width, circled or bold letters, which not every profile reads."""
    if language != ENGLISH:
        return text
    return _STYLED.sub(lambda run: robust.compatibility_forms(run[0]), text)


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


def _taken_for(language: str) -> set[str]:
    return {language}.union(*(group for group in _ALIKE if language in group))


def in_other_script(text: str, language: str) -> bool:
    """However few its letters, a post with no Latin one is not English."""
    return language == ENGLISH and not re.search("[A-Za-z]", "".join(_words(text)))


def other_language(text: str, language: str) -> str | None:
    """The language of the post's opening, if that seems to have nothing in `language`."""
    guess = in_other_script(text[:_READ], language)
    codes = detect(text, guess=guess) if is_detectable(language) else None
    return codes[0] if codes and _taken_for(language).isdisjoint(codes) else None


def has_part_in(text: str, language: str) -> bool:
    """Whether any few words in a row, anywhere in the post, may be in `language`."""
    if not is_detectable(language):
        return True
    words = plain.undo_spellings(" ".join(_words(text))).split()
    starts = range(max(1, len(words) - _PART + 1))
    accepted = _taken_for(language)
    for part in dict.fromkeys(" ".join(words[start : start + _PART]) for start in starts):
        guesses = pycld2.detect(part, isPlainText=True, bestEffort=True)[2]
        if any(_ISO.get(code, code) in accepted for _, code, _, _ in guesses):
            return True
    return False


def warn_of_other_language(tables: Iterable["pa.Table"], language: str) -> Iterator["pa.Table"]:
    """Pass the tables on, and warn once if most of the posts so far are in other languages."""
    tables = iter(tables)
    accepted = _taken_for(language)
    others: Counter[str] = Counter()  # this and `judged` count the rows that a sample stands for
    judged = sampled = examples = 0
    for table in tables if is_detectable(language) else ():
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
                "that language, with data.language set to %s",
                language_name(language),
                language_name(commonest := others.most_common(1)[0][0]),
                commonest,
            )
        yield table
        if foreign or sampled >= _IN_ALL:
            break
    yield from tables
