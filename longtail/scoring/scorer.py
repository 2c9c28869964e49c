"""What a model asks of the weights inside it, whatever their architecture."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np


class Scorer(ABC):
    device: str
    precision: str
    runtime: str  # the library that does the arithmetic
    max_characters = float("inf")  # a longer raw post is scored in windows

    @abstractmethod
    def encode(self, normalised: Sequence[str]) -> Any:
        """The texts as `score` reads them, such as tokens."""

    @abstractmethod
    def score(self, encoded: Any) -> np.ndarray:
        """Probabilities (texts, classes), before calibration."""

    @abstractmethod
    def truncated(self, encoded: Any) -> np.ndarray:
        """Whether `encode` may have cut off the end of each text."""

    def probabilities(self, normalised: Sequence[str]) -> np.ndarray:
        return self.score(self.encode(normalised))

    def over_length(self, raw: Sequence[str]) -> np.ndarray:
        """Whether each raw post has more than `max_characters`."""
        return np.array([len(text) > self.max_characters for text in raw], bool)
