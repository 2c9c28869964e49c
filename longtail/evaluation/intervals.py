"""Error bars: the bootstrap, and intervals for shares and for AUC."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from longtail.core.metrics import wilson_interval
from longtail.evaluation.metrics import headlines
from longtail.models.heads import sigmoid

RESAMPLES = 2000
# Its quantiles. SciPy has them too, but most stages would import it for nothing else.
_NORMAL = np.vectorize(NormalDist().inv_cdf)(np.linspace(0, 1, RESAMPLES + 1).clip(1e-4, 1 - 1e-4))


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
    stacks = resampled_matrices(true, predictions, class_count, seed)
    return {name: headline_estimates(stack, hate, classes) for name, stack in stacks.items()}


def headline_estimates(
    matrices: np.ndarray, hate: Sequence[int], classes: Sequence[int] | None
) -> dict[str, Estimate]:
    scores = headlines(matrices, hate, classes).items()
    return {key: Estimate(float(values[0]), values[1:]) for key, values in scores}


def _resampled_kinds(answers: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of `answers`, and their counts followed by their counts in each resample.

    Tweets that agree in the truth and in every answer are alike, so only their counts are drawn.
    """
    kinds, counts = np.unique(answers, axis=0, return_counts=True)
    drawn = np.random.default_rng(seed).multinomial(len(answers), counts / len(answers), RESAMPLES)
    return kinds, np.vstack([counts, drawn])


def resampled_matrices(
    true: np.ndarray, predictions: Mapping[str, np.ndarray], class_count: int, seed: int = 0
) -> dict[str, np.ndarray]:
    """Each model's confusion matrix, followed by its matrix on each of the shared resamples."""
    kinds, counts = _resampled_kinds(np.column_stack([true, *predictions.values()]), seed)
    matrices = {}
    for column, name in enumerate(predictions, start=1):
        cells = np.eye(class_count**2)[kinds[:, 0] * class_count + kinds[:, column]]
        matrices[name] = (counts @ cells).reshape(-1, class_count, class_count)
    return matrices


def resampled_label_matrices(
    truth: np.ndarray, flags: Mapping[str, np.ndarray], seed: int = 0
) -> dict[str, np.ndarray]:
    """`resampled_matrices` for several labels, from arrays (posts, labels). Gaps are not counted.

    The diagonal has each label's right flags, the last column its misses and the last row its wrong
    flags. The last cell has all the right flags again, so that the diagonal's share is micro F1.
    """
    answers = np.hstack([np.nan_to_num(truth, nan=-1), *flags.values()]).astype(np.int8)
    kinds, counts = _resampled_kinds(answers, seed)
    true, *given = np.hsplit(kinds, len(flags) + 1)
    labels, matrices, counts = np.arange(truth.shape[1]), {}, counts.astype(float)
    for name, flagged in zip(flags, given, strict=True):
        matrices[name] = stack = np.zeros((len(counts), len(labels) + 1, len(labels) + 1))
        stack[:, labels, labels] = counts @ ((true == 1) & (flagged == 1))
        stack[:, labels, -1] = counts @ ((true == 1) & (flagged == 0))
        stack[:, -1, labels] = counts @ ((true == 0) & (flagged == 1))
        stack[:, -1, -1] = stack.trace(0, 1, 2)
    return matrices


def share_with_interval(count: int, of: int) -> dict[str, float]:
    """The share `count / of`, with its Wilson interval and both counts."""
    low, high = map(float, wilson_interval(np.array(count / of), np.array(of)))
    return {"value": count / of, "low": low, "high": high, "count": count, "of": of}


def gap_with_interval(first: dict[str, float], second: dict[str, float]) -> dict[str, float]:
    """The difference of two results of `share_with_interval`, with Newcombe's 95% interval."""
    gap = first["value"] - second["value"]
    down = np.hypot(first["value"] - first["low"], second["high"] - second["value"])
    up = np.hypot(first["high"] - first["value"], second["value"] - second["low"])
    return {"value": gap, "low": float(gap - down), "high": float(gap + up)}


def _shares_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each value, the share of `others` that are lower. A tie counts as half."""
    others = np.sort(others)
    places = others.searchsorted(values, "left") + others.searchsorted(values, "right")
    return places / (2 * len(others))


def _placements(hateful: np.ndarray, scores: np.ndarray) -> list[np.ndarray]:
    """DeLong's placements: the share of the other kind below each hateful post, and each other."""
    positive, negative = scores[hateful], scores[~hateful]
    return [_shares_below(positive, negative), _shares_below(negative, positive)]


def _standard_error(groups: Sequence[np.ndarray]) -> float:
    return float(np.sqrt(sum(group.var() / max(1, len(group) - 1) for group in groups)))


def roc_auc(hateful: np.ndarray, probability: np.ndarray) -> Estimate | None:
    """The chance that a hateful post outranks another. It is None if either kind is missing.

    The interval is DeLong's, on the scale of log odds.
    """
    if hateful.all() or not hateful.any():
        return None
    groups = _placements(hateful, probability)
    value, error = float(groups[0].mean()), _standard_error(groups)
    if not error:
        return Estimate(value, np.full(RESAMPLES, value))
    # A normal distribution of the log odds, whose interval cannot pass 0 or 1.
    log_odds = np.log(value / (1 - value)) + _NORMAL * error / (value * (1 - value))
    return Estimate(value, sigmoid(log_odds))


def auc_difference(
    hateful: np.ndarray, old: np.ndarray, new: np.ndarray
) -> tuple[float, float, Estimate]:
    """The AUCs of two scores for the same posts, and their change with DeLong's paired interval."""
    before, after = _placements(hateful, old), _placements(hateful, new)
    changes = [later - earlier for earlier, later in zip(before, after, strict=True)]
    change = float(changes[0].mean())
    estimate = Estimate(change, change + _NORMAL * _standard_error(changes))
    return float(before[0].mean()), float(after[0].mean()), estimate
