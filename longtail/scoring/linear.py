"""`linear`: logistic regression on TF-IDF of word and character n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt, model_validator
from safetensors.numpy import load_file, save_file
from scipy import sparse, special
from sklearn.feature_extraction.text import TfidfVectorizer

from longtail.architectures import ArchitectureSettings
from longtail.runtime.outputs import read_json, write_json


class ModelSettings(ArchitectureSettings):
    word_ngrams: tuple[PositiveInt, PositiveInt]
    character_ngrams: tuple[PositiveInt, PositiveInt]
    min_count: PositiveInt
    c: PositiveFloat

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        if any(low > high for low, high in (self.word_ngrams, self.character_ngrams)):
            raise ValueError("write each n-gram range as [shortest, longest]")
        return self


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
        parts = self.features.items()
        arrays = {"weight": self.weight, "bias": self.bias, **{k: v.idf_ for k, v in parts}}
        save_file(
            {name: np.ascontiguousarray(array) for name, array in arrays.items()},
            folder / "model.safetensors",
        )
        write_json(folder / "ngrams.json", {k: list(v.get_feature_names_out()) for k, v in parts})

    @classmethod
    def load(cls, settings: ModelSettings, folder: Path) -> Self:
        arrays = load_file(folder / "model.safetensors")
        ngrams = read_json(folder / "ngrams.json")
        features = vectorisers(settings)
        for kind, part in features.items():
            part.set_params(vocabulary=ngrams[kind])
            part.idf_ = arrays[kind]
        return cls(features, arrays["weight"], arrays["bias"])
