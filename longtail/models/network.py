"""The interface of every network."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import Tensor, nn

from longtail.models.registry import module_name
from longtail.models.tokens import Encoded
from longtail.text.vector_sources import VectorTable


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

    def output_layer(self, classes: int) -> nn.Linear:
        layers = (m for m in self.modules() if isinstance(m, nn.Linear))
        return [layer for layer in layers if layer.out_features == classes][-1]

    def change_classes(self, classes: Sequence[str], shares: Tensor) -> None:
        """Make each new class's logit a mix of the old ones. `shares` is (new, old)."""
        layer = self.output_layer(shares.shape[1])
        layer.weight, layer.out_features = nn.Parameter(shares @ layer.weight.data), len(classes)
        if layer.bias is not None:
            layer.bias = nn.Parameter(shares @ layer.bias.data)

    def note_head(self, multi_label: bool) -> None:
        """Say which head reads the logits, if the saved files have a place for that."""

    def filled(self, encoded: Encoded) -> np.ndarray:
        """Whether each text reached the token limit, and so may have been truncated."""
        return np.zeros(len(encoded.lengths), bool)

    @abstractmethod
    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """Logits (batch, classes) from tokens (batch, time), padded on the right with 0.

        `mask` is true at real tokens. Padding must have no effect on the result.
        """


def set_dropout(net: nn.Module, rate: float) -> None:
    """For an encoder, whose own rate is in its checkpoint and not in its settings."""
    for layer in net.modules():
        if isinstance(layer, nn.Dropout):
            layer.p = rate


def network_type(arch: str) -> type[Network]:
    return import_module(module_name(arch)).Net
