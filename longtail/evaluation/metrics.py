"""The headline metrics, agreement with SOLID, and the uniqueness of a tweet's words."""

from collections.abc import Callable, Iterable, Sequence, Set
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field

from longtail.core.metrics import confusion, mean_f1, per_class
from longtail.core.params import Settings
from longtail.models.classifiers import project_model

OFFENSIVE = "OFF"  # the class that SOLID scores
BINS = tuple(f"{number / 10:g}" for number in range(11))  # of uniqueness, named by upper bound
NO_WORDS = -1  # the bin of a tweet that has none
SHIPPED = ("teacher", "student")  # the roles that a run is for; the others are yardsticks
FEW_TESTS = 3  # with more test sets than this, tables and pictures give less detail on each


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


# To add a metric, add one entry here. The metric files, reports, cards and commands then show it.
# Add it at the end: the entries share a stream of random numbers, so another order would move the
# intervals of the others. The report's opening verdict is on the first.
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
TITLES = {key: metric.title for key, metric in HEADLINES.items()} | {"auc": "AUC"}


def headlines(
    matrices: np.ndarray, hate: Sequence[int], over: Sequence[int] | None = None
) -> dict[str, np.ndarray]:
    """Each headline metric, for each of a stack of matrices. `over` fixes the means' classes."""
    return {key: metric.score(matrices, hate, over) for key, metric in HEADLINES.items()}


def headline(matrix: np.ndarray, hate: Sequence[int]) -> dict[str, float]:
    return {name: float(value) for name, value in headlines(matrix, hate).items()}


def solid_agreement(shards: Iterable[tuple[pa.Table, pa.Table]]) -> dict[str, Any]:
    """Compare pairs of a pool shard and its labels. SOLID calls an average over 0.5 offensive."""
    matrix = np.zeros((2, 2), np.int64)
    products = np.zeros((3, 3))  # of 1, the average and the teacher's probability, pair by pair
    for pool, labelled in shards:
        if f"p_{OFFENSIVE}" not in labelled.column_names:
            return {"skipped": f"the teacher has no class {OFFENSIVE}"}
        average = pool["average"].to_numpy()
        known = np.isfinite(average)
        ours = labelled["label"].to_numpy()[known] == OFFENSIVE
        matrix += confusion((average[known] > 0.5).astype(int), ours.astype(int), 2)
        probability = labelled[f"p_{OFFENSIVE}"].to_numpy()[known]
        columns = np.column_stack([np.ones(known.sum()), average[known], probability])
        products += columns.T @ columns
    if not (total := int(matrix.sum())):
        return {"skipped": "the pool has no SOLID averages"}

    same = matrix.trace() / total
    by_chance = matrix.sum(axis=0) @ matrix.sum(axis=1) / total**2
    covariance = products[1:, 1:] - np.outer(products[0, 1:], products[0, 1:]) / total
    spread = covariance[0, 0] * covariance[1, 1]
    scores = per_class(matrix)
    figures = {
        "same_label": same,
        "kappa": (same - by_chance) / (1 - by_chance) if by_chance < 1 else None,
        "correlation": covariance[0, 1] / np.sqrt(spread) if spread > 0 else None,
        "offensive_precision": scores["precision"][1],
        "offensive_recall": scores["recall"][1],
    }
    return {"tweets": total} | {k: None if v is None else float(v) for k, v in figures.items()}


def unique_vocabularies(
    tweets: Sequence[Set[str]], labels: Sequence[int], class_count: int
) -> list[set[str]]:
    """For each class, the words that occur in it and in no other (Zhang and Luo 2019).

    They use the gold labels of the whole set, so they are for analysis and never feed a model.
    """
    used: list[set[str]] = [set() for _ in range(class_count)]
    for words, label in zip(tweets, labels, strict=True):
        used[label] |= words
    return [words.difference(*used[:n], *used[n + 1 :]) for n, words in enumerate(used)]


def uniqueness(
    tweets: Sequence[Set[str]], labels: Sequence[int], vocabularies: Sequence[Set[str]]
) -> tuple[np.ndarray, np.ndarray]:
    """Each tweet's share of class-unique words, and its index in BINS.

    A tweet with no words gets NaN and NO_WORDS.
    """
    pairs = zip(tweets, labels, strict=True)
    unique = np.array([len(words & vocabularies[label]) for words, label in pairs], np.int64)
    sizes = np.array([len(words) for words in tweets], np.int64)
    divisors = np.maximum(sizes, 1)
    # The ceiling of 10u in whole numbers, so that no tweet on a boundary is rounded across it.
    bins = -(-10 * unique // divisors)
    return np.where(sizes > 0, unique / divisors, np.nan), np.where(sizes > 0, bins, NO_WORDS)


def count_by_bin(bins: np.ndarray) -> list[int]:
    return np.bincount(bins[bins != NO_WORDS], minlength=len(BINS)).tolist()


class EvaluateSettings(Settings):
    prevalence: float = Field(gt=0, lt=1)
    reference: str | None

    def own_paths(self) -> list[Path]:
        return [project_model(self.reference)] if self.reference else []
