"""Fitting the `linear` architecture with scikit-learn."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from longtail.analysis.metrics import confusion, macro_f1
from longtail.runtime.errors import LongtailError
from longtail.scoring.linear import Scorer, vectorisers
from longtail.training.examples import Examples, gold_draws
from longtail.training.settings import Recipe


def fit(
    recipe: Recipe, gold: Examples, pseudo: Iterable[Examples], validation: Examples
) -> tuple[Scorer, dict[str, Any]]:
    settings = recipe.model_settings()
    parts = [gold, *pseudo]
    texts = [text for part in parts for text in part.texts]
    gold_rows, pseudo_rows = len(gold.texts), len(texts) - len(gold.texts)
    weights = np.concatenate([part.weights for part in parts])
    weights[:gold_rows] *= gold_draws(gold_rows, pseudo_rows, recipe.mix) / gold_rows

    features = vectorisers(settings)
    try:
        matrix = sparse.hstack([part.fit_transform(texts) for part in features.values()]).tocsr()
    except ValueError:
        raise LongtailError(
            f"no n-gram occurs in {settings.min_count} training tweets; "
            "lower model.linear.min_count or bring more tweets"
        ) from None
    # A soft label is its row once for each class, weighted by that class's probability.
    targets = np.concatenate([part.targets for part in parts])
    rows, labels = targets.nonzero()
    regression = LogisticRegression(C=settings.c, max_iter=1000)
    regression.fit(matrix[rows], labels, sample_weight=weights[rows] * targets[rows, labels])

    weight, bias = regression.coef_.T, regression.intercept_
    class_count = targets.shape[1]
    if class_count == 2:  # scikit-learn keeps one logit; the first class's is zero
        weight, bias = np.pad(weight, ((0, 0), (1, 0))), np.pad(bias, (1, 0))
    scorer = Scorer(features, weight, bias)

    predicted = scorer.probabilities(validation.texts).argmax(axis=1)
    score = macro_f1(confusion(validation.targets.argmax(axis=1), predicted, class_count))
    return scorer, {
        "device": scorer.device,
        "precision": scorer.precision,
        "gold_rows": gold_rows,
        "pseudo_rows": pseudo_rows,
        "validation_macro_f1": score,
        "curve": [],
    }
