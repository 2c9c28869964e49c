"""The cascade's quickest model: a weight for each of the teacher's tokens and pairs of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file

from longtail.nets.parts.encoded import Encoded

_BUCKETS = 2**20
_PAIR_WEIGHT = 0.5
_PENALTY = 0.2  # on the squared weights
_ITERATIONS = 100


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
        logits = np.column_stack(list(map(_Features(encoded).times, self.weight.T))) + self.bias
        return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))

    def save(self, path: Path) -> None:
        save_file({"weight": self.weight, "bias": self.bias}, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**load_file(path))
