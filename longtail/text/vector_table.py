"""Word vectors as plain arrays, so that training and scoring need no gensim."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from longtail.runtime.outputs import read_json, write_json


@dataclass(frozen=True)
class VectorTable:
    words: list[str]
    matrix: np.ndarray  # (words, width), float32

    @property
    def width(self) -> int:
        return self.matrix.shape[1]

    def save(self, folder: Path) -> None:
        write_json(folder / "words.json", self.words)
        np.save(folder / "vectors.npy", self.matrix, allow_pickle=False)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(read_json(folder / "words.json"), np.load(folder / "vectors.npy"))
