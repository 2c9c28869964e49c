"""Fitting the `svm` architecture."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import optimize, sparse, special
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from longtail.core.errors import LongtailError
from longtail.models.svm import SvmScorer, measured, vectorisers
from longtail.training.estimators import Problem, logit_for_each_class
from longtail.training.examples import Examples
from longtail.training.recipe import TrainingRecipe

_SHARPNESS = (0.1, 10.0)  # the range of the factor that turns margins into logits


def fit(
    recipe: TrainingRecipe,
    gold: Examples,
    pseudo: Iterable[Examples],
    validation: Examples,
    **_: object,
) -> tuple[SvmScorer, dict[str, Any]]:
    problem = Problem.of(recipe, gold, pseudo)
    margins = problem.fit_as_scored(_margins)
    factor = _sharpness(margins.logits(validation.texts), validation)
    scorer = SvmScorer(margins.features, margins.weight * factor, margins.bias * factor)
    return scorer, problem.record(scorer, validation)


def _margins(problem: Problem) -> SvmScorer:
    recipe, settings = problem.recipe, problem.recipe.model_settings()
    features, scaler = vectorisers(settings), StandardScaler()
    ngrams = problem.fit_ngrams(features)
    measures = scaler.fit_transform(measured(problem.examples.texts))
    rows, labels, weights = problem.hard_labels()
    matrix = sparse.hstack([ngrams, measures]).tocsr()[rows]

    # The features that an L1 logistic regression of any class against the rest gives a weight.
    c = settings.selection_c
    chosen = np.full(matrix.shape[1], c is None)
    if c is not None:
        sieve = LogisticRegression(C=c, l1_ratio=1, solver="liblinear", random_state=recipe.seed)
        for label in np.unique(labels):
            chosen |= sieve.fit(matrix, labels == label, weights).coef_[0] != 0
    if not chosen.any():
        raise LongtailError(f"model.svm.selection_c: {c} leaves no feature; raise it, or set null")
    svm = LinearSVC(C=settings.c, dual=False, random_state=recipe.seed)
    svm.fit(matrix[:, chosen], labels, weights)

    # Selection and scaling fold into the weights.
    fitted, bias = logit_for_each_class(svm)
    weight = np.zeros((matrix.shape[1], len(bias)))
    weight[chosen] = fitted
    weight[ngrams.shape[1] :] /= scaler.scale_[:, None]
    bias = bias - scaler.mean_ @ weight[ngrams.shape[1] :]
    return SvmScorer(features, weight, bias)


def _sharpness(margins: np.ndarray, validation: Examples) -> float:
    """An SVM has no probabilities. One factor, which changes no label, is fitted to give some."""

    def loss(factor: float) -> float:
        logs = special.log_softmax(factor * margins, axis=1)
        return float(-validation.weights @ special.logsumexp(logs, axis=1, b=validation.targets))

    return float(optimize.minimize_scalar(loss, bounds=_SHARPNESS, method="bounded").x)
