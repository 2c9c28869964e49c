"""Dynamic meta-embeddings (Kiela et al. 2018): a token is a weighted sum of several sources."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from longtail.nets.parts.recurrent import BiLstm, max_over_time
from longtail.nets.parts.words import WordInputSettings, WordNetwork
from longtail.text.vector_table import VectorTable


class MetaSettings(WordInputSettings):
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
        found = np.array([rows.get(word, rows.get(word.lower(), -1)) for word in words])
        matrix[found >= 0, source, : table.width] = table.matrix[found[found >= 0]]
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
