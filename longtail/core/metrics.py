"""Scores and shares from counts. In a confusion matrix, the rows are the true classes.

The metrics that a run reports are listed in `longtail.evaluation.metrics`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

DIGITS = 4  # the decimal places of the metrics and plots that DVC shows
_Z = 1.959964  # the normal quantile for 95%


def rounded(figures: Any) -> Any:
    """A number, or nested dicts of them, as DVC's metrics hold it. Never round the result again."""
    if isinstance(figures, dict):
        return {name: rounded(value) for name, value in figures.items()}
    return round(float(figures), DIGITS) if isinstance(figures, float) else figures


def confusion(true: np.ndarray, predicted: np.ndarray, class_count: int) -> np.ndarray:
    cells = np.bincount(true * class_count + predicted, minlength=class_count**2)
    return cells.reshape(class_count, class_count)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(np.shape(part)), where=whole > 0)


def per_class(matrix: np.ndarray) -> dict[str, np.ndarray]:
    """Precision, recall and F1 of each class, in a matrix or a stack; zero where undefined."""
    hits, true, predicted = matrix.diagonal(0, -2, -1), matrix.sum(axis=-1), matrix.sum(axis=-2)
    return {
        "precision": _ratio(hits, predicted),
        "recall": _ratio(hits, true),
        "f1": _ratio(2 * hits, true + predicted),
    }


def mean_f1(
    matrix: np.ndarray, classes: Sequence[int] | None, over: Sequence[int] | None = None
) -> np.ndarray:
    """`macro_f1` for a stack of matrices. `over` fixes the classes that count."""
    counted = matrix.sum(axis=-1) + matrix.sum(axis=-2) > 0
    if over is not None:
        counted[...] = np.isin(np.arange(matrix.shape[-1]), over)
    if classes is not None:
        counted &= np.isin(np.arange(matrix.shape[-1]), classes)
    return _ratio((per_class(matrix)["f1"] * counted).sum(axis=-1), counted.sum(axis=-1))


def macro_f1(matrix: np.ndarray, classes: Sequence[int] | None = None) -> float:
    """The mean F1 of `classes`, or of all, less any that is neither present nor predicted."""
    return float(mean_f1(matrix, classes))


def wilson_interval(share: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's 95% interval for a share seen in `count` trials. It holds up for small counts."""
    pull = _Z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    # At a share of 0 or 1, floating-point error would otherwise put an end just out of range.
    return np.clip(centre - half, 0, 1), np.clip(centre + half, 0, 1)
