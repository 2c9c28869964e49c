"""A model's answers beside the truth, from which every score and interval is computed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from longtail.core.labels import LabelScheme
from longtail.core.metrics import confusion, per_class
from longtail.evaluation.intervals import Estimate, bootstrap, roc_auc, share_with_interval
from longtail.evaluation.metrics import HEADLINES, headline


class Column(NamedTuple):
    """One question, on the posts whose truth is known."""

    truth: np.ndarray
    scores: np.ndarray
    flags: np.ndarray

    def counts(self) -> tuple[int, int, int, int]:
        """The right flags, the wrong flags, the posts that are missed, and those rightly passed."""
        passed, wrong, missed, right = confusion(self.truth, self.flags, 2).ravel().tolist()
        return right, wrong, missed, passed

    def rates(self) -> dict[str, dict[str, float]]:
        """Each rate that has any posts to count, with Wilson's interval."""
        right, wrong, missed, passed = self.counts()
        counts = {
            "precision": (right, right + wrong),
            "recall": (right, right + missed),
            "false_positive_rate": (wrong, wrong + passed),
            "flag_rate": (right + wrong, len(self.truth)),
        }
        return {name: share_with_interval(*pair) for name, pair in counts.items() if pair[1]}

    def auc(self) -> Estimate | None:
        return roc_auc(self.truth, self.scores)

    def average_precision(self) -> float | None:
        from sklearn.metrics import average_precision_score  # slow, and comparing needs none

        return float(average_precision_score(self.truth, self.scores)) if self.truth.any() else None


@dataclass(frozen=True)
class Predictions:
    """One model's answers to yes-or-no questions. Each array is (posts, questions).

    The first question is the one that flags are judged by, which is usually whether a post is in
    any hateful class. One question for each of the `classes` follows. Scores over classes, such as
    macro F1, give a post the first class whose answer is yes.
    """

    truth: np.ndarray  # 1, 0, or NaN where the post's label does not say
    scores: np.ndarray  # probabilities, or NaN if only the labels were kept
    flags: np.ndarray  # booleans
    classes: list[str]
    hate: list[int]  # indices in `classes`

    @classmethod
    def of_classes(
        cls,
        classes: list[str],
        hate: list[int],
        true: np.ndarray,
        predicted: np.ndarray,
        probabilities: np.ndarray | None = None,
    ) -> Self:
        """From the indices of classes that exclude each other."""
        if probabilities is None:
            probabilities = np.full((len(true), len(classes)), np.nan)
        members = np.eye(len(classes), dtype=bool)
        answers = np.column_stack([members[:, hate].any(axis=1), members])
        scores = np.column_stack([probabilities[:, hate].sum(axis=1), probabilities])
        return cls(answers[true].astype(float), scores, answers[predicted], classes, hate)

    @classmethod
    def of_flags(cls, hateful: np.ndarray, flagged: np.ndarray) -> Self:
        return cls.of_classes(["other", "hateful"], [1], hateful.astype(int), flagged.astype(int))

    @classmethod
    def of_confusion(cls, classes: list[str], hate: list[int], matrix: list[list[int]]) -> Self:
        cells = np.repeat(np.arange(len(classes) ** 2), np.ravel(matrix))
        return cls.of_classes(classes, hate, *np.divmod(cells, len(classes)))

    @classmethod
    def of_softmax(
        cls, scheme: LabelScheme, true: np.ndarray, labels: np.ndarray, probabilities: np.ndarray
    ) -> Self:
        """A softmax model's `labels` and `probabilities`, in the classes of a set's `scheme`."""
        answers = scheme.labels(labels, probabilities), scheme.probabilities(probabilities)
        return cls.of_classes(scheme.classes, scheme.hate, true, *answers)

    @classmethod
    def of_sum(
        cls, members: np.ndarray, allowed: np.ndarray, labels: np.ndarray, probabilities: np.ndarray
    ) -> Self:
        """One question for a softmax model: whether a post is in a class that `members` marks.

        `allowed` marks the classes that each post's label allows. If they lie on both sides, the
        truth is unknown.
        """
        inside, outside = allowed @ members, allowed @ ~members
        truth = np.where(inside != outside, inside, np.nan)
        scores = probabilities[:, members].sum(axis=1)
        return cls(truth[:, None], scores[:, None], members[labels, None], [], [])

    def __len__(self) -> int:
        return len(self.truth)

    def _column(self, index: int) -> Column:
        known = ~np.isnan(self.truth[:, index])
        return Column(
            self.truth[known, index] == 1, self.scores[known, index], self.flags[known, index]
        )

    @cached_property
    def main(self) -> Column:
        """The first question."""
        return self._column(0)

    @cached_property
    def by_class(self) -> dict[str, Column]:
        return {name: self._column(index) for index, name in enumerate(self.classes, start=1)}

    @cached_property
    def true(self) -> np.ndarray:
        return (self.truth[:, 1:] == 1).argmax(axis=1)

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.flags[:, 1:].argmax(axis=1)

    @property
    def matrix(self) -> np.ndarray:
        return confusion(self.true, self.predicted, len(self.classes))

    def headlines(self) -> dict[str, float]:
        return headline(self.matrix, self.hate)

    def estimates(self) -> dict[str, Estimate]:
        """The headline metrics and any AUC, with their intervals."""
        (estimates,) = paired_estimates({"model": self}).values()
        auc = self.main.auc()
        return estimates | ({"auc": auc} if auc else {})

    def always(self, label: int) -> Self:
        """The predictions of a model that gives every post the class `label`."""
        return self.of_classes(self.classes, self.hate, self.true, np.full_like(self.true, label))

    def majority_scores(self, majority: int) -> dict[str, float]:
        """What always answering that class scores, under keys such as `majority_macro_f1`."""
        scores = self.always(majority).headlines()
        return {f"majority_{key}": scores[key] for key in scores if HEADLINES[key].for_majority}

    def class_scores(self, count_key: str) -> dict[str, dict[str, float | None]]:
        """Each class's number of posts, under `count_key`, and its precision, recall and F1."""
        columns = {count_key: self.matrix.sum(axis=1), **per_class(self.matrix)}
        return {
            name: {key: values[index].item() for key, values in columns.items()}
            for index, name in enumerate(self.classes)
        }


def paired_estimates(
    models: Mapping[str, Predictions], seed: int = 0, *, same_classes: bool = False
) -> dict[str, dict[str, Estimate]]:
    """The `bootstrap` of several models' predictions for the same posts."""
    first = next(iter(models.values()))
    labels = {name: predictions.predicted for name, predictions in models.items()}
    size = len(first.classes)
    return bootstrap(first.true, labels, size, first.hate, seed, same_classes=same_classes)


Seeds = Sequence[Predictions]  # one model's predictions on a test set, from each of its seeds
