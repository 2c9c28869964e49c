"""Fitting `linear` with scikit-learn, and what that shares with fitting `svm`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self, TypeVar

import numpy as np
from scipy import optimize, sparse, special
from sklearn.linear_model import LogisticRegression

from longtail.core.errors import LongtailError
from longtail.models.linear import LinearScorer, NgramScorer, vectorisers
from longtail.models.windows import model_windows, most_hateful
from longtail.training.examples import Examples, gold_draws, reader
from longtail.training.recipe import TrainingRecipe

MAX_PSEUDO_ROWS = 500_000
Fitted = TypeVar("Fitted", bound=NgramScorer)


@dataclass(frozen=True)
class Problem:
    """Gold and pseudo-labelled tweets. A soft label is its tweet once for each class, weighted."""

    recipe: TrainingRecipe
    texts: list[str]
    gold_rows: int
    rows: np.ndarray  # indices in `texts`
    labels: np.ndarray
    weights: np.ndarray
    whole: Examples | None = None  # the same tweets, once each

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
        # A label that allows several classes is shared equally among them.
        shares = targets[rows, labels] / targets.sum(axis=1).round()[rows]
        raw = [text for part in parts for text in part.raw]
        whole = replace(gold, texts=texts, targets=targets, weights=weights, raw=raw)
        return cls(recipe, texts, gold_rows, rows, labels, weights[rows] * shares, whole)

    def fit_as_scored(self, fit: Callable[[Self], Fitted]) -> Fitted:
        """Fit, and if any post is long, fit again with its most hateful window in its place."""
        scorer, whole = fit(self), self.whole
        if self.recipe.long_posts == "truncate" or not whole:
            return scorer
        if not (long := np.flatnonzero(scorer.over_length(whole.raw))).size:
            return scorer
        read, texts = reader(self.recipe.model_settings()), list(self.texts)
        cut = [
            model_windows(whole.raw[r], read, lambda raw, _: scorer.over_length(raw)) for r in long
        ]
        windows = list(chain(*cut))
        chosen = most_hateful(scorer.logits(windows), np.array(list(map(len, cut))), whole.hate)
        for row, window in zip(long, chosen, strict=True):
            texts[row] = windows[window]
        return fit(replace(self, texts=texts))

    def fit_ngrams(self, features: Mapping[str, Any]) -> sparse.csr_matrix:
        try:
            return sparse.hstack([p.fit_transform(self.texts) for p in features.values()]).tocsr()
        except ValueError:
            raise LongtailError(
                f"no n-gram occurs in {self.recipe.settings['min_count']} training tweets; "
                f"lower model.{self.recipe.arch}.min_count or bring more tweets"
            ) from None

    def record(self, scorer: Any, validation: Examples) -> dict[str, Any]:
        return {
            "device": scorer.device,
            "precision": scorer.precision,
            "gold_rows": self.gold_rows,
            "pseudo_rows": len(self.texts) - self.gold_rows,
            "validation_macro_f1": validation.macro_f1(scorer.probabilities(validation.texts)),
            "curve": [],
        }


def logit_for_each_class(estimator: Any) -> tuple[np.ndarray, np.ndarray]:
    """Weight (features, classes) and bias. Of two classes scikit-learn keeps the second's alone."""
    weight, bias = estimator.coef_.T, estimator.intercept_
    if len(estimator.classes_) == 2:
        return np.pad(weight, ((0, 0), (1, 0))), np.pad(bias, (1, 0))
    return weight, bias


_MAX_ITERATIONS = 200


def fit_softmax(
    matrix: sparse.csr_matrix,
    targets: np.ndarray,
    weights: np.ndarray,
    sources: np.ndarray,
    c: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Weight (features, classes) and bias, with scikit-learn's L2 penalty and its meaning of `c`.

    `targets` are as in `Examples`. Each source has a bias of its own, and their mean is returned.
    """
    features, classes, partial = matrix.shape[1], targets.shape[1], targets.sum(axis=1) > 1.5
    members = sparse.csr_matrix((np.ones(len(sources)), (sources, np.arange(len(sources)))))
    total = weights.sum()

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weight, biases = np.split(flat.reshape(-1, classes), [features])
        logits = matrix @ weight.astype(matrix.dtype) + biases[sources]
        logs = special.log_softmax(logits, axis=1)
        allowed = np.exp(logs[partial]) * targets[partial]
        summed = allowed.sum(axis=1, keepdims=True).clip(1e-300)
        losses, wanted = -(targets * logs).sum(axis=1), targets.astype(float)
        losses[partial], wanted[partial] = -np.log(summed[:, 0]), allowed / summed
        errors = (np.exp(logs) - wanted) * weights[:, None]
        # A source that never tells two classes apart would let their biases drift without end.
        spread = biases - biases.mean(axis=0)
        penalty = ((weight**2).sum() + (spread**2).sum()) / (2 * c)
        of_weight = matrix.T @ errors.astype(matrix.dtype) + weight / c
        gradient = np.vstack([of_weight, members @ errors + spread / c])
        return (weights @ losses + penalty) / total, gradient.ravel() / total

    start = np.zeros((features + members.shape[0]) * classes)
    options = {"maxiter": _MAX_ITERATIONS, "gtol": 1e-4}
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    weight, biases = np.split(best.reshape(-1, classes), [features])
    return weight, biases.mean(axis=0)


def fit(
    recipe: TrainingRecipe,
    gold: Examples,
    pseudo: Iterable[Examples],
    validation: Examples,
    **_: object,
) -> tuple[LinearScorer, dict[str, Any]]:
    problem = Problem.of(recipe, gold, pseudo)
    scorer = problem.fit_as_scored(_regression)
    return scorer, problem.record(scorer, validation)


def _regression(problem: Problem) -> LinearScorer:
    settings, whole = problem.recipe.model_settings(), problem.whole
    features = vectorisers(settings)
    matrix = problem.fit_ngrams(features)
    if whole and whole.by_source:
        sources = np.zeros(len(problem.texts), np.int64)
        if problem.recipe.source_offsets:  # the pseudo-labelled rows count as one more source
            sources[: problem.gold_rows] = whole.by_source.sources
            sources[problem.gold_rows :] = len(whole.by_source.schemes)
        fitted = fit_softmax(matrix, whole.targets, whole.weights, sources, settings.c)
        return LinearScorer(features, *fitted)
    regression = LogisticRegression(C=settings.c, max_iter=1000)
    regression.fit(matrix[problem.rows], problem.labels, problem.weights)
    return LinearScorer(features, *logit_for_each_class(regression))
