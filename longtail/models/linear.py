"""The `linear` architecture, and the scoring of n-grams that it shares with `svm`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import AfterValidator, PositiveFloat, PositiveInt
from safetensors.numpy import load_file, save_file

from longtail.core import hardware
from longtail.core.files import read_json, write_json
from longtail.models.folder import Description
from longtail.models.registry import ArchitectureSettings, Scorer
from longtail.models.windows import WINDOW

if TYPE_CHECKING:  # scikit-learn takes a second to import, and most stages need only the settings
    from sklearn.feature_extraction.text import TfidfVectorizer


def _rising(sizes: tuple[int, int]) -> tuple[int, int]:
    if sizes[0] > sizes[1]:
        raise ValueError("write each n-gram range as [shortest, longest]")
    return sizes


NgramRange = Annotated[tuple[PositiveInt, PositiveInt], AfterValidator(_rising)]


@dataclass
class NgramScorer(Scorer):
    features: dict[str, "TfidfVectorizer"]
    weight: np.ndarray  # (features, classes)
    bias: np.ndarray

    device = "cpu"
    precision = "fp64"
    runtime = "scikit-learn"
    # These models read everything, but much other text would drown an insult.
    max_characters = 2 * WINDOW

    def encode(self, normalised: Sequence[str]) -> Sequence[str]:
        return normalised

    def truncated(self, encoded: Sequence[str]) -> np.ndarray:
        return np.zeros(len(encoded), bool)

    def save(self, folder: Path) -> None:
        arrays = {"weight": self.weight, "bias": self.bias}
        arrays |= {kind: part.idf_ for kind, part in self.features.items()}
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        save_file(contiguous, folder / "model.safetensors")
        ngrams = {kind: list(part.get_feature_names_out()) for kind, part in self.features.items()}
        write_json(folder / "ngrams.json", ngrams)

    @classmethod
    def load(
        cls, features: dict[str, "TfidfVectorizer"], folder: Path, device: str, precision: str
    ) -> Self:
        """The scorer that `save` wrote. `features` are its vectorisers, not yet fitted."""
        if device.startswith("cuda"):  # it runs on the CPU, but a GPU that is named must exist
            hardware.choose(device, precision)
        arrays, ngrams = load_file(folder / "model.safetensors"), read_json(folder / "ngrams.json")
        for kind, part in features.items():
            part.set_params(vocabulary=ngrams[kind])
            part.idf_ = arrays[kind]
        return cls(features, arrays["weight"], arrays["bias"])


class ModelSettings(ArchitectureSettings):
    scoring_module = __name__
    training_module = "longtail.training.estimators"

    word_ngrams: NgramRange
    character_ngrams: NgramRange
    min_count: PositiveInt
    c: PositiveFloat


def vectorisers(settings: ModelSettings) -> dict[str, "TfidfVectorizer"]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    ranges = {"word": settings.word_ngrams, "char_wb": settings.character_ngrams}
    return {
        kind: TfidfVectorizer(
            analyzer=kind, ngram_range=sizes, min_df=settings.min_count, sublinear_tf=True
        )
        for kind, sizes in ranges.items()
    }


class LinearScorer(NgramScorer):
    def score(self, encoded: Sequence[str]) -> np.ndarray:
        from scipy import sparse

        matrix = sparse.hstack([part.transform(encoded) for part in self.features.values()])
        return matrix @ self.weight + self.bias


def load_scorer(model: Description, folder: Path, device: str, precision: str) -> LinearScorer:
    return LinearScorer.load(vectorisers(model.model_settings()), folder, device, precision)
