"""Cutting normalised text into the words that word models and the analysis read."""

import re
from collections.abc import Iterable

HASHTAG = re.compile(r"(?<![\w&])[#＃]\w+")
_TOKEN = re.compile(r"@?\w+(?:['’*]+\w+)*|\S")


def tokens(normalised: str, profile: str) -> list[str]:
    """`long_tail` has already put spaces between its tokens; the other profiles have not."""
    return normalised.split() if profile == "long_tail" else _TOKEN.findall(normalised)


def content_words(words: Iterable[str]) -> list[str]:
    """The words that are made of letters and are not among scikit-learn's English stop words."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return [word for word in words if word.isalpha() and word.lower() not in ENGLISH_STOP_WORDS]
