"""`svm`: a linear SVM on surface, linguistic and sentiment features (Davidson et al. 2017)."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from longtail.architectures import ArchitectureSettings
from longtail.scoring.ngrams import NgramRange, NgramScorer, check_device
from longtail.scoring.svm_features import measures, parts_of_speech
from longtail.text.words import content_words, tokens

if TYPE_CHECKING:  # training imports this module, and must not depend on the folder's code
    from longtail.scoring.folder import Description


class ModelSettings(ArchitectureSettings):
    scoring_module = __name__
    training_module = "longtail.training.svm"

    drop_stop_words: bool
    word_ngrams: NgramRange
    tag_ngrams: NgramRange
    min_count: PositiveInt
    max_word_ngrams: PositiveInt
    max_tag_ngrams: PositiveInt
    selection_c: PositiveFloat | None
    c: PositiveFloat
    class_weights: Literal["balanced", "sqrt", "none"] | None

    def model_input(self, raw: str, normalised: str) -> str:
        """The tokens on one line, and then the raw tweet, which has the mentions and hashtags."""
        return f"{' '.join(tokens(normalised, self.profile))}\n{raw}"


def vectorisers(settings: ModelSettings) -> dict[str, TfidfVectorizer]:
    def words(read: str) -> list[str]:
        found = read.partition("\n")[0].lower().split()
        return content_words(found) if settings.drop_stop_words else found

    def tags(read: str) -> list[str]:
        return parts_of_speech(read.partition("\n")[0])

    # Rows are not scaled to unit length, which is what a C as small as 0.01 presumes.
    return {
        kind: TfidfVectorizer(
            tokenizer=tokenizer,
            token_pattern=None,
            lowercase=False,
            ngram_range=sizes,
            min_df=settings.min_count,
            max_features=most,
            norm=None,
        )
        for kind, tokenizer, sizes, most in (
            ("word", words, settings.word_ngrams, settings.max_word_ngrams),
            ("tag", tags, settings.tag_ngrams, settings.max_tag_ngrams),
        )
    }


def measured(inputs: Sequence[str]) -> np.ndarray:
    lines = (read.partition("\n") for read in inputs)
    return np.array([measures(raw, normalised) for normalised, _, raw in lines])


class Scorer(NgramScorer):
    def logits(self, inputs: Sequence[str]) -> np.ndarray:
        # The weights' rows are for word n-grams, then tag n-grams, then the measures.
        ngrams = [part.transform(inputs) for part in self.features.values()]
        return sparse.hstack([*ngrams, measured(inputs)]).tocsr() @ self.weight + self.bias

    @classmethod
    def load(cls, settings: ModelSettings, folder: Path) -> Self:
        return cls.restore(vectorisers(settings), folder)


def load_scorer(model: "Description", folder: Path, device: str, precision: str) -> Scorer:
    check_device(device, precision)
    return Scorer.load(model.model_settings(), folder)
