"""Tokenised tweets, held compactly and padded one batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class Encoded:
    tokens: np.ndarray  # every tweet's tokens, end to end
    lengths: np.ndarray
    starts: np.ndarray

    @classmethod
    def from_flat(cls, tokens: np.ndarray, lengths: np.ndarray) -> Self:
        return cls(tokens, lengths, np.cumsum(lengths) - lengths)

    @classmethod
    def of(cls, tweets: Sequence[Sequence[int]]) -> Self:
        lengths = np.fromiter(map(len, tweets), np.int64)
        return cls.from_flat(np.fromiter(chain.from_iterable(tweets), np.int32), lengths)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        tokens = np.concatenate([part.tokens for part in parts])
        return cls.from_flat(tokens, np.concatenate([part.lengths for part in parts]))

    def take(self, rows: np.ndarray) -> Self:
        lengths = self.lengths[rows]
        shifts = np.repeat(self.starts[rows] - (np.cumsum(lengths) - lengths), lengths)
        return self.from_flat(self.tokens[np.arange(len(shifts)) + shifts], lengths)

    def pad(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """Tokens and mask, both (len(rows), the longest of them)."""
        steps = np.arange(self.lengths[rows].max())
        mask = steps < self.lengths[rows, None]
        tokens = np.zeros(mask.shape, np.int64)
        tokens[mask] = self.tokens[(self.starts[rows, None] + steps)[mask]]
        return torch.from_numpy(tokens), torch.from_numpy(mask)

    def sorted_batches(self, token_budget: int, *, tight: bool = False) -> list[np.ndarray]:
        """All rows, longest first, in batches of at most `token_budget` padded tokens.

        With `tight`, a batch that is at least an eighth full ends before any row that is over 10%
        shorter than its longest.
        """
        order = np.argsort(-self.lengths, kind="stable")
        negated = -self.lengths[order]
        batches, start = [], 0
        while start < len(order):
            longest = int(-negated[start])
            size = max(1, token_budget // longest)
            if tight:
                alike = int(np.searchsorted(negated, -longest * 9 // 10, side="right")) - start
                size = min(size, max(alike, size // 8))
            batches.append(order[start : start + size])
            start += size
        return batches
