"""The cascade's quicker models, one over n-grams and a small encoder, and teaching them.

Most tweets are plainly harmless, and the teacher's scores for them teach little. So the teacher
labels a few at random, then some that the n-gram model doubts, and then those that the small
encoder doubts. The small encoder's scores, which cost far less, also teach the n-gram model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from safetensors.numpy import load_file, save_file

from longtail.labeller.engines import FitInputs, Score, encode_in_parts, in_parts
from longtail.labeller.routing import margins
from longtail.models.folder import Description
from longtail.models.model import Model
from longtail.models.registry import NetworkSettings
from longtail.models.tokens import Encoded

if TYPE_CHECKING:
    from longtail.models.network import Network

_BUCKETS = 2**20
_PAIR_WEIGHT = 0.5
_PENALTY = 0.2  # on the squared weights
_ITERATIONS = 100

# Shares of the candidates. The first three are those that the teacher labels.
_RANDOM, _NGRAMS_DOUBT, _SMALL_DOUBTS = 0.05, 0.06, 0.09
_NGRAMS_STILL_DOUBT = 0.22  # in place of the third, with the time that no encoder takes
_DOUBTFUL = 0.25  # from which the n-gram model's are drawn; its very least sure are too alike
_SMALL_READS = 0.4
_REVISED = 0.6  # of the small encoder's first tweets, which it reads again with the later ones
_LEARNING_RATES = (2e-4, 1.5e-4)  # of the small encoder's two lessons
_EPOCHS = 1


class _Features:
    """A sparse matrix (tweets, buckets), in NumPy alone so that a bare GPU machine can run it."""

    def __init__(self, encoded: Encoded) -> None:
        tokens, self._size = encoded.tokens.astype(np.int64), len(encoded.lengths)
        rows = np.repeat(np.arange(self._size), encoded.lengths)
        joined = rows[1:] == rows[:-1]
        pairs = ((tokens[:-1] + 1) * 1_000_003 + tokens[1:] * 7919)[joined]
        self._rows, self._columns = np.r_[rows, rows[1:][joined]], np.r_[tokens, pairs] % _BUCKETS
        values = np.r_[np.ones(len(tokens)), np.full(len(pairs), _PAIR_WEIGHT)]
        self._values = values / np.sqrt(encoded.lengths[self._rows])

    def times(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self._rows, self._values * weights[self._columns], self._size)

    def transposed_times(self, by_tweet: np.ndarray) -> np.ndarray:
        return np.bincount(self._columns, self._values * by_tweet[self._rows], _BUCKETS)

    def ridge(self, targets: np.ndarray) -> np.ndarray:
        """Conjugate gradients on the dual problem, which has an unknown for each tweet."""
        dual, residual, direction = np.zeros(self._size), targets, targets
        for _ in range(_ITERATIONS):
            if (size := residual @ residual) < 1e-12:
                break
            change = self.times(self.transposed_times(direction)) + _PENALTY * direction
            step = size / (direction @ change)
            dual, residual = dual + step * direction, residual - step * change
            direction = residual + residual @ residual / size * direction
        return self.transposed_times(dual)


@dataclass(frozen=True)
class NgramModel:
    weight: np.ndarray  # (buckets, classes)
    bias: np.ndarray

    @classmethod
    def fit(cls, encoded: Encoded, logits: np.ndarray) -> Self:
        """Ridge regression on the teacher's logits."""
        features, bias = _Features(encoded), logits.mean(axis=0)
        columns = [features.ridge(column) for column in (logits - bias).T]
        return cls(np.column_stack(columns).astype(np.float32), bias)

    def score(self, encoded: Encoded) -> np.ndarray:
        return np.column_stack(list(map(_Features(encoded).times, self.weight.T))) + self.bias

    def save(self, path: Path) -> None:
        save_file({"weight": self.weight, "bias": self.bias}, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**load_file(path))


def create(teacher: Description, checkpoint: str) -> "Network":
    import torch

    from longtail.models.network import network_type

    settings = _settings(teacher, checkpoint)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        return network_type(teacher.arch).create(settings, teacher.classes, {})


def load(teacher: Description, folder: Path) -> "Network":
    from longtail.models.network import network_type

    return network_type(teacher.arch).load(_settings(teacher, str(folder)), teacher.classes, folder)


def _settings(teacher: Description, checkpoint: str) -> Any:
    """The teacher's settings for another encoder, of which only the embeddings stay fixed."""
    changes = {"checkpoint": checkpoint, "frozen_layers": 0}
    return teacher.model_settings().model_copy(update=changes)


def relative_size(small: Any, teacher: Any) -> float:
    """The ratio of two encoders' multiplications for a token, which the embeddings add none to."""
    sizes = [net.model.num_parameters(exclude_embeddings=True) for net in (small, teacher)]
    return sizes[0] / sizes[1]


def teach_encoder(
    net: "Network", texts: Sequence[str], logits: np.ndarray, teacher: Model, learning_rate: float
) -> None:
    """Train `net` towards `logits`, on the teacher's device and in its precision."""
    from longtail.training.distil import distil_encoder  # other labelling needs no Lightning

    settings = NetworkSettings(
        profile="light",  # unused: the texts are normalised already
        epochs=_EPOCHS,
        student_epochs=_EPOCHS,
        batch_size=32,
        learning_rate=learning_rate,
        weight_decay=0.01,
        warmup=0.1,
    )
    distil_encoder(
        net, settings, texts, logits, teacher.description, teacher.device, teacher.precision
    )


def _as_logits(probabilities: np.ndarray, teacher: Description) -> np.ndarray:
    """Those from which the teacher's head would give the probabilities, with no calibration."""
    logits = np.log(probabilities.clip(1e-9))
    if teacher.multi_label:
        return logits - np.log((1 - probabilities).clip(1e-9))
    return logits - logits.mean(axis=1, keepdims=True)


class Teaching:
    def __init__(self, inputs: FitInputs) -> None:
        self._inputs, self._encoded = inputs, inputs.encoded
        self._teacher = inputs.teacher.description
        self._logits = np.zeros((len(inputs.texts), len(self._teacher.classes)))
        self._known = np.zeros(len(inputs.texts), bool)

    def ngrams_alone(self) -> NgramModel:
        self._first_rounds()
        self._label(self._by_doubt()[: self._count(_NGRAMS_STILL_DOUBT)])
        return self._ngrams()

    def ngrams_and(self, small: "Network", scorer: Callable[[], Score]) -> NgramModel:
        """Train `small` in place. `scorer` gives a quick way to run it as it then is."""
        self._first_rounds()
        first, read = np.flatnonzero(self._known), self._by_doubt()[: self._count(_SMALL_READS)]
        if self._teacher.multi_label:  # a rare label's bias would need thousands of steps
            bias = small.output_layer(len(self._teacher.classes)).bias
            bias.data = bias.new_tensor(self._logits[first].mean(axis=0))
        self._distil(small, first, _LEARNING_RATES[0])
        tokens = encode_in_parts(lambda texts: Encoded.of(small.encode(texts)), self._texts(read))
        scores = in_parts("choosing tweets to learn from", scorer(), tokens, np.arange(len(read)))
        self._logits[read] = _as_logits(self._teacher.activate(scores), self._teacher)
        self._known[read] = True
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
        self._logits[rows] = _as_logits(self._inputs.ask(rows), self._teacher)
        self._known[rows] = True

    def _ngrams(self) -> NgramModel:
        rows = np.flatnonzero(self._known)
        return NgramModel.fit(self._encoded.take(rows), self._logits[rows])

    def _by_doubt(self) -> np.ndarray:
        """The rows with no scores yet, starting with the n-gram model's least sure."""
        model, rows = self._ngrams(), np.flatnonzero(~self._known)
        scores = in_parts("ranking tweets", model.score, self._encoded, rows)
        gaps = margins(self._teacher.activate(scores), self._teacher)
        return rows[np.argsort(gaps, kind="stable")]

    def _closest(self, rows: np.ndarray) -> np.ndarray:
        """The rows, starting with those whose scores are nearest to a tie."""
        gaps = margins(self._teacher.activate(self._logits[rows]), self._teacher)
        return rows[np.argsort(gaps, kind="stable")]

    def _distil(self, small: "Network", rows: np.ndarray, learning_rate: float) -> None:
        texts, logits = self._texts(rows), self._logits[rows]
        teach_encoder(small, texts, logits, self._inputs.teacher, learning_rate)
