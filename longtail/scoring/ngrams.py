"""What `linear` and `svm` share: weights over TF-IDF features, stored without pickle."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, PositiveInt
from safetensors.numpy import load_file, save_file
from scipy import special
from sklearn.feature_extraction.text import TfidfVectorizer

from longtail import hardware
from longtail.runtime.outputs import read_json, write_json
from longtail.scoring.long_posts import WINDOW
from longtail.scoring.scorer import Scorer


def _rising(sizes: tuple[int, int]) -> tuple[int, int]:
    if sizes[0] > sizes[1]:
        raise ValueError("write each n-gram range as [shortest, longest]")
    return sizes


NgramRange = Annotated[tuple[PositiveInt, PositiveInt], AfterValidator(_rising)]


def save_with_ngrams(
    folder: Path, features: Mapping[str, TfidfVectorizer], **arrays: np.ndarray
) -> None:
    arrays |= {kind: part.idf_ for kind, part in features.items()}
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    save_file(contiguous, folder / "model.safetensors")
    ngrams = {kind: list(part.get_feature_names_out()) for kind, part in features.items()}
    write_json(folder / "ngrams.json", ngrams)


def load_ngrams(folder: Path, features: Mapping[str, TfidfVectorizer]) -> dict[str, np.ndarray]:
    """Put what was fitted back into `features`, and give the saved arrays."""
    arrays = load_file(folder / "model.safetensors")
    ngrams = read_json(folder / "ngrams.json")
    for kind, part in features.items():
        part.set_params(vocabulary=ngrams[kind])
        part.idf_ = arrays[kind]
    return arrays


@dataclass
class NgramScorer(Scorer):
    features: dict[str, TfidfVectorizer]
    weight: np.ndarray  # (features, classes)
    bias: np.ndarray

    device = "cpu"
    precision = "fp64"
    runtime = "scikit-learn"
    # These models read everything, but much other text would drown an insult.
    max_characters = 2 * WINDOW

    @abstractmethod
    def logits(self, inputs: Sequence[str]) -> np.ndarray: ...

    def encode(self, normalised: Sequence[str]) -> Sequence[str]:
        return normalised

    def score(self, encoded: Sequence[str]) -> np.ndarray:
        return special.softmax(self.logits(encoded), axis=1)

    def truncated(self, encoded: Sequence[str]) -> np.ndarray:
        return np.zeros(len(encoded), bool)

    def save(self, folder: Path) -> None:
        save_with_ngrams(folder, self.features, weight=self.weight, bias=self.bias)

    @classmethod
    def restore(cls, features: dict[str, TfidfVectorizer], folder: Path) -> Self:
        """The scorer that `save` wrote. `features` are its vectorisers, not yet fitted."""
        arrays = load_ngrams(folder, features)
        return cls(features, arrays["weight"], arrays["bias"])


def check_device(device: str, precision: str) -> None:
    """These models run on the CPU, but a GPU that is asked for by name must still exist."""
    if device.startswith("cuda"):
        hardware.choose(device, precision)
