"""What fitting `linear` and `svm` with scikit-learn has in common."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from longtail.analysis.metrics import confusion, macro_f1
from longtail.runtime.errors import LongtailError
from longtail.training.examples import Examples, gold_draws
from longtail.training.settings import TrainingRecipe

MAX_PSEUDO_ROWS = 500_000


@dataclass(frozen=True)
class Problem:
    """Gold and pseudo-labelled tweets. A soft label is its tweet once for each class, weighted."""

    recipe: TrainingRecipe
    texts: list[str]
    gold_rows: int
    rows: np.ndarray  # indices in `texts`
    labels: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, recipe: TrainingRecipe, gold: Examples, pseudo: Iterable[Examples]) -> Self:
        parts, pseudo_rows = [gold], 0
        for part in pseudo:
            parts.append(part)
            pseudo_rows += len(part.texts)
            if pseudo_rows > MAX_PSEUDO_ROWS:
                raise LongtailError(
                    f"a {recipe.arch} student is fitted in memory, on at most {MAX_PSEUDO_ROWS:,} "
                    "pseudo-labels; set student.arch to a network, which streams them, or lower "
                    "pool.limit"
                )
        texts = [text for part in parts for text in part.texts]
        gold_rows = len(gold.texts)
        weights = np.concatenate([part.weights for part in parts])
        weights[:gold_rows] *= gold_draws(gold_rows, len(texts) - gold_rows, recipe.mix) / gold_rows
        targets = np.concatenate([part.targets for part in parts])
        rows, labels = targets.nonzero()
        return cls(recipe, texts, gold_rows, rows, labels, weights[rows] * targets[rows, labels])

    def fit_ngrams(self, features: Mapping[str, Any]) -> sparse.csr_matrix:
        try:
            return sparse.hstack([p.fit_transform(self.texts) for p in features.values()]).tocsr()
        except ValueError:
            raise LongtailError(
                f"no n-gram occurs in {self.recipe.settings['min_count']} training tweets; "
                f"lower model.{self.recipe.arch}.min_count or bring more tweets"
            ) from None

    def record(self, scorer: Any, validation: Examples) -> dict[str, Any]:
        predicted = scorer.probabilities(validation.texts).argmax(axis=1)
        matrix = confusion(validation.targets.argmax(axis=1), predicted, len(scorer.bias))
        return {
            "device": scorer.device,
            "precision": scorer.precision,
            "gold_rows": self.gold_rows,
            "pseudo_rows": len(self.texts) - self.gold_rows,
            "validation_macro_f1": macro_f1(matrix),
            "curve": [],
        }


def logit_for_each_class(estimator: Any) -> tuple[np.ndarray, np.ndarray]:
    """Weight (features, classes) and bias. Of two classes scikit-learn keeps the second's alone."""
    weight, bias = estimator.coef_.T, estimator.intercept_
    if len(estimator.classes_) == 2:
        return np.pad(weight, ((0, 0), (1, 0))), np.pad(bias, (1, 0))
    return weight, bias
