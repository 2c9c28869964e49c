"""`linear`: logistic regression on TF-IDF of word and character n-grams."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from longtail.architectures import ArchitectureSettings
from longtail.scoring.ngrams import NgramRange, NgramScorer, check_device

if TYPE_CHECKING:  # training imports this module, and must not depend on the folder's code
    from longtail.scoring.folder import Description


class ModelSettings(ArchitectureSettings):
    scoring_module = __name__
    training_module = "longtail.training.linear"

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


class Scorer(NgramScorer):
    def logits(self, inputs: Sequence[str]) -> np.ndarray:
        matrix = sparse.hstack([part.transform(inputs) for part in self.features.values()])
        return matrix @ self.weight + self.bias

    @classmethod
    def load(cls, settings: ModelSettings, folder: Path) -> Self:
        return cls.restore(vectorisers(settings), folder)


def load_scorer(model: "Description", folder: Path, device: str, precision: str) -> Scorer:
    check_device(device, precision)
    return Scorer.load(model.model_settings(), folder)
