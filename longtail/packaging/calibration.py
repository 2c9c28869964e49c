"""Calibrating a model's probabilities on validation tweets."""

import numpy as np
from scipy import optimize, special

from longtail.scoring.folder import Calibration


def fit_calibration(probabilities: np.ndarray, labels: np.ndarray) -> Calibration:
    """Platt's scaling for any number of classes: one scale, and an offset for each class.

    `labels` holds class indices, or booleans (rows, classes) that mark the classes which each label
    allows. The fit maximises the likelihood of those.

    The offsets undo the lean that class weights give. As in Platt's, the targets fall short of
    certainty by one tweet a label, so a validation set without mistakes still has a finite answer.
    """
    size = probabilities.shape[1]
    allowed = labels if labels.ndim == 2 else np.eye(size, dtype=bool)[labels]
    telling = ~allowed.all(axis=1)
    logits, allowed = np.log(probabilities[telling].clip(1e-30)), allowed[telling]
    _, kinds, counts = np.unique(allowed, axis=0, return_inverse=True, return_counts=True)
    doubt = 1 / (counts[kinds.ravel(), None] + 2)
    ruled_out = doubt / (~allowed).sum(axis=1, keepdims=True)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        found = special.log_softmax(values[0] * logits + np.r_[0, values[1:]], axis=1)
        # Each allowed class's share of their sum. The log of that sum is the mean of their logs,
        # weighted by these shares, plus the shares' entropy.
        shares = special.softmax(np.where(allowed, found, -np.inf), axis=1)
        targets = np.where(allowed, (1 - doubt) * shares, ruled_out)
        likelihood = (targets * found).sum() + ((1 - doubt) * special.entr(shares)).sum()
        errors = np.exp(found) - targets
        return -likelihood, np.r_[(errors * logits).sum(), errors.sum(axis=0)[1:]]

    bounds = [(0.01, 100), *[(-30, 30)] * (size - 1)]
    best = optimize.minimize(loss, np.eye(size)[0], jac=True, bounds=bounds).x.round(6).tolist()
    return Calibration(scale=best[0], offsets=[0, *best[1:]])
