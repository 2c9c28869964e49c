"""The cascade's quickest model: a weight for each of the teacher's tokens and pairs of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse, special
from scipy.sparse.linalg import lsqr

from longtail.nets.parts.encoded import Encoded

_BUCKETS = 2**20
_PAIR_WEIGHT = 0.5
_DAMPING = 0.45


def _features(encoded: Encoded) -> sparse.csr_matrix:
    tokens = encoded.tokens.astype(np.int64)
    rows = np.repeat(np.arange(len(encoded.lengths)), encoded.lengths)
    joined = rows[1:] == rows[:-1]
    pairs = ((tokens[:-1] + 1) * 1_000_003 + tokens[1:] * 7919)[joined]
    values = np.r_[np.ones(len(tokens)), np.full(len(pairs), _PAIR_WEIGHT)]
    rows, columns = np.r_[rows, rows[1:][joined]], np.r_[tokens, pairs] % _BUCKETS
    values /= np.sqrt(encoded.lengths[rows])
    return sparse.csr_matrix((values, (rows, columns)), shape=(len(encoded.lengths), _BUCKETS))


@dataclass(frozen=True)
class NgramStep:
    weight: np.ndarray  # (buckets, classes)
    bias: np.ndarray

    @classmethod
    def fit(cls, encoded: Encoded, logits: np.ndarray) -> Self:
        """Ridge regression on the teacher's logits."""
        features, bias = _features(encoded), logits.mean(axis=0)
        columns = [lsqr(features, column, damp=_DAMPING)[0] for column in (logits - bias).T]
        return cls(np.column_stack(columns).astype(np.float32), bias)

    def score(self, encoded: Encoded) -> np.ndarray:
        return special.softmax(_features(encoded) @ self.weight + self.bias, axis=1)

    def save(self, path: Path) -> None:
        save_file({"weight": self.weight, "bias": self.bias}, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**load_file(path))
