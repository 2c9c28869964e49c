"""How well a model's probability of hate matches the share of tweets that are hateful."""

from collections.abc import Iterator

import numpy as np

_BINS = 10


def reliability(probability: np.ndarray, hateful: np.ndarray) -> Iterator[tuple[float, float, int]]:
    """For each tenth of the scale that holds any: the mean probability, the true share, tweets."""
    bins = np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], probability)
    for number in np.unique(bins):
        rows = bins == number
        yield float(probability[rows].mean()), float(hateful[rows].mean()), int(rows.sum())


def calibration_error(probability: np.ndarray, hateful: np.ndarray) -> float:
    """The gap between probability and true share in an average tweet's bin."""
    gaps = (abs(mean - share) * size for mean, share, size in reliability(probability, hateful))
    return sum(gaps) / len(probability)


def precision_at(prevalence: float, recall: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
    """Precision where a `prevalence` share of tweets is hateful, if both rates stay the same."""
    hits = prevalence * recall
    return hits / np.maximum(hits + (1 - prevalence) * false_alarms, 1e-300)
