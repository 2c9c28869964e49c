"""Scoring each model's predictions on a test set."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve

from longtail.analysis import calibration, metrics
from longtail.analysis.auc import roc_auc
from longtail.analysis.bootstrap import RESAMPLES, Estimate, bootstrap, with_interval
from longtail.analysis.headlines import headline, majority_scores
from longtail.analysis.metrics import rounded
from longtail.analysis.uniqueness import BINS, NO_WORDS, count_by_bin
from longtail.analysis.verdicts import PAIRS, differences, verdict

_TAIL_BIN = BINS.index("0.2")
_RECALLS = np.linspace(0.02, 1, 50)
_MISTAKES_PER_CLASS = 8


@dataclass(frozen=True)
class Outcome:
    """One model's answers on one test set."""

    classes: list[str]
    hate: list[int]
    true: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    bins: np.ndarray  # each tweet's uniqueness bin
    majority: int  # the commonest class in training; in a combined set, in this test set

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
        for mean, share, size in calibration.reliability(self.hate_probability, self.hateful):
            yield rounded(mean), rounded(share), size

    def unrounded_scores(self) -> dict[str, float]:
        """The headline metrics, and what always answering the commonest class scores."""
        majority = majority_scores(self.true, self.majority, len(self.classes), self.hate)
        return headline(self.matrix, self.hate) | majority

    def scores(self) -> dict[str, float]:
        return rounded(self.unrounded_scores())

    def class_details(self) -> dict[str, Any]:
        matrix = self.matrix
        scores = metrics.per_class(matrix)
        return {
            name: {
                "tweets": int(matrix[index].sum()),
                **{key: float(values[index]) for key, values in scores.items()},
                "average_precision": self._average_precision(index),
            }
            for index, name in enumerate(self.classes)
        }

    def _average_precision(self, index: int) -> float | None:
        members = self.true == index
        if not members.any():
            return None
        return float(average_precision_score(members, self.probabilities[:, index]))

    def confusion_rows(self) -> Iterator[tuple[str, str, int, float]]:
        """Actual class, predicted class, tweets, and their share of the actual class."""
        for actual, counts in zip(self.classes, self.matrix.tolist(), strict=True):
            for predicted, count in zip(self.classes, counts, strict=True):
                yield actual, predicted, count, rounded(count / max(1, sum(counts)))

    def precision_recall_rows(self) -> Iterator[tuple[str, float, float]]:
        """Each hateful class's precision at the highest threshold that reaches each recall."""
        for index in self.hate:
            if (members := self.true == index).any():
                precision, recall, _ = precision_recall_curve(members, self.probabilities[:, index])
                for level in _RECALLS.round(2).tolist():
                    reached = float(precision[recall >= level][-1])
                    yield self.classes[index], level, rounded(reached)

    def uniqueness_rows(self) -> Iterator[tuple[str, str, int, int, float]]:
        """Class, bin, tweets, those found, and recall, for each bin that holds any."""
        for index, name in enumerate(self.classes):
            members = self.true == index
            totals = count_by_bin(self.bins[members])
            found = count_by_bin(self.bins[members & (self.predicted == index)])
            for label, total, hits in zip(BINS, totals, found, strict=True):
                if total:
                    yield name, label, total, hits, rounded(hits / total)


def estimates(outcome: Outcome, prevalence: float) -> dict[str, Estimate]:
    """The headline metrics, recall in the tail, precision at `prevalence` and AUC."""
    size, tail = len(outcome.classes), outcome.in_tail
    found = bootstrap(outcome.true, {"": outcome.predicted}, size, outcome.hate)[""]
    # Jeffreys's posterior, since resampling would never find a mistake in a set with none.
    random = np.random.default_rng(0)

    def share(hits: np.ndarray) -> np.ndarray:
        return random.beta(hits.sum() + 0.5, (~hits).sum() + 0.5, RESAMPLES)

    if tail.any():
        hits = outcome.true[tail] == outcome.predicted[tail]
        found["tail_recall"] = Estimate(float(hits.mean()), share(hits))
    hateful, flagged = outcome.hateful, np.isin(outcome.predicted, outcome.hate)
    if hateful.any() and not hateful.all():
        flags = flagged[hateful], flagged[~hateful]
        value = calibration.precision_at(prevalence, *(group.mean() for group in flags))
        drawn = calibration.precision_at(prevalence, *map(share, flags))
        found["precision_at_prevalence"] = Estimate(float(value), drawn)
    if auc := roc_auc(hateful, outcome.hate_probability):
        found["auc"] = auc
    return found


def paired_tests(runs: Mapping[str, Sequence[Outcome]], steady: Collection[str]) -> dict[str, Any]:
    """The verdict on each of `PAIRS`. `runs` holds each role's outcomes, one for each seed."""
    first = runs["teacher"][0]
    labels = {role: [run.predicted for run in own] for role, own in runs.items()}
    pairs = [(old, new) for new, old in PAIRS if new in runs and old in runs]
    found = differences(first.true, labels, pairs, len(first.classes), first.hate, steady)
    return {
        f"{new} against {old}": {
            score: with_interval(change) | {"verdict": verdict(change)}
            for score, (_, _, change) in scores.items()
        }
        for (old, new), scores in zip(pairs, found, strict=True)
    }


def surest_mistakes(outcome: Outcome, texts: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Each class's most confident mistakes. They hold tweets, so they must stay out of Git."""
    confidence = outcome.probabilities[np.arange(len(texts)), outcome.predicted]
    for index, name in enumerate(outcome.classes):
        wrong = np.flatnonzero((outcome.true == index) & (outcome.predicted != index))
        for row in wrong[np.argsort(-confidence[wrong], kind="stable")][:_MISTAKES_PER_CLASS]:
            yield {
                "class": name,
                "predicted": outcome.classes[outcome.predicted[row]],
                "probability": float(confidence[row]),
                "text": texts[row],
            }
