"""Fitting the `linear` architecture."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from longtail.scoring.linear import Scorer, vectorisers
from longtail.training.estimators import Problem, logit_for_each_class
from longtail.training.examples import Examples
from longtail.training.partial_labels import fit_softmax
from longtail.training.settings import TrainingRecipe


def fit(
    recipe: TrainingRecipe,
    gold: Examples,
    pseudo: Iterable[Examples],
    validation: Examples,
    **_: object,
) -> tuple[Scorer, dict[str, Any]]:
    problem = Problem.of(recipe, gold, pseudo)
    scorer = problem.fit_as_scored(_regression)
    return scorer, problem.record(scorer, validation)


def _regression(problem: Problem) -> Scorer:
    settings, whole = problem.recipe.model_settings(), problem.whole
    features = vectorisers(settings)
    matrix = problem.fit_ngrams(features)
    if whole and whole.by_source:
        sources = np.zeros(len(problem.texts), np.int64)
        if problem.recipe.source_offsets:  # the pseudo-labelled rows count as one more source
            sources[: problem.gold_rows] = whole.by_source.sources
            sources[problem.gold_rows :] = len(whole.by_source.schemes)
        fitted = fit_softmax(matrix, whole.targets, whole.weights, sources, settings.c)
        return Scorer(features, *fitted)
    regression = LogisticRegression(C=settings.c, max_iter=1000)
    regression.fit(matrix[problem.rows], problem.labels, problem.weights)
    return Scorer(features, *logit_for_each_class(regression))
