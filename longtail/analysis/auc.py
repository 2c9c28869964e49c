"""The area under the ROC curve, with the variance of DeLong et al. (1988)."""

import numpy as np
from scipy import special

from longtail.analysis.bootstrap import RESAMPLES, Estimate


def _shares_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each value, the share of `others` that are lower. A tie counts as half."""
    others = np.sort(others)
    places = others.searchsorted(values, "left") + others.searchsorted(values, "right")
    return places / (2 * len(others))


def roc_auc(hateful: np.ndarray, probability: np.ndarray) -> Estimate | None:
    """The chance that a hateful post outranks another. It is None if either kind is missing."""
    positive, negative = probability[hateful], probability[~hateful]
    if not len(positive) or not len(negative):
        return None
    groups = _shares_below(positive, negative), _shares_below(negative, positive)
    value = float(groups[0].mean())
    error = np.sqrt(sum(group.var() / max(1, len(group) - 1) for group in groups))
    if not error:
        return Estimate(value, np.full(RESAMPLES, value))
    # A normal distribution of the log odds, whose interval cannot pass 0 or 1.
    normal = special.ndtri(np.linspace(0, 1, RESAMPLES + 1).clip(1e-4, 1 - 1e-4))
    log_odds = special.logit(value) + normal * error / (value * (1 - value))
    return Estimate(value, special.expit(log_odds))
