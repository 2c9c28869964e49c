"""Finding the threshold that meets an aim.

A threshold is held as log odds. A post is flagged when its margin is above them, where the margin
is the log odds of the sum of the classes that count as a flag.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from longtail.analysis.calibration import precision_at
from longtail.analysis.fitness import FEWEST_FLAGS

# The thresholds that are tried on validation: probabilities from 0.01% to 99.99%.
CANDIDATES = np.linspace(-9.2, 9.2, 921)
_SMOOTHING = 10  # candidates, or 0.2 in log odds


@dataclass(frozen=True)
class FlagRate:
    share: float
    traffic: np.ndarray  # the calibrated probabilities of unlabelled posts


@dataclass(frozen=True)
class PrecisionAtPrevalence:
    precision: float
    prevalence: float


# A string names a headline metric or is `even`, and a number is a precision on validation.
Aim = str | float | FlagRate | PrecisionAtPrevalence


def flag_counts(margins: np.ndarray) -> np.ndarray:
    """How many of the posts each candidate flags."""
    return len(margins) - np.searchsorted(np.sort(margins), CANDIDATES, side="right")


def confusions(
    margins: np.ndarray, true: np.ndarray, flagged: np.ndarray, passed: np.ndarray, size: int
) -> np.ndarray:
    """Each candidate's confusion matrix. A post's label is in `flagged` or else in `passed`."""
    matrices = np.zeros((len(CANDIDATES), size, size), np.int64)
    for actual, high, low in np.unique(np.column_stack([true, flagged, passed]), axis=0):
        own = margins[(true == actual) & (flagged == high) & (passed == low)]
        counts = flag_counts(own)
        matrices[:, actual, high] += counts
        matrices[:, actual, low] += len(own) - counts
    return matrices


def for_score(scores: np.ndarray) -> float:
    """The candidate with the best of `scores`. Among equals, it is the nearest to even odds."""
    # F1 jumps with each tweet that changes class, so its exact maximum is mostly luck.
    smoothed = ndimage.gaussian_filter1d(scores, _SMOOTHING, mode="nearest").round(9)
    return float(min(CANDIDATES[smoothed == smoothed.max()], key=abs))


def for_precision(margins: np.ndarray, right: np.ndarray, wanted: float) -> tuple[float, str]:
    """The lowest candidate with that precision, and any warning. `right` marks correct flags."""
    precision = flag_counts(margins[right]) / flag_counts(margins).clip(1)
    index, warning = _first_to_reach(precision, wanted, "on validation")
    if not warning and (flagged := flag_counts(margins)[index]) < FEWEST_FLAGS:
        warning = (
            f"the threshold rests on {flagged} flagged validation posts, so its precision is "
            "uncertain and it may find little; label more posts, or ask for a lower precision"
        )
    return float(CANDIDATES[index]), warning


def for_precision_at_prevalence(
    margins: np.ndarray, hateful: np.ndarray, aim: PrecisionAtPrevalence
) -> tuple[float, str]:
    """The lowest candidate whose error rates give that precision, and any warning."""
    recall = flag_counts(margins[hateful]) / max(1, hateful.sum())
    mistakes = flag_counts(margins[~hateful])
    # A threshold just above the (k + 1)th of n harmless posts flags (k + 1) / (n + 1) of fresh
    # ones. Taking k / n would call any threshold perfect that happens to flag no harmless post.
    false_alarms = (mistakes + 1) / ((~hateful).sum() + 1)
    precision = precision_at(aim.prevalence, recall, false_alarms)
    where = f"at a prevalence of {aim.prevalence:g}"
    index, warning = _first_to_reach(precision, aim.precision, where)
    if not warning and mistakes[index] < FEWEST_FLAGS:
        warning = (
            f"the threshold rests on {mistakes[index]} wrong flags among {(~hateful).sum():,} "
            "harmless validation posts, so its precision is uncertain; raise split.validation, or "
            "set train.threshold to flag_rate"
        )
    return float(CANDIDATES[index]), warning


def for_flag_rate(margins: np.ndarray, share: float) -> tuple[float, str]:
    """The threshold that flags the most posts within that `share`, and any warning."""
    most = int(round(share * len(margins), 6))
    if most >= len(margins):
        return float(margins.min() - 1), ""
    highest_passed = np.sort(margins)[-most - 1]
    # Halfway to the next post, so that rounding on another machine flags no more.
    threshold = (highest_passed + margins[margins > highest_passed].min(initial=np.inf)) / 2
    warning = (
        f"the threshold rests on {most} flagged posts of {len(margins):,}, so its flag rate is "
        "uncertain; use a larger pool, or raise train.flag_rate"
    )
    return float(min(threshold, highest_passed + 0.01)), warning if most < FEWEST_FLAGS else ""


def _first_to_reach(precision: np.ndarray, wanted: float, where: str) -> tuple[int, str]:
    best = precision.max()
    index = int(np.argmax(precision >= min(wanted, best)))
    missed = f"no threshold reaches a precision of {wanted:g} {where}; keeping the best, {best:.3f}"
    return index, missed if best < wanted else ""
