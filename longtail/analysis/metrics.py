"""Scores from a confusion matrix, whose rows are true classes and columns predicted ones."""

from collections.abc import Sequence

import numpy as np


def confusion(true: np.ndarray, predicted: np.ndarray, class_count: int) -> np.ndarray:
    cells = np.bincount(true * class_count + predicted, minlength=class_count**2)
    return cells.reshape(class_count, class_count)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0)


def per_class(matrix: np.ndarray) -> dict[str, np.ndarray]:
    """Precision, recall and F1 of each class; zero where undefined."""
    hits, true, predicted = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    return {
        "precision": _ratio(hits, predicted),
        "recall": _ratio(hits, true),
        "f1": _ratio(2 * hits, true + predicted),
    }


def macro_f1(matrix: np.ndarray, classes: Sequence[int] | None = None) -> float:
    """The mean F1 of `classes`, or of all, less any that is neither present nor predicted."""
    counted = np.flatnonzero(matrix.sum(axis=0) + matrix.sum(axis=1))
    if classes is not None:
        counted = np.intersect1d(counted, classes)
    return float(per_class(matrix)["f1"][counted].mean()) if len(counted) else 0.0


def headline(matrix: np.ndarray, hate: Sequence[int]) -> dict[str, float]:
    return {
        "macro_f1": macro_f1(matrix),
        "micro_f1": float(matrix.trace() / matrix.sum()),
        "hate_f1": macro_f1(matrix, hate),
    }
