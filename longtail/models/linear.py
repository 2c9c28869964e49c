"""The `linear` architecture, and the scoring of n-grams that it shares with `svm`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, PositiveFloat, PositiveInt
from safetensors.numpy import load_file, save_file

from longtail.core import hardware
from longtail.core.files import read_json, write_json
from longtail.models.folder import Description
from longtail.models.registry import ArchitectureSettings, Scorer
from longtail.models.tokens import Encoded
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

        words, characters = self.features["word"], self.features["char_wb"]
        matrix = sparse.hstack([words.transform(encoded), transform_by_word(characters, encoded)])
        return matrix @ self.weight + self.bias


def _counts_by_word(counter: Callable[[list[str]], Any], texts: Sequence[str]) -> Any:
    """(texts, n-grams of characters), from a `counter` that sees each distinct word once.

    No such n-gram crosses a space, and posts repeat their words, so this is about twice as quick.
    """
    from scipy import sparse

    numbers = defaultdict[str, int](count().__next__)
    posts = Encoded.of([list(map(numbers.__getitem__, text.split())) for text in texts])
    ends, shape = np.r_[posts.starts, len(posts.tokens)], (len(texts), len(numbers))
    words = sparse.csr_matrix((np.ones(len(posts.tokens)), posts.tokens, ends), shape)
    return (words @ counter(list(numbers))).sorted_indices()


def transform_by_word(characters: "TfidfVectorizer", texts: Sequence[str]) -> Any:
    """What `characters.transform` gives."""
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

    counts = _counts_by_word(partial(CountVectorizer.transform, characters), texts)
    weighting = TfidfTransformer(sublinear_tf=True)
    weighting.idf_ = characters.idf_
    return weighting.transform(counts, copy=False)


def fit_transform_by_word(characters: "TfidfVectorizer", texts: Sequence[str]) -> Any:
    """What `characters.fit_transform` does."""
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

    counter = CountVectorizer(analyzer="char_wb", ngram_range=characters.ngram_range)
    counts = _counts_by_word(counter.fit_transform, texts)
    common = counts.getnnz(axis=0) >= characters.min_df
    weighting = TfidfTransformer(sublinear_tf=True)
    matrix = weighting.fit_transform(counts[:, common])
    characters.set_params(vocabulary=list(counter.get_feature_names_out()[common]))
    characters.idf_ = weighting.idf_
    return matrix


def load_scorer(model: Description, folder: Path, device: str, precision: str) -> LinearScorer:
    return LinearScorer.load(vectorisers(model.model_settings()), folder, device, precision)
