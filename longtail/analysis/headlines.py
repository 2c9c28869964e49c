"""The one list of headline metrics. Training does not import it, so a new one retrains nothing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from longtail.analysis.metrics import confusion, mean_f1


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
        "macro F1", lambda matrices, hate, over: mean_f1(matrices, None, over), for_majority=True
    ),
    "micro_f1": Headline(
        "micro F1",
        lambda matrices, hate, over: matrices.trace(0, -2, -1) / matrices.sum(axis=(-2, -1)),
        key_result=False,
        for_majority=True,
    ),
    "hate_f1": Headline("hate F1", mean_f1),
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
