"""Scoring each model's predictions on a test set."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.metrics import average_precision_score, precision_recall_curve

from longtail.analysis import calibration, metrics
from longtail.analysis.metrics import DIGITS
from longtail.analysis.uniqueness import BINS, NO_WORDS, count_by_bin
from longtail.runtime.fingerprints import fingerprint

_TAIL_BIN = BINS.index("0.2")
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

    @property
    def hateful(self) -> np.ndarray:
        return np.isin(self.true, self.hate)

    @property
    def hate_probability(self) -> np.ndarray:
        return self.probabilities[:, self.hate].sum(axis=1)

    @property
    def in_tail(self) -> np.ndarray:
        """The hateful tweets with few words of their own class."""
        return self.hateful & (self.bins != NO_WORDS) & (self.bins <= _TAIL_BIN)

    def gains_over(self, other: "Outcome") -> dict[str, dict[str, int]]:
        """For each bin that has hateful tweets: those found here alone, and by `other` alone."""
        ours, theirs = (self.hateful & (o.predicted == self.true) for o in (self, other))
        groups = (self.hateful, ours & ~theirs, theirs & ~ours)
        counts = zip(BINS, *(count_by_bin(self.bins[rows]) for rows in groups), strict=True)
        return {
            name: {"tweets": tweets, "won": won, "lost": lost, "net": won - lost}
            for name, tweets, won, lost in counts
            if tweets
        }

    def reliability_rows(self) -> Iterator[tuple[float, float, int]]:
        for said, seen, size in calibration.reliability(self.hate_probability, self.hateful):
            yield round(said, DIGITS), round(seen, DIGITS), size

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


def anonymous_columns(runs: Mapping[str, Mapping[str, Outcome]]) -> dict[str, list[int | str]]:
    """The class's index, and each model's probabilities and label; of further seeds, the label.

    `runs` is keyed by role, then by the name of each of its models.
    """
    columns: dict[str, list[int | str]] = {}
    for role, own in runs.items():
        columns["class"] = own[role].true.tolist()
        for index, values in enumerate(own[role].probabilities.T):
            columns[f"{role}_{index}"] = [f"{value:.5f}" for value in values]
    models = (item for own in runs.values() for item in own.items())
    return columns | {f"{name}_label": outcome.predicted.tolist() for name, outcome in models}
