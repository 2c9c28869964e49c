"""Paired bootstrap intervals. They cover the sampling of test tweets, and not of training runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from longtail.analysis.headlines import headlines

RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    """A score, and what it comes to on each resample."""

    value: float
    resampled: np.ndarray

    def __sub__(self, other: Self) -> Self:
        """Paired, if both come from one call of `bootstrap`."""
        return type(self)(self.value - other.value, self.resampled - other.resampled)

    def __abs__(self) -> Self:
        return type(self)(abs(self.value), abs(self.resampled))

    @property
    def interval(self) -> tuple[float, float]:
        """The central 95% of the resamples."""
        low, high = np.quantile(self.resampled, [0.025, 0.975]).tolist()
        return low, high


def with_interval(estimate: Estimate) -> dict[str, float]:
    """The value, and an interval that is widened to hold it, unrounded."""
    value, (low, high) = estimate.value, estimate.interval
    return {"value": value, "low": min(low, value), "high": max(high, value)}


def bootstrap(
    true: np.ndarray,
    predictions: Mapping[str, np.ndarray],
    class_count: int,
    hate: Sequence[int],
    seed: int = 0,
    *,
    same_classes: bool = False,
) -> dict[str, dict[str, Estimate]]:
    """Each model's headline metrics, all on the same resamples of the tweets.

    With `same_classes`, every mean is over the classes in `true`. Otherwise one stray answer of an
    absent class changes a model's divisor, as in scikit-learn, and swamps any difference.
    """
    classes = np.unique(true).tolist() if same_classes else None
    # Tweets that agree in class and in every answer are alike, so only their counts are drawn.
    answers = np.column_stack([true, *predictions.values()])
    kinds, counts = np.unique(answers, axis=0, return_counts=True)
    drawn = np.random.default_rng(seed).multinomial(len(true), counts / len(true), RESAMPLES)
    estimates = {}
    for column, name in enumerate(predictions, start=1):
        cells = np.eye(class_count**2)[kinds[:, 0] * class_count + kinds[:, column]]
        matrices = (np.vstack([counts, drawn]) @ cells).reshape(-1, class_count, class_count)
        scores = headlines(matrices, hate, classes).items()
        estimates[name] = {score: Estimate(float(found[0]), found[1:]) for score, found in scores}
    return estimates
