"""Fitting the `linear` architecture."""

from collections.abc import Iterable
from typing import Any

from sklearn.linear_model import LogisticRegression

from longtail.scoring.linear import Scorer, vectorisers
from longtail.training.estimators import Problem, logit_for_each_class
from longtail.training.examples import Examples
from longtail.training.settings import TrainingRecipe


def fit(
    recipe: TrainingRecipe,
    gold: Examples,
    pseudo: Iterable[Examples],
    validation: Examples,
    **_: object,
) -> tuple[Scorer, dict[str, Any]]:
    settings, problem = recipe.model_settings(), Problem.of(recipe, gold, pseudo)
    features = vectorisers(settings)
    regression = LogisticRegression(C=settings.c, max_iter=1000)
    regression.fit(problem.fit_ngrams(features)[problem.rows], problem.labels, problem.weights)
    scorer = Scorer(features, *logit_for_each_class(regression))
    return scorer, problem.record(scorer, validation)
