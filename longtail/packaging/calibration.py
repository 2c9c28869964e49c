"""Calibrating a model's probabilities and choosing its threshold, both on validation tweets."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, optimize, special

from longtail.analysis import metrics
from longtail.analysis.headlines import headlines
from longtail.runtime.console import log
from longtail.scoring.folder import Calibration, Description

# Log odds that a hateful class may be asked to have over the others: probabilities of 0.01% and up.
_CANDIDATES = np.linspace(-9.2, 9.2, 921)
_SMOOTHING = 10  # candidates, or 0.2 in log odds


def fit_calibration(probabilities: np.ndarray, labels: np.ndarray) -> Calibration:
    """Platt's scaling for any number of classes: one scale, and an offset for each class.

    The offsets undo the lean that class weights give. As in Platt's, the targets fall short of
    certainty by one tweet a class, so a validation set without mistakes still has a finite answer.
    """
    logits, size = np.log(probabilities.clip(1e-30)), probabilities.shape[1]
    doubt = 1 / (np.bincount(labels, minlength=size)[labels, None] + 2)
    targets = np.where(np.eye(size)[labels], 1 - doubt, doubt / (size - 1))

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        found = special.log_softmax(values[0] * logits + np.r_[0, values[1:]], axis=1)
        errors = np.exp(found) - targets
        return -(targets * found).sum(), np.r_[(errors * logits).sum(), errors.sum(axis=0)[1:]]

    bounds = [(0.01, 100), *[(-30, 30)] * (size - 1)]
    best = optimize.minimize(loss, np.eye(size)[0], jac=True, bounds=bounds).x.round(6).tolist()
    return Calibration(scale=best[0], offsets=[0, *best[1:]])


def choose_thresholds(
    probabilities: np.ndarray, labels: np.ndarray, hate: Sequence[int], aim: str | float
) -> list[float]:
    """One threshold for all hateful classes: for the best F1 named, or for the precision given."""
    size = probabilities.shape[1]
    hateful = np.isin(np.arange(size), hate)
    if aim == "even" or hateful.all():
        return [1 / size] * size
    logits = np.log(probabilities.clip(1e-30))
    matrices = np.stack(
        [
            metrics.confusion(labels, (logits - log_odds * hateful).argmax(axis=1), size)
            for log_odds in _CANDIDATES
        ]
    )
    if isinstance(aim, str):
        # F1 jumps with each tweet that changes class, so its exact maximum is mostly luck.
        scores = headlines(matrices, hate)[aim]
        smoothed = ndimage.gaussian_filter1d(scores, _SMOOTHING, mode="nearest").round(9)
        log_odds = min(_CANDIDATES[smoothed == smoothed.max()], key=abs)
    else:
        flagged = matrices[:, :, hateful].sum(axis=(1, 2))
        precision = matrices[:, hateful, hateful].sum(axis=1) / flagged.clip(1)
        if precision.max() < aim:
            log.warning(
                "no threshold reaches a precision of %g on validation; keeping the best, %.3f",
                aim,
                precision.max(),
            )
        log_odds = _CANDIDATES[np.argmax(precision >= min(aim, precision.max()))]
    return special.softmax(log_odds * hateful).tolist()


def hate_threshold(model: Description) -> float:
    """The probability of hate above which a post is flagged.

    With more than two classes it is a share: that of a hateful class's probability in the sum of
    its own and the likeliest other class's.
    """
    thresholds = dict(zip(model.classes, model.thresholds, strict=True))
    hateful = thresholds[model.hate_classes[0]]
    others = (value for name, value in thresholds.items() if name not in model.hate_classes)
    return hateful / (hateful + next(others, hateful))
