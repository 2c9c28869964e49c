"""The `svm` architecture of Davidson et al. (2017), and its features."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from longtail.models.folder import Description
from longtail.models.linear import NgramRange, NgramScorer
from longtail.models.registry import ArchitectureSettings
from longtail.text.markup import HASHTAG, MENTION, content_words, tokens, unescape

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


class ModelSettings(ArchitectureSettings):
    scoring_module = __name__
    training_module = "longtail.training.estimators"

    drop_stop_words: bool
    word_ngrams: NgramRange
    tag_ngrams: NgramRange
    min_count: PositiveInt
    max_word_ngrams: PositiveInt
    max_tag_ngrams: PositiveInt
    selection_c: PositiveFloat | None
    c: PositiveFloat
    class_weights: Literal["balanced", "sqrt", "none"] | None

    def model_input(self, raw: str, normalised: str) -> str:
        """The tokens on one line, and then the raw tweet, which has the mentions and hashtags."""
        return f"{' '.join(tokens(normalised, self.profile))}\n{raw}"


def vectorisers(settings: ModelSettings) -> dict[str, TfidfVectorizer]:
    def words(read: str) -> list[str]:
        every = read.partition("\n")[0].lower().split()
        return content_words(every) if settings.drop_stop_words else every

    def tags(read: str) -> list[str]:
        return parts_of_speech(read.partition("\n")[0])

    # Rows are not scaled to unit length, which is what a C as small as 0.01 presumes.
    return {
        kind: TfidfVectorizer(
            tokenizer=tokenizer,
            token_pattern=None,
            lowercase=False,
            ngram_range=sizes,
            min_df=settings.min_count,
            max_features=most,
            norm=None,
        )
        for kind, tokenizer, sizes, most in (
            ("word", words, settings.word_ngrams, settings.max_word_ngrams),
            ("tag", tags, settings.tag_ngrams, settings.max_tag_ngrams),
        )
    }


def measured(inputs: Sequence[str]) -> np.ndarray:
    lines = (read.partition("\n") for read in inputs)
    return np.array([measures(raw, normalised) for normalised, _, raw in lines])


class SvmScorer(NgramScorer):
    def score(self, encoded: Sequence[str]) -> np.ndarray:
        # The weights' rows are for word n-grams, then tag n-grams, then the measures.
        ngrams = [part.transform(encoded) for part in self.features.values()]
        return sparse.hstack([*ngrams, measured(encoded)]).tocsr() @ self.weight + self.bias


def load_scorer(model: Description, folder: Path, device: str, precision: str) -> SvmScorer:
    return SvmScorer.load(vectorisers(model.model_settings()), folder, device, precision)
