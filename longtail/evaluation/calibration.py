"""Fitting a model's probabilities to validation, and measuring how honest they are."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize, special

from longtail.evaluation.predictions import Column
from longtail.models.heads import Calibration, LabelCalibration

_BINS = 10
_FEWEST_FOR_A_SCALE = 10  # posts with each answer


def reliability(column: Column) -> Iterator[tuple[float, float, int]]:
    """For each tenth of the scale that holds any: the mean probability, the true share, tweets."""
    bins = np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], column.scores)
    for number in np.unique(bins):
        rows = bins == number
        yield float(column.scores[rows].mean()), float(column.truth[rows].mean()), int(rows.sum())


def calibration_error(column: Column) -> float:
    """The gap between probability and true share in an average tweet's bin."""
    gaps = (abs(mean - share) * size for mean, share, size in reliability(column))
    return sum(gaps) / len(column.truth)


def precision_at(prevalence: float, recall: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
    """Precision where a `prevalence` share of tweets is hateful, if both rates stay the same."""
    hits = prevalence * recall
    return hits / np.maximum(hits + (1 - prevalence) * false_alarms, 1e-300)


def fit_calibration(
    probabilities: np.ndarray, labels: np.ndarray, *, scaled: bool = True
) -> Calibration:
    """Platt's scaling for any number of classes: one scale, and an offset for each class.

    The offsets undo the lean that class weights give. As in Platt's, the targets fall short of
    certainty by one tweet a label, so a validation set without mistakes still has a finite answer.
    """
    size = probabilities.shape[1]
    logits, true = np.log(probabilities.clip(1e-30)), np.eye(size, dtype=bool)[labels]
    doubt = 1 / (np.bincount(labels)[labels, None] + 2)
    targets = np.where(true, 1 - doubt, doubt / (size - 1))

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        logs = special.log_softmax(values[0] * logits + np.r_[0, values[1:]], axis=1)
        errors = np.exp(logs) - targets
        return -(targets * logs).sum(), np.r_[(errors * logits).sum(), errors.sum(axis=0)[1:]]

    bounds = [(0.01, 100) if scaled else (1, 1), *[(-30, 30)] * (size - 1)]
    best = optimize.minimize(loss, np.eye(size)[0], jac=True, bounds=bounds).x.round(6).tolist()
    return Calibration(scale=best[0], offsets=[0, *best[1:]])


def fit_label_calibration(probabilities: np.ndarray, truth: np.ndarray) -> LabelCalibration:
    """Platt's scaling for each label, on its known answers. A rare label gets only an offset."""
    scales, offsets = [1.0] * truth.shape[1], [0.0] * truth.shape[1]
    for label, known in enumerate(~np.isnan(truth.T)):
        if known.any():
            yes, answers = probabilities[known, label], truth[known, label].astype(int)
            enough = bool(np.bincount(answers, minlength=2).min() >= _FEWEST_FOR_A_SCALE)
            fitted = fit_calibration(np.column_stack([1 - yes, yes]), answers, scaled=enough)
            scales[label], offsets[label] = fitted.scale, fitted.offsets[1]
    return LabelCalibration(scales=scales, offsets=offsets)
