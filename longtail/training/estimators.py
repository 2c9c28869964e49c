"""Fitting `linear` and `svm` with scikit-learn."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np
from scipy import optimize, sparse, special
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from longtail.core.errors import LongtailError
from longtail.models import linear, svm
from longtail.models.linear import LinearScorer, NgramScorer
from longtail.models.svm import SvmScorer
from longtail.models.windows import highest_for_each_label, model_windows, most_hateful
from longtail.training.examples import Examples, gold_draws, reader
from longtail.training.recipe import TrainingRecipe

MAX_PSEUDO_ROWS = 500_000
_SHARPNESS = (0.1, 10.0)  # the range of the factor that turns an SVM's margins into logits
_CERTAIN = 20.0  # the logit of a label that has only one answer in training

_Weights = tuple[np.ndarray, np.ndarray]  # (features, classes), and the bias


@dataclass(frozen=True)
class _Problem:
    """What an estimator is fitted on, all in memory."""

    recipe: TrainingRecipe
    examples: Examples  # the gold rows, and then the pseudo-labelled ones
    gold_rows: int

    @classmethod
    def of(cls, recipe: TrainingRecipe, gold: Examples, pseudo: Iterable[Examples]) -> Self:
        parts, gold_rows, pseudo_rows = [], len(gold.texts), 0
        for part in pseudo:
            parts.append(part)
            pseudo_rows += len(part.texts)
            if pseudo_rows > MAX_PSEUDO_ROWS:
                raise LongtailError(
                    f"a {recipe.arch} student is fitted in memory, on at most {MAX_PSEUDO_ROWS:,} "
                    "pseudo-labels; set student.arch to a network, which streams them, or lower "
                    "pool.limit"
                )
        repeats = gold_draws(gold_rows, pseudo_rows, recipe.mix) / gold_rows
        # scikit-learn takes no offsets, but weights can take a source's lean out just as well.
        levelled = 1 if gold.offsets is None else np.exp(gold.offsets * (0.5 - gold.targets))
        gold = replace(gold, weights=gold.weights * repeats * levelled)
        return cls(recipe, gold.followed_by(parts), gold_rows)

    def fit_weights(self, matrix: sparse.csr_matrix, fit: Callable[..., _Weights]) -> _Weights:
        """`fit` takes features, classes and weights. Each of several labels is a task of two."""
        targets, weights = self.examples.targets, self.examples.weights

        def on(targets: np.ndarray, weights: np.ndarray) -> _Weights:
            rows, labels = (targets * weights[:, None]).nonzero()
            if len(answers := np.unique(labels)) < 2:
                certain = _CERTAIN * np.isin(np.arange(targets.shape[1]), answers)
                return np.zeros((matrix.shape[1], len(certain))), certain - certain[0]
            # A row comes once for each class that it has a share of.
            return fit(matrix[rows], labels, weights[rows] * targets[rows, labels])

        if not self.examples.multi_label:
            return on(targets, weights)
        pairs = zip(targets.T, weights.T, strict=True)
        fits = [on(np.column_stack([1 - yes, yes]), of_label) for yes, of_label in pairs]
        return np.column_stack([w[:, 1] for w, _ in fits]), np.array([b[1] for _, b in fits])

    def fit_as_scored(self, fit: Callable[[Self], NgramScorer]) -> NgramScorer:
        """Fit, and if any post is long, fit again with its most hateful window in its place."""
        scorer, examples = fit(self), self.examples
        long = np.flatnonzero(scorer.over_length(examples.raw))
        if self.recipe.long_posts == "truncate" or not long.size:
            return scorer
        read, texts = reader(self.recipe.model_settings()), list(examples.texts)
        cut = [
            model_windows(examples.raw[row], read, lambda raw, _: scorer.over_length(raw))
            for row in long
        ]
        windows = list(chain(*cut))
        logits, counts = scorer.logits(windows), list(map(len, cut))
        if not examples.multi_label:
            for row, window in zip(long, most_hateful(logits, counts, examples.hate), strict=True):
                texts[row] = windows[window]
            return fit(replace(self, examples=replace(examples, texts=texts)))
        # Each window that some label chose is a row, with weight for those labels alone.
        deciding = highest_for_each_label(logits, counts)
        chosen, places = np.unique(deciding, return_index=True)
        posts = places // deciding.shape[1]
        short = np.setdiff1d(np.arange(len(texts)), long)
        rows = np.r_[short, long[posts]]
        weights = examples.weights[rows]
        weights[len(short) :] *= deciding[posts] == chosen[:, None]
        texts = [*(texts[row] for row in short), *(windows[window] for window in chosen)]
        return fit(replace(self, examples=Examples(texts, examples.targets[rows], weights)))

    def fit_ngrams(self, features: Mapping[str, Any]) -> sparse.csr_matrix:
        def matrix(part: Any) -> sparse.csr_matrix:
            if part.analyzer == "char_wb":
                return linear.fit_transform_by_word(part, self.examples.texts)
            return part.fit_transform(self.examples.texts)

        try:
            return sparse.hstack(list(map(matrix, features.values()))).tocsr()
        except ValueError:
            raise LongtailError(
                f"no n-gram occurs in {self.recipe.settings['min_count']} training tweets; "
                f"lower model.{self.recipe.arch}.min_count or bring more tweets"
            ) from None


def fit(
    recipe: TrainingRecipe,
    gold: Examples,
    pseudo: Iterable[Examples],
    validation: Examples,
    **_: object,
) -> tuple[NgramScorer, dict[str, Any]]:
    problem = _Problem.of(recipe, gold, pseudo)
    scorer = problem.fit_as_scored(_margins if recipe.arch == "svm" else _regression)
    if isinstance(scorer, SvmScorer):
        factor = _sharpness(scorer.logits(validation.texts), validation)
        scorer = replace(scorer, weight=scorer.weight * factor, bias=scorer.bias * factor)
    return scorer, {
        "device": scorer.device,
        "precision": scorer.precision,
        "gold_rows": problem.gold_rows,
        "pseudo_rows": len(problem.examples.texts) - problem.gold_rows,
        "validation_macro_f1": validation.macro_f1(scorer.logits(validation.texts)),
        "curve": [],
    }


def _regression(problem: _Problem) -> LinearScorer:
    settings = problem.recipe.model_settings()
    features = linear.vectorisers(settings)
    matrix = problem.fit_ngrams(features)
    regression = LogisticRegression(C=settings.c, max_iter=1000)
    fitted = problem.fit_weights(matrix, lambda *task: _logit_for_each_class(regression.fit(*task)))
    return LinearScorer(features, *fitted)


def _margins(problem: _Problem) -> SvmScorer:
    recipe, settings = problem.recipe, problem.recipe.model_settings()
    features, scaler = svm.vectorisers(settings), StandardScaler()
    ngrams = problem.fit_ngrams(features)
    measures = scaler.fit_transform(svm.measured(problem.examples.texts))

    def machine(matrix: sparse.csr_matrix, labels: np.ndarray, weights: np.ndarray) -> _Weights:
        # The features that an L1 logistic regression of any class against the rest gives a weight.
        c, seed = settings.selection_c, recipe.seed
        chosen = np.full(matrix.shape[1], c is None)
        if c is not None:
            sieve = LogisticRegression(C=c, l1_ratio=1, solver="liblinear", random_state=seed)
            for label in np.unique(labels):
                chosen |= sieve.fit(matrix, labels == label, weights).coef_[0] != 0
        if not chosen.any():
            raise LongtailError(
                f"model.svm.selection_c: {c} leaves no feature; raise it, or set null"
            )
        svc = LinearSVC(C=settings.c, dual=False, random_state=seed)
        fitted, bias = _logit_for_each_class(svc.fit(matrix[:, chosen], labels, weights))
        weight = np.zeros((matrix.shape[1], len(bias)))
        weight[chosen] = fitted
        return weight, bias

    weight, bias = problem.fit_weights(sparse.hstack([ngrams, measures]).tocsr(), machine)
    # The scaling folds into the weights.
    weight[ngrams.shape[1] :] /= scaler.scale_[:, None]
    bias = bias - scaler.mean_ @ weight[ngrams.shape[1] :]
    return SvmScorer(features, weight, bias)


def _sharpness(margins: np.ndarray, validation: Examples) -> float:
    """An SVM has no probabilities. One factor, which changes no label, is fitted to give some."""

    def loss(factor: float) -> float:
        if validation.multi_label:
            of_labels = np.logaddexp(0, factor * margins) - validation.targets * factor * margins
            return float((validation.weights * of_labels).sum())
        logs = special.log_softmax(factor * margins, axis=1)
        return float(-validation.weights @ (logs * validation.targets).sum(axis=1))

    return float(optimize.minimize_scalar(loss, bounds=_SHARPNESS, method="bounded").x)


def _logit_for_each_class(estimator: Any) -> _Weights:
    """Of two classes scikit-learn keeps the second's alone."""
    weight, bias = estimator.coef_.T, estimator.intercept_
    if len(estimator.classes_) == 2:
        return np.pad(weight, ((0, 0), (1, 0))), np.pad(bias, (1, 0))
    return weight, bias
