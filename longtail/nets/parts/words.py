"""The base of networks that read frozen word vectors."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch
from pydantic import PositiveInt
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from longtail.nets.parts.encoded import Encoded
from longtail.nets.parts.network import Network, NetworkSettings
from longtail.runtime.outputs import read_json, write_json
from longtail.text.vector_table import VectorTable
from longtail.text.words import content_words, tokens

_UNKNOWN = 0  # a row of zeros, which also pads


class WordInputSettings(NetworkSettings):
    max_tokens: PositiveInt
    drop_stop_words: bool
    word_order: Literal["written", "alphabetical"]


class WordSettings(WordInputSettings):
    vectors: str

    def vector_sources(self) -> list[str]:
        return [self.vectors]


class WordNetwork(Network):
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
