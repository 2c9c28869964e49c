"""`linear`: logistic regression on TF-IDF of word and character n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy import sparse, special
from sklearn.feature_extraction.text import TfidfVectorizer

from longtail.architectures import ArchitectureSettings
from longtail.scoring.ngrams import NgramRange, load_ngrams, save_with_ngrams


class ModelSettings(ArchitectureSettings):
    word_ngrams: NgramRange
    character_ngrams: NgramRange
    min_count: PositiveInt
    c: PositiveFloat


def vectorisers(settings: ModelSettings) -> dict[str, TfidfVectorizer]:
    ranges = {"word": settings.word_ngrams, "char_wb": settings.character_ngrams}
    return {
        kind: TfidfVectorizer(
            analyzer=kind, ngram_range=sizes, min_df=settings.min_count, sublinear_tf=True
        )
        for kind, sizes in ranges.items()
    }


@dataclass(frozen=True)
class Scorer:
    features: dict[str, TfidfVectorizer]
    weight: np.ndarray  # (features, classes)
    bias: np.ndarray

    device: ClassVar[str] = "cpu"
    precision: ClassVar[str] = "fp64"

    def probabilities(self, normalised: Sequence[str]) -> np.ndarray:
        matrix = sparse.hstack([part.transform(normalised) for part in self.features.values()])
        return special.softmax(matrix @ self.weight + self.bias, axis=1)

    def save(self, folder: Path) -> None:
        save_with_ngrams(folder, self.features, weight=self.weight, bias=self.bias)

    @classmethod
    def load(cls, settings: ModelSettings, folder: Path) -> Self:
        features = vectorisers(settings)
        arrays = load_ngrams(folder, features)
        return cls(features, arrays["weight"], arrays["bias"])
