"""The cascade's quicker models, and choosing the tweets that they learn from.

Most tweets are plainly harmless, and the teacher's scores for them teach little. So the teacher
labels a few at random, and then, twice, some that the quicker models doubt by then. A small
encoder's scores, which cost far less than the teacher's, also teach the first model.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from safetensors.numpy import load_file, save_file

from longtail.labeller.engines import FitInputs, Score, encode_in_parts, in_parts
from longtail.labeller.routing import margins
from longtail.models.folder import Description
from longtail.models.heads import Head
from longtail.models.registry import NetworkSettings
from longtail.models.tokens import Encoded

if TYPE_CHECKING:
    from longtail.models.network import Network

_BUCKETS = 2**20
_PAIR_WEIGHT = 0.5
_PENALTY = 0.2  # on the squared weights
_ITERATIONS = 100

_RANDOM, _DOUBTED = 0.05, 0.075  # shares of the candidates, for the first round and a later one
ASKED = _RANDOM + 2 * _DOUBTED
_SMALL_READS = 0.4
_REVISED = 0.6  # of the small encoder's first tweets, which it reads again with the later ones

Learn = Callable[[Encoded, np.ndarray], Score]  # from tweets and their logits to a model's logits


class Course(NamedTuple):
    epochs: int
    batch_size: int
    learning_rate: float


CNN_COURSE = Course(3, 64, 3e-3)  # in each round
ENCODER_COURSES = Course(1, 32, 2e-4), Course(1, 32, 1.5e-4)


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


def weights_of(encoder: Any) -> int:
    """Those that multiply each token, which the embeddings do not."""
    return encoder.model.num_parameters(exclude_embeddings=True)


def start_at_base_rates(net: Any, logits: np.ndarray) -> None:
    """A rare label's bias would need thousands of steps to get there."""
    bias = net.output_layer(logits.shape[1]).bias
    bias.data = bias.new_tensor(logits.mean(axis=0))


def teach(
    net: Any, course: Course, encoded: Encoded, logits: np.ndarray, head: Head, *place: str
) -> None:
    """Train `net` towards `logits`. `place` is a device and a precision."""
    from longtail.training.distil import distil  # other labelling needs no Lightning

    settings = NetworkSettings(
        profile="raw",  # unused: the tweets are tokens already
        student_epochs=course.epochs,
        weight_decay=0.01,
        warmup=0.1,
        **course._asdict(),
    )
    distil(net, settings, encoded, logits, head, *place)


def _as_logits(probabilities: np.ndarray, teacher: Description) -> np.ndarray:
    """Those from which the teacher's head would give the probabilities, with no calibration."""
    logits = np.log(probabilities.clip(1e-9))
    if teacher.multi_label:
        return logits - np.log((1 - probabilities).clip(1e-9))
    return logits - logits.mean(axis=1, keepdims=True)


class Teaching:
    """Two rounds of lessons for the first model. `finish` gives it the last."""

    def __init__(self, inputs: FitInputs, learn: Learn) -> None:
        self._inputs, self._learn, self._head = inputs, learn, inputs.teacher.description
        self._logits = np.zeros((len(inputs.texts), len(self._head.classes)))
        self._known, self._random = np.zeros(len(inputs.texts), bool), np.random.default_rng(0)
        self._ask(np.arange(self._count(_RANDOM)))  # their order is random
        self.score = self._lesson()  # the first model's logits, as it now is
        self._ask(self._doubted(_DOUBTED))
        self.score = self._lesson()

    def finish(self, small: "Network | None") -> None:
        """A `small` encoder is trained in place, and chooses the last round's tweets."""
        if small is None:
            self._ask(self._doubted(_DOUBTED))
        else:
            self._teach_encoder(small)
        self.score = self._lesson()

    def _teach_encoder(self, small: "Network") -> None:
        from longtail.models.runtimes.packed import fastest_in_torch

        def tokens(rows: np.ndarray) -> Encoded:
            texts = [self._inputs.texts[row] for row in rows]
            return encode_in_parts(lambda part: Encoded.of(small.encode(part)), texts)

        place = self._inputs.teacher.device, self._inputs.teacher.precision
        first, read = np.flatnonzero(self._known), self._doubted(_SMALL_READS)
        if self._head.multi_label:
            start_at_base_rates(small, self._logits[first])
        teach(small, ENCODER_COURSES[0], tokens(first), self._logits[first], self._head, *place)
        score, every = fastest_in_torch(small, *place).score, np.arange(len(read))
        self._logits[read] = in_parts("choosing tweets to learn from", score, tokens(read), every)
        self._known[read] = True
        self._ask(doubted := self._closest(read)[: self._count(_DOUBTED)])
        rows = np.r_[doubted, self._closest(first)[: int(_REVISED * len(first))]]
        teach(small, ENCODER_COURSES[1], tokens(rows), self._logits[rows], self._head, *place)

    def _count(self, share: float) -> int:
        return max(1, round(share * len(self._known)))

    def _ask(self, rows: np.ndarray) -> None:
        self._logits[rows], self._known[rows] = _as_logits(self._inputs.ask(rows), self._head), True

    def _lesson(self) -> Score:
        rows = np.flatnonzero(self._known)
        return self._learn(self._inputs.encoded.take(rows), self._logits[rows])

    def _margins(self, logits: np.ndarray) -> np.ndarray:
        return margins(self._head.activate(logits), self._head)

    def _doubted(self, share: float) -> np.ndarray:
        """New rows, drawn with odds that fall with their margins. The least sure are too alike."""
        rows = np.flatnonzero(~self._known)
        gaps = self._margins(in_parts("ranking tweets", self.score, self._inputs.encoded, rows))
        order = np.argsort(gaps - self._random.gumbel(size=len(rows)), kind="stable")
        return rows[order[: self._count(share)]]

    def _closest(self, rows: np.ndarray) -> np.ndarray:
        """The rows, starting with those whose scores are nearest to a tie."""
        return rows[np.argsort(self._margins(self._logits[rows]), kind="stable")]
