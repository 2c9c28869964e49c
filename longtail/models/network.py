"""The interface of every network, and the tokenised tweets that it reads."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from longtail.models.registry import ArchitectureSettings, module_name
from longtail.text.vector_sources import VectorTable


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The indices of several runs, end to end: starts 7, 2 and lengths 2, 1 give 7, 8, 2."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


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
        return self.from_flat(self.tokens[ranges(self.starts[rows], lengths)], lengths)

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


class NetworkSettings(ArchitectureSettings):
    scoring_module = "longtail.models.runtimes.torch_scorer"
    training_module = "longtail.training.trainer"
    is_network = True

    epochs: PositiveInt
    student_epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: float = Field(ge=0)
    warmup: float | None = Field(ge=0, lt=1)


class Network(nn.Module, ABC):
    @classmethod
    @abstractmethod
    def create(
        cls, settings: Any, classes: Sequence[str], vectors: Mapping[str, VectorTable]
    ) -> Self:
        """An untrained network. `vectors` holds each of `settings.vector_sources()`."""

    @classmethod
    @abstractmethod
    def load(cls, settings: Any, classes: Sequence[str], folder: Path) -> Self:
        """The network that `save` wrote."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def encode(self, normalised: Sequence[str]) -> list[list[int]]:
        """Token IDs for each text: at least one, and no padding."""

    def change_classes(self, classes: Sequence[str], shares: Tensor) -> None:
        """Make each new class's logit a mix of the old ones. `shares` is (new, old)."""
        layers = (m for m in self.modules() if isinstance(m, nn.Linear))
        *_, head = (layer for layer in layers if layer.out_features == shares.shape[1])
        head.weight, head.out_features = nn.Parameter(shares @ head.weight.data), len(classes)
        if head.bias is not None:
            head.bias = nn.Parameter(shares @ head.bias.data)

    def filled(self, encoded: Encoded) -> np.ndarray:
        """Whether each text reached the token limit, and so may have been truncated."""
        return np.zeros(len(encoded.lengths), bool)

    @abstractmethod
    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """Logits (batch, classes) from tokens (batch, time), padded on the right with 0.

        `mask` is true at real tokens. Padding must have no effect on the result.
        """


def network_type(arch: str) -> type[Network]:
    return import_module(module_name(arch)).Net
