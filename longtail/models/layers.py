"""The layers that the networks over word vectors are made of.

A kernel's shape is a string with O for each position that it reads and X for each that it skips.
"OOO" is an ordinary kernel of size 3, and "OXO" ignores the middle word.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch
from pydantic import Field, PositiveInt
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from longtail.core.files import read_json, write_json
from longtail.models.network import Network
from longtail.models.registry import NetworkSettings
from longtail.models.tokens import Encoded
from longtail.text.markup import content_words, tokens
from longtail.text.vector_sources import VectorTable

_UNKNOWN = 0  # a row of zeros, which also pads


class _WordInputSettings(NetworkSettings):
    max_tokens: PositiveInt
    drop_stop_words: bool
    word_order: Literal["written", "alphabetical"]


class WordSettings(_WordInputSettings):
    vectors: str

    def vector_sources(self) -> list[str]:
        return [self.vectors]


class WordNetwork(Network):
    """A network over fixed word vectors. A subclass adds its layers, and `forward`."""

    table: Tensor

    def __init__(self, settings: Any, class_count: int, vectors: VectorTable) -> None:
        super().__init__()
        self.settings = settings
        self.words = vectors.words
        self._numbers = {word: number for number, word in enumerate(vectors.words, start=1)}
        table = functional.pad(torch.from_numpy(vectors.matrix), (0, 0, 1, 0))
        # Left out of the state, so that checkpoints hold only what training changes.
        self.register_buffer("table", table, persistent=False)

    @classmethod
    def create(
        cls, settings: Any, classes: Sequence[str], vectors: Mapping[str, VectorTable]
    ) -> Self:
        return cls(settings, len(classes), vectors[settings.vectors])

    @classmethod
    def load(cls, settings: Any, classes: Sequence[str], folder: Path) -> Self:
        weights = load_file(folder / "model.safetensors", backend="pread")  # a copy, not a map
        vectors = VectorTable(read_json(folder / "words.json"), weights.pop("table").numpy())
        net = cls(settings, len(classes), vectors)
        try:
            net.load_state_dict(weights)
        except RuntimeError:
            raise ValueError("the weights do not fit the classes and settings") from None
        return net

    def save(self, folder: Path) -> None:
        weights = {**self.state_dict(), "table": self.table[1:]}
        save_file(
            {name: w.cpu().clone() for name, w in weights.items()}, folder / "model.safetensors"
        )
        write_json(folder / "words.json", self.words)

    def encode(self, normalised: Sequence[str]) -> list[list[int]]:
        return [list(map(self._number, self.words_read(text))) or [_UNKNOWN] for text in normalised]

    def filled(self, encoded: Encoded) -> np.ndarray:
        # hybrid_cnn encodes characters as negative tokens, which do not count as words.
        return np.add.reduceat(encoded.tokens >= 0, encoded.starts) >= self.settings.max_tokens

    def words_read(self, text: str) -> list[str]:
        words = tokens(text, self.settings.profile)
        if self.settings.drop_stop_words:
            words = content_words(words)
        words = words[: self.settings.max_tokens]
        return sorted(words) if self.settings.word_order == "alphabetical" else words

    def _number(self, word: str) -> int:
        return self._numbers.get(word) or self._numbers.get(word.lower(), _UNKNOWN)

    def embed(self, tokens: Tensor) -> Tensor:
        """(batch, time, width), zero at padding and unknown words."""
        return functional.embedding(tokens, self.table)


def max_over_time(states: Tensor, mask: Tensor) -> Tensor:
    """The maximum (batch, width) over the unpadded steps of (batch, time, width)."""
    return states.masked_fill(~mask[..., None], -torch.inf).max(dim=1).values


class BiLstm(nn.Module):
    """A bidirectional LSTM whose backward half starts at each tweet's own last token.

    It gives what a packed sequence would, but keeps the CPU's fused LSTM, which packing rules out.
    """

    def __init__(self, width: int, hidden_width: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(width, hidden_width, batch_first=True)
        self.backwards = nn.LSTM(width, hidden_width, batch_first=True)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """(batch, time, 2 * hidden width), meaningless at padding."""
        steps = torch.arange(mask.shape[1], device=mask.device)
        mirror = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - steps, steps)[..., None]

        def reverse(values: Tensor) -> Tensor:
            return values.gather(1, mirror.expand_as(values))

        # In fp32, since rounding errors build up along a sequence.
        with torch.autocast(inputs.device.type, enabled=False):
            inputs = inputs.float()
            backwards = reverse(self.backwards(reverse(inputs))[0])
            return torch.cat([self.forwards(inputs)[0], backwards], dim=2)


class Convolution(nn.Module):
    """Dropout, a convolution with "same" padding, and ReLU. A skipped position has no weights."""

    def __init__(self, shape: str, width: int, filters: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.kernel_size, self.dropout = len(shape), dropout
        self.positions = [position for position, mark in enumerate(shape) if mark == "O"]
        bound = (width * len(self.positions)) ** -0.5  # torch's default for a convolution
        weight = torch.empty(len(self.positions), filters, width)
        self.weight = nn.Parameter(weight.uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(filters).uniform_(-bound, bound))

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """(batch, time, filters) from (batch, time, width). Both are zero at padding."""
        scale = 1.0
        if self.training and self.dropout:
            inputs, scale = inputs * _dropout_mask(inputs, self.dropout), 1 / (1 - self.dropout)
        # One matrix product for all kernel positions, then a shifted sum. On short texts, a CPU
        # does that in half the time of conv1d.
        return self._shifted_sum(functional.linear(inputs, self.weight.flatten(0, 1) * scale), mask)

    def over_one_hot(self, numbers: Tensor, mask: Tensor) -> Tensor:
        """Like `forward` without dropout, for one-hot inputs given as indices from 1. 0 pads."""
        columns = functional.pad(self.weight.flatten(0, 1).T, (0, 0, 1, 0)).contiguous()
        return self._shifted_sum(functional.embedding(numbers, columns), mask)

    def _shifted_sum(self, parts: Tensor, mask: Tensor) -> Tensor:
        total: Tensor = self.bias
        for position, part in zip(self.positions, parts.split(len(self.bias), dim=2), strict=True):
            shift = position - (self.kernel_size - 1) // 2
            padded = functional.pad(part, (0, 0, max(0, -shift), max(0, shift)))
            total = total + padded.narrow(1, max(0, shift), parts.shape[1])
        return total.relu() * mask[..., None]


def _dropout_mask(inputs: Tensor, dropout: float) -> Tensor:
    """True where an input is kept. Random numbers are slow, so each is cut into four draws."""
    count = inputs.numel()
    numbers = torch.empty(count // 4 + 1, dtype=torch.int64, device=inputs.device)
    draws = numbers.random_(-(2**63), None).view(torch.int16)[:count]
    return draws.view_as(inputs) >= int(dropout * 2**16) - 2**15


def max_pool(features: Tensor, size: int) -> Tensor:
    """The maximum of every `size` steps. Features are never negative, so padding cannot win."""
    if size == 1:
        return features
    padded = functional.pad(features, (0, 0, 0, -features.shape[1] % size))
    # Not unflatten, whose ONNX form fixes the length that it first sees.
    return padded.reshape(padded.shape[0], -1, size, padded.shape[2]).max(dim=2).values


class BranchSettings(WordSettings):
    windows: list[PositiveInt] = Field(min_length=1)  # kernel sizes
    filters: PositiveInt
    pool_size: PositiveInt
    second_pool_size: PositiveInt
    dropout: float = Field(ge=0, lt=1)

    def window_shapes(self) -> list[str]:
        """The shape of each branch's kernel, such as "OOO"."""
        return ["O" * size for size in self.windows]


class BranchNetwork(WordNetwork):
    def __init__(self, settings: BranchSettings, class_count: int, vectors: VectorTable) -> None:
        super().__init__(settings, class_count, vectors)
        self.branches = nn.ModuleList(
            Convolution(shape, vectors.width, settings.filters, settings.dropout)
            for shape in settings.window_shapes()
        )

    def pooled(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """(batch, branches, pools, filters), zero past a tweet's end."""
        words, size = self.embed(tokens), self.settings.pool_size
        return torch.stack([max_pool(branch(words, mask), size) for branch in self.branches], dim=1)


class FlatNetwork(BranchNetwork):
    """A linear classifier over the concatenated branches, each padded to `max_tokens`."""

    def __init__(self, settings: BranchSettings, class_count: int, vectors: VectorTable) -> None:
        super().__init__(settings, class_count, vectors)
        self.pools = ceil(settings.max_tokens / settings.pool_size)
        steps = ceil(len(self.branches) * self.pools / settings.second_pool_size)
        self.classifier = nn.Linear(steps * settings.filters, class_count)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        pooled = self.pooled(tokens, mask)
        steps = functional.pad(pooled, (0, 0, 0, self.pools - pooled.shape[2])).flatten(1, 2)
        return self.classifier(max_pool(steps, self.settings.second_pool_size).flatten(1))


class MetaSettings(_WordInputSettings):
    vectors: list[str] = Field(min_length=2)
    projection_width: PositiveInt
    hidden_width: PositiveInt  # in each direction
    dropout: float = Field(ge=0, lt=1)

    def vector_sources(self) -> list[str]:
        return self.vectors


def concatenate_tables(tables: Sequence[VectorTable]) -> VectorTable:
    """One table of all sources' words, with each source padded with zeros to the same width."""
    words = list(dict.fromkeys(word for table in tables for word in table.words))
    width = max(table.width for table in tables)
    matrix = np.zeros((len(words), len(tables), width), np.float32)
    for source, table in enumerate(tables):
        rows = {word: row for row, word in enumerate(table.words)}
        places = np.array([rows.get(word, rows.get(word.lower(), -1)) for word in words])
        matrix[places >= 0, source, : table.width] = table.matrix[places[places >= 0]]
    return VectorTable(words, matrix.reshape(len(words), -1))


class MetaNetwork(WordNetwork):
    def __init__(self, settings: MetaSettings, class_count: int, vectors: VectorTable) -> None:
        super().__init__(settings, class_count, vectors)
        width = vectors.width // len(settings.vectors)
        self.projections = nn.ModuleList(
            nn.Linear(width, settings.projection_width) for _ in settings.vectors
        )
        self.dropout = nn.Dropout(settings.dropout)
        self.lstm = BiLstm(settings.projection_width, settings.hidden_width)
        self.classifier = nn.Linear(2 * settings.hidden_width, class_count)

    @classmethod
    def create(
        cls, settings: MetaSettings, classes: Sequence[str], vectors: Mapping[str, VectorTable]
    ) -> Self:
        return cls(
            settings, len(classes), concatenate_tables([vectors[n] for n in settings.vectors])
        )

    @abstractmethod
    def scores(self, projected: Tensor, mask: Tensor) -> Tensor:
        """Attention scores (batch, sources, time, 1), from parameters that all sources share."""

    def weighted_sources(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Projections (batch, sources, time, width), and their weights in each token."""
        parts = self.embed(tokens).chunk(len(self.projections), dim=2)
        pairs = zip(self.projections, parts, strict=True)
        projected = torch.stack([projection(part) for projection, part in pairs], dim=1)
        return projected, self.scores(projected, mask).softmax(dim=1)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        projected, weights = self.weighted_sources(tokens, mask)
        words = self.dropout((weights * projected).sum(dim=1))  # (batch, time, width)
        return self.classifier(self.dropout(max_over_time(self.lstm(words, mask), mask)))
