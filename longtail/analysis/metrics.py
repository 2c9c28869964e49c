"""Scores from a confusion matrix, whose rows are true classes and columns predicted ones."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

DIGITS = 4  # the decimal places of the metrics and plots that DVC shows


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


def _mean_f1(
    matrix: np.ndarray, classes: Sequence[int] | None, over: Sequence[int] | None = None
) -> np.ndarray:
    counted = matrix.sum(axis=-1) + matrix.sum(axis=-2) > 0
    if over is not None:
        counted[...] = np.isin(np.arange(matrix.shape[-1]), over)
    if classes is not None:
        counted &= np.isin(np.arange(matrix.shape[-1]), classes)
    return _ratio((per_class(matrix)["f1"] * counted).sum(axis=-1), counted.sum(axis=-1))


def macro_f1(matrix: np.ndarray, classes: Sequence[int] | None = None) -> float:
    """The mean F1 of `classes`, or of all, less any that is neither present nor predicted."""
    return float(_mean_f1(matrix, classes))


class Headline(NamedTuple):
    """A metric that every model is scored, compared and reported on, with an interval."""

    name: str  # as it is written inside a sentence
    # From a stack of matrices, the hateful classes, and the classes that a mean is over, if fixed.
    score: Callable[[np.ndarray, Sequence[int], Sequence[int] | None], np.ndarray]
    key_result: bool = True  # whether the tables of differences between models show it
    for_majority: bool = False  # whether always answering the commonest class is scored too

    @property
    def title(self) -> str:
        return self.name[0].upper() + self.name[1:]


# The report's opening verdict is on the first. Add new ones at the end: they share a stream of
# random numbers, so another order would move the intervals of the others.
HEADLINES = {
    "macro_f1": Headline(
        "macro F1", lambda matrices, hate, over: _mean_f1(matrices, None, over), for_majority=True
    ),
    "micro_f1": Headline(
        "micro F1",
        lambda matrices, hate, over: matrices.trace(0, -2, -1) / matrices.sum(axis=(-2, -1)),
        key_result=False,
        for_majority=True,
    ),
    "hate_f1": Headline("hate F1", _mean_f1),
}
KEY_RESULTS = {key: metric for key, metric in HEADLINES.items() if metric.key_result}


def headlines(
    matrices: np.ndarray, hate: Sequence[int], over: Sequence[int] | None = None
) -> dict[str, np.ndarray]:
    """Each headline metric, for each of a stack of matrices. `over` fixes the means' classes."""
    return {key: metric.score(matrices, hate, over) for key, metric in HEADLINES.items()}


def headline(matrix: np.ndarray, hate: Sequence[int]) -> dict[str, float]:
    return {name: float(value) for name, value in headlines(matrix, hate).items()}


def majority_scores(
    true: np.ndarray, majority: int, class_count: int, hate: Sequence[int]
) -> dict[str, float]:
    """What always answering the class `majority` scores, under keys such as `majority_macro_f1`."""
    scores = headline(confusion(true, np.full_like(true, majority), class_count), hate)
    return {f"majority_{key}": scores[key] for key in HEADLINES if HEADLINES[key].for_majority}
