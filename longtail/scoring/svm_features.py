"""Davidson et al.'s (2017) features that are not word n-grams: tags, counts and sentiment."""

import re
from functools import cache, lru_cache
from typing import Any

from longtail.text.markup import MENTION, unescape
from longtail.text.words import HASHTAG

MEASURES = (
    *("mentions", "hashtags", "characters", "words", "syllables", "grade", "reading_ease"),
    *("neg", "neu", "pos", "compound"),
)
_VOWELS = re.compile(r"[aeiouy]+")
_SILENT_E = re.compile(r"[^aeiouy]e$(?<![^aeiouy]le)")
# VADER's time grows with the square of a text's length.
_SENTIMENT_CHARACTERS = 1000
_REMEMBERED = 2**15  # tweets, so that the folds of a cross-validation share the work


def syllables(word: str) -> int:
    """An estimate: the runs of vowels, less a silent final e."""
    return max(1, len(_VOWELS.findall(word)) - bool(_SILENT_E.search(word)))


@lru_cache(_REMEMBERED)
def parts_of_speech(normalised: str) -> list[str]:
    from textblob.en import parser  # behind its PatternTagger; it needs no download

    return [tag for _, tag in parser.find_tags(normalised.split())]


@cache
def _vader() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer()


@lru_cache(_REMEMBERED)
def measures(raw: str, normalised: str) -> list[float]:
    """The values of MEASURES. Both Flesch scores take a tweet as one sentence."""
    raw = unescape(raw)
    words = [word.lower() for word in normalised.split() if any(map(str.isalpha, word))]
    beats = sum(map(syllables, words))
    per_word = beats / max(1, len(words))
    sentiment = _vader().polarity_scores(raw[:_SENTIMENT_CHARACTERS])
    return [
        len(MENTION.findall(raw)),
        len(HASHTAG.findall(raw)),
        len(normalised),
        len(words),
        beats,
        0.39 * len(words) + 11.8 * per_word - 15.59,  # Flesch-Kincaid grade
        206.835 - 1.015 * len(words) - 84.6 * per_word,  # Flesch reading ease
        *(sentiment[name] for name in MEASURES[-4:]),
    ]
