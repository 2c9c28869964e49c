"""Teaching the cascade's quick models, mostly on the tweets that they are least sure of.

Most tweets are plainly harmless, and the teacher's scores for them teach little. So the teacher
labels a few at random, then some that the n-gram model doubts, and then those that the small
encoder doubts. The small encoder's scores, which cost far less, also teach the n-gram model.
"""

from collections.abc import Callable

import numpy as np

from longtail.labelling.engines.base import FitInputs, in_parts
from longtail.labelling.engines.parts import small_encoder
from longtail.labelling.engines.parts.ngram_model import NgramModel
from longtail.labelling.engines.routing import margins
from longtail.nets.parts.encoded import Encoded
from longtail.nets.parts.network import Network

Score = Callable[[Encoded], np.ndarray]

# Shares of the candidates. The first three are those that the teacher labels.
_RANDOM, _NGRAMS_DOUBT, _SMALL_DOUBTS = 0.05, 0.06, 0.09
_NGRAMS_STILL_DOUBT = 0.22  # in place of the third, with the time that no encoder takes
_DOUBTFUL = 0.25  # from which the n-gram model's are drawn; its very least sure are too alike
_SMALL_READS = 0.4
_REVISED = 0.6  # of the small encoder's first tweets, which it reads again with the later ones
_LEARNING_RATES = (2e-4, 1.5e-4)


def _centred_logits(probabilities: np.ndarray) -> np.ndarray:
    logits = np.log(probabilities.clip(1e-9))
    return logits - logits.mean(axis=1, keepdims=True)


class Teaching:
    """`ask` gives the teacher's probabilities for some rows of `inputs.texts`."""

    def __init__(self, inputs: FitInputs, ask: Callable[[np.ndarray], np.ndarray]) -> None:
        self._inputs, self._ask = inputs, ask
        self._encoded = inputs.encoded
        self._teacher = inputs.teacher.description
        self._logits = np.zeros((len(inputs.texts), len(self._teacher.classes)))
        self._known = np.zeros(len(inputs.texts), bool)

    def ngrams_alone(self) -> NgramModel:
        self._first_rounds()
        self._label(self._by_doubt()[: self._count(_NGRAMS_STILL_DOUBT)])
        return self._ngrams()

    def ngrams_and(self, small: Network, scorer: Callable[[], Score]) -> NgramModel:
        """Train `small` in place. `scorer` gives a quick way to run it as it then is."""
        self._first_rounds()
        first, read = np.flatnonzero(self._known), self._by_doubt()[: self._count(_SMALL_READS)]
        self._distil(small, first, _LEARNING_RATES[0])
        score = scorer()
        found = in_parts(
            "choosing tweets to learn from",
            lambda rows: score(Encoded.of(small.encode(self._texts(rows)))),
            read,
        )
        self._logits[read], self._known[read] = _centred_logits(found), True
        doubted = self._closest(read)[: self._count(_SMALL_DOUBTS)]
        self._label(doubted)
        revised = self._closest(first)[: int(_REVISED * len(first))]
        self._distil(small, np.r_[doubted, revised], _LEARNING_RATES[1])
        return self._ngrams()

    def _first_rounds(self) -> None:
        self._label(np.arange(self._count(_RANDOM)))
        doubtful = np.sort(self._by_doubt()[: self._count(_DOUBTFUL)])  # the order is random
        self._label(doubtful[: self._count(_NGRAMS_DOUBT)])

    def _count(self, share: float) -> int:
        return max(1, round(share * len(self._known)))

    def _texts(self, rows: np.ndarray) -> list[str]:
        return [self._inputs.texts[row] for row in rows]

    def _label(self, rows: np.ndarray) -> None:
        self._logits[rows], self._known[rows] = _centred_logits(self._ask(rows)), True

    def _ngrams(self) -> NgramModel:
        rows = np.flatnonzero(self._known)
        return NgramModel.fit(self._encoded.take(rows), self._logits[rows])

    def _by_doubt(self) -> np.ndarray:
        """The rows with no scores yet, starting with the n-gram model's least sure."""
        model, rows = self._ngrams(), np.flatnonzero(~self._known)
        found = in_parts("ranking tweets", lambda part: model.score(self._encoded.take(part)), rows)
        return rows[np.argsort(margins(found, self._teacher), kind="stable")]

    def _closest(self, rows: np.ndarray) -> np.ndarray:
        """The rows, starting with those whose scores are nearest to a tie."""
        gaps = margins(np.exp(self._logits[rows]), self._teacher)
        return rows[np.argsort(gaps, kind="stable")]

    def _distil(self, small: Network, rows: np.ndarray, learning_rate: float) -> None:
        place = self._inputs.teacher.device, self._inputs.teacher.precision
        texts, logits = self._texts(rows), self._logits[rows]
        small_encoder.distil(small, texts, logits, *place, learning_rate=learning_rate)
