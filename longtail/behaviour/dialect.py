"""The TwitterAAE model (Blodgett et al. 2016): whose words a tweet's are most like.

It describes language, not its author. Its answers are used to group tweets, and are never saved
beside an ID or shown for one tweet.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from longtail.text.markup import words_only
from longtail.text.words import tokens

FILES = ("twitteraae/model_vocab.txt", "twitteraae/model_count_table.txt")
GROUPS = {"african_american": 0, "white": 3}  # their columns; the others are Hispanic and Asian
_LEANING = 0.5  # the share of a tweet's words above which it leans to a topic
# These three are the authors' own settings.
_PRIOR, _PASSES, _FEWEST_KNOWN = 1.0, 4, 0.2


@dataclass(frozen=True)
class DialectModel:
    rows: dict[str, int]
    likelihoods: np.ndarray  # (words, topics)

    @classmethod
    def load(cls, vocabulary: Path, table: Path) -> Self:
        lines = vocabulary.read_bytes().decode().removesuffix("\n").split("\n")
        counts = np.loadtxt(table)
        rows = {line.split("\t")[-1].strip(): row for row, line in enumerate(lines)}
        return cls(rows, (counts + 1) / counts.sum(axis=0))

    def shares(self, text: str) -> np.ndarray | None:
        """Each topic's share of the words, by collapsed variational Bayes, if enough are known."""
        words = tokens(words_only(text).lower().replace("’", "'"), "light")
        known = self.likelihoods[[self.rows[word] for word in words if word in self.rows]]
        if not len(known) or len(known) < _FEWEST_KNOWN * len(words):
            return None
        topics = known / known.sum(axis=1, keepdims=True)
        for _ in range(_PASSES):  # all words at once, each given the others' topics
            topics = known * (topics.sum(axis=0) - topics + _PRIOR)
            topics /= topics.sum(axis=1, keepdims=True)
        return topics.mean(axis=0)

    def leaning(self, texts: Sequence[str]) -> dict[str, list[str]]:
        shares = [(text, found) for text in texts if (found := self.shares(text)) is not None]
        return {
            group: [text for text, found in shares if found[column] > _LEANING]
            for group, column in GROUPS.items()
        }
