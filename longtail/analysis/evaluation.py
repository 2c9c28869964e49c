"""Scoring each model's predictions on a test set."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.metrics import average_precision_score, precision_recall_curve

from longtail.analysis import metrics
from longtail.analysis.uniqueness import BINS, count_by_bin
from longtail.runtime.fingerprints import fingerprint

DIGITS = 4
_RECALLS = np.linspace(0.02, 1, 50)


@dataclass(frozen=True)
class Outcome:
    """One model's answers on one test set."""

    classes: list[str]
    hate: list[int]
    true: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    bins: np.ndarray  # each tweet's uniqueness bin
    majority: int  # the commonest class in training

    @property
    def matrix(self) -> np.ndarray:
        return metrics.confusion(self.true, self.predicted, len(self.classes))

    def scores(self) -> dict[str, float]:
        constant = np.full_like(self.true, self.majority)
        control = metrics.headline(
            metrics.confusion(self.true, constant, len(self.classes)), self.hate
        )
        scores = metrics.headline(self.matrix, self.hate)
        scores |= {f"majority_{name}": control[name] for name in ("macro_f1", "micro_f1")}
        return {name: round(value, DIGITS) for name, value in scores.items()}

    def class_details(self) -> dict[str, Any]:
        matrix = self.matrix
        scores = metrics.per_class(matrix)
        return {
            name: {
                "tweets": int(matrix[index].sum()),
                **{key: round(float(values[index]), DIGITS) for key, values in scores.items()},
                "average_precision": self._average_precision(index),
            }
            for index, name in enumerate(self.classes)
        }

    def _average_precision(self, index: int) -> float | None:
        members = self.true == index
        if not members.any():
            return None
        return round(float(average_precision_score(members, self.probabilities[:, index])), DIGITS)

    def confusion_rows(self) -> Iterator[tuple[str, str, int, float]]:
        """Actual class, predicted class, tweets, and their share of the actual class."""
        for actual, counts in zip(self.classes, self.matrix.tolist(), strict=True):
            for predicted, count in zip(self.classes, counts, strict=True):
                yield actual, predicted, count, round(count / max(1, sum(counts)), DIGITS)

    def precision_recall_rows(self) -> Iterator[tuple[str, float, float]]:
        """Each hateful class's precision at the highest threshold that reaches each recall."""
        for index in self.hate:
            if (members := self.true == index).any():
                precision, recall, _ = precision_recall_curve(members, self.probabilities[:, index])
                for level in _RECALLS.round(2).tolist():
                    reached = float(precision[recall >= level][-1])
                    yield self.classes[index], level, round(reached, DIGITS)

    def uniqueness_rows(self) -> Iterator[tuple[str, str, int, int, float]]:
        """Class, bin, tweets, those found, and recall, for each bin that holds any."""
        for index, name in enumerate(self.classes):
            members = self.true == index
            totals = count_by_bin(self.bins[members])
            found = count_by_bin(self.bins[members & (self.predicted == index)])
            for label, total, hits in zip(BINS, totals, found, strict=True):
                if total:
                    yield name, label, total, hits, round(hits / total, DIGITS)


def anonymous_order(test: pa.Table) -> tuple[list[int], str]:
    """The rows ordered by a hash of their text, and a fingerprint of the texts and labels."""
    keys = [
        (hashlib.sha256(text.encode()).hexdigest(), label)
        for text, label in zip(test["text"].to_pylist(), test["label"].to_pylist(), strict=True)
    ]
    return sorted(range(len(keys)), key=keys.__getitem__), fingerprint(sorted(keys))


def anonymous_rows(outcomes: Mapping[str, Outcome], order: list[int]) -> Iterator[list[int | str]]:
    """For each test tweet, its class's index and then each model's probabilities."""
    true = next(iter(outcomes.values())).true
    probabilities = np.hstack([outcome.probabilities for outcome in outcomes.values()])
    for row in order:
        yield [int(true[row]), *(f"{value:.5f}" for value in probabilities[row])]
