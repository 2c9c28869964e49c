"""A model's answers beside the truth, from which every score and interval is computed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from longtail.core.errors import LongtailError
from longtail.core.labels import (
    LabelScheme,
    gravest,
    is_harmless,
    label_key,
    names_hate,
    names_offence,
    with_no_label,
)
from longtail.core.metrics import confusion, per_class
from longtail.core.splits import Splits
from longtail.evaluation.intervals import (
    Estimate,
    bootstrap,
    headline_estimates,
    resampled_label_matrices,
    roc_auc,
    share_with_interval,
    with_interval,
)
from longtail.evaluation.metrics import HEADLINES, headline
from longtail.models.heads import Head

FEWEST_POSTS = 30  # for a finding; even none of 29 posts leaves room for a rate of 10%


class Column(NamedTuple):
    """One question, on the posts whose truth is known."""

    truth: np.ndarray
    scores: np.ndarray
    flags: np.ndarray

    def counts(self) -> tuple[int, int, int, int]:
        """The right flags, the wrong flags, the posts that are missed, and those rightly passed."""
        passed, wrong, missed, right = confusion(self.truth, self.flags, 2).ravel().tolist()
        return right, wrong, missed, passed

    @property
    def too_few(self) -> bool:
        """Whether either answer has too few posts to judge a model by."""
        return bool(min(self.truth.sum(), (~self.truth).sum()) < FEWEST_POSTS)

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

    def precision_and_recall(self) -> tuple[np.ndarray, np.ndarray]:
        """At each distinct score, highest first. scikit-learn's takes a second to import."""
        _, places, posts = np.unique(-self.scores, return_inverse=True, return_counts=True)
        right = np.bincount(places, self.truth).cumsum()
        return right / posts.cumsum(), right / right[-1]

    def average_precision(self) -> float | None:
        if not self.truth.any():
            return None
        precision, recall = self.precision_and_recall()
        return float(precision @ np.diff(recall, prepend=0))


@dataclass(frozen=True)
class Predictions:
    """One model's answers to yes-or-no questions. Each array is (posts, questions).

    The first question is the one that flags are judged by, which is usually whether a post is in
    any hateful class. One question for each of the `classes` follows. Scores over classes, such as
    macro F1, give a post the first class whose answer is yes. If the classes are several labels,
    macro F1 is the mean of the labels' F1, and only `true` and `predicted` are by gravest label.
    """

    truth: np.ndarray  # 1, 0, or NaN where the post's label does not say
    scores: np.ndarray  # probabilities, or NaN if only the labels were kept
    flags: np.ndarray  # booleans
    classes: list[str]
    hate: list[int]  # indices in `classes`
    multi_label: bool = False

    @classmethod
    def of_model(
        cls, head: Head, probabilities: np.ndarray, splits: Splits, name: str, table: pa.Table
    ) -> Self:
        """Any model's answers for the rows of the source or test set `name`, in its classes."""
        if splits.is_combined:
            scheme = splits.scheme(name)
            classes, true = scheme.classes, table["label"].to_numpy()
            answers = in_classes(
                head, probabilities, classes, scheme.hate_classes, scheme.flagged_by
            )
            return cls.of_classes(classes, scheme.hate, true, *answers)
        if splits.multi_label:
            own = namesakes(head, splits.classes)
            answers = probabilities[:, own], head.flags(probabilities)[:, own]
            hate = list(map(splits.classes.index, splits.hate_classes))
            return cls.of_labels(splits.classes, hate, splits.truth(table), *answers)
        answers = in_classes(head, probabilities, splits.classes, splits.hate_classes)
        return cls.of_softmax(splits.scheme(name), table["label"].to_numpy(), *answers)

    @classmethod
    def of_labels(
        cls,
        labels: list[str],
        hate: list[int],
        truth: np.ndarray,
        scores: np.ndarray,
        flags: np.ndarray,
    ) -> Self:
        """From arrays (posts, labels). A post is known to be harmless only if it has no gap."""
        hateful = np.where((truth[:, hate] == 1).any(axis=1), 1, truth[:, hate].max(axis=1))
        scores, flags = (np.column_stack([a[:, hate].max(axis=1), a]) for a in (scores, flags))
        return cls(np.column_stack([hateful, truth]), scores, flags, labels, hate, True)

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

    @property
    def label_names(self) -> list[str]:
        return with_no_label(self.classes, self.multi_label)

    @cached_property
    def true(self) -> np.ndarray:
        return gravest(self.truth[:, 1:] == 1)

    @cached_property
    def predicted(self) -> np.ndarray:
        return gravest(self.flags[:, 1:])

    @property
    def matrix(self) -> np.ndarray:
        return confusion(self.true, self.predicted, len(self.label_names))

    def headlines(self) -> dict[str, float]:
        if self.multi_label:
            return {key: each.value for key, each in paired_estimates({"": self})[""].items()}
        return headline(self.matrix, self.hate)

    def estimates(self) -> dict[str, Estimate]:
        """The headline metrics and any AUC, with their intervals."""
        (estimates,) = paired_estimates({"model": self}).values()
        auc = self.main.auc()
        return estimates | ({"auc": auc} if auc else {})

    def always(self, label: int) -> Self:
        """The predictions of a model that gives every post the class `label`."""
        if self.multi_label:
            flags = np.tile(np.arange(len(self.classes)) == label, (len(self), 1))
            return self.of_labels(self.classes, self.hate, self.truth[:, 1:], flags * 1.0, flags)
        return self.of_classes(self.classes, self.hate, self.true, np.full_like(self.true, label))

    def majority_scores(self, majority: int) -> dict[str, float]:
        """What always answering that class scores, under keys such as `majority_macro_f1`."""
        scores = self.always(majority).headlines()
        return {f"majority_{key}": scores[key] for key in scores if HEADLINES[key].for_majority}

    def class_scores(self, count_key: str) -> dict[str, dict[str, float | None]]:
        """Each class's number of posts, under `count_key`, and its precision, recall and F1."""
        matrix = _label_matrices({"": self}, 0)[""][0] if self.multi_label else self.matrix
        columns = {count_key: matrix.sum(axis=1).astype(int), **per_class(matrix)}
        return {
            name: {key: values[index].item() for key, values in columns.items()}
            for index, name in enumerate(self.classes)
        }

    def label_scores(self) -> dict[str, dict[str, Any]]:
        """Each label's judged posts, those that have it, and such scores as can be computed."""
        scores, f1s = {}, paired_label_f1s({"": self})[""]
        for name, column in self.by_class.items():
            posts, yes, auc = len(column.truth), int(column.truth.sum()), column.auc()
            estimates = {"f1": f1s[name] if yes else None, "auc": auc}
            scores[name] = {
                **{"judged": posts, "posts": yes, "too_few": column.too_few},
                **{key: with_interval(each) for key, each in estimates.items() if each},
                **column.rates(),
            }
        return scores


def label_predictions(
    head: Head, probabilities: np.ndarray, splits: Splits, table: pa.Table
) -> Predictions | None:
    """For a combined set's rows: the model's labels to which they give both answers, if any."""
    truth, own = splits.truth(table), head.classes if head.multi_label else []
    both = (truth == 1).any(axis=0) & (truth == 0).any(axis=0)
    if not (labels := [name for name in compress(splits.classes, both) if name in own]):
        return None
    asked, columns = list(map(splits.classes.index, labels)), list(map(own.index, labels))
    answers = probabilities[:, columns], head.flags(probabilities)[:, columns]
    return Predictions.of_labels(labels, [0], truth[:, asked], *answers)


def namesakes(head: Head, labels: Sequence[str]) -> list[int]:
    """The model's column for each of a set's labels."""
    own = list(map(label_key, head.classes)) if head.multi_label else []
    if lacking := [name for name in labels if label_key(name) not in own]:
        kind = "labels" if head.multi_label else "exclusive classes"
        raise LongtailError(
            f"the model has the {kind} {', '.join(head.classes)}, and no label {lacking[0]}; "
            "rename that or leave it out with data.label_map, or name another model"
        )
    return [own.index(label_key(name)) for name in labels]


def in_classes(
    head: Head,
    probabilities: np.ndarray,
    classes: list[str],
    hate_classes: list[str],
    flagged_by: Mapping[str, list[str]] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Any model's labels and probabilities, in a set's exclusive `classes`.

    A combined set's source names the labels that each harmful class is `flagged_by`. Without those,
    the classes' own names decide.
    """
    if not head.multi_label and set(head.classes) == set(classes):
        own = np.array(list(map(head.classes.index, classes)))
        return own.argsort()[head.decide(probabilities)], probabilities[:, own]
    members = {
        name: np.any([_standing_for(head, label) for label in labels], axis=0)
        for name, labels in (flagged_by or {}).items()
    } or _members_by_name(head, classes, hate_classes)
    harmless = [name for name in classes if name not in members]
    rest = classes.index(next(filter(is_harmless, harmless), (harmless or classes)[0]))
    # The narrowest class takes its flags and its probability first.
    names = sorted(members, key=lambda name: (members[name].sum(), name not in hate_classes))
    order, flags = np.array([*map(classes.index, names), rest]), head.flags(probabilities)
    labels = order[gravest(np.column_stack([flags @ members[name] for name in names]))]
    scores = np.column_stack([head.scores_of(members[name], probabilities) for name in names])
    shares = np.diff(np.maximum.accumulate(scores, axis=1), axis=1, prepend=0, append=1)
    return labels, shares @ np.eye(len(classes))[order]


def _standing_for(head: Head, label: str) -> np.ndarray:
    """The model's classes that answer for a combined set's label, which it may not have."""
    namesake = np.equal(list(map(label_key, head.classes)), label)
    if namesake.any():
        return namesake
    if names_hate(label):
        of_hate = np.array(list(map(names_hate, head.classes)))
        return of_hate if of_hate.any() else head.hateful
    return head.hateful | list(map(names_offence, head.classes))


def _members_by_name(
    head: Head, classes: list[str], hate_classes: list[str]
) -> dict[str, np.ndarray]:
    """For each of a set's harmful classes, the model's classes that put a post in it.

    That is any hateful one. Only a set that tells hate from other offence asks for narrower flags,
    such as `identity_hate`.
    """
    harmful = [name for name in classes if name in hate_classes or names_offence(name)]
    asks_offence = any(map(names_offence, harmful))  # the detector's `offensive` is no hate
    abusive = head.hateful | [asks_offence and names_offence(name) for name in head.classes]
    members = dict.fromkeys(harmful, abusive)
    for name in harmful if len(harmful) > 1 else ():
        alike = [label_key(own) == label_key(name) for own in head.classes]
        if names_hate(name) and not any(alike):
            alike = list(map(names_hate, head.classes))
        if any(alike) and not names_offence(name):
            members[name] = np.array(alike)
    return members


def _label_matrices(models: Mapping[str, Predictions], seed: int) -> dict[str, np.ndarray]:
    flags = {name: predictions.flags[:, 1:] for name, predictions in models.items()}
    return resampled_label_matrices(next(iter(models.values())).truth[:, 1:], flags, seed)


def paired_label_f1s(
    models: Mapping[str, Predictions], seed: int = 0
) -> dict[str, dict[str, Estimate]]:
    """Each model's F1 for each label, on the same resamples as in `paired_estimates`."""
    return {
        name: {
            label: Estimate(float(f1s[0]), f1s[1:])
            for label, f1s in zip(models[name].classes, per_class(stack)["f1"].T, strict=False)
        }
        for name, stack in _label_matrices(models, seed).items()
    }


def paired_estimates(
    models: Mapping[str, Predictions], seed: int = 0, *, same_classes: bool = False
) -> dict[str, dict[str, Estimate]]:
    """The `bootstrap` of several models' predictions for the same posts."""
    first = next(iter(models.values()))
    if first.multi_label:  # a label that no post has is in no mean
        present = np.flatnonzero((first.truth[:, 1:] == 1).any(axis=0)).tolist()
        stacks = _label_matrices(models, seed).items()
        return {name: headline_estimates(stack, first.hate, present) for name, stack in stacks}
    labels = {name: predictions.predicted for name, predictions in models.items()}
    size = len(first.classes)
    return bootstrap(first.true, labels, size, first.hate, seed, same_classes=same_classes)


Seeds = Sequence[Predictions]  # one model's predictions on a test set, from each of its seeds
