"""Heads, which turn a scorer's logits into probabilities, flags and a label.

The softmax head is for classes that exclude each other. The sigmoid head is for labels of which a
post may have any number, each with its own calibration and threshold.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from longtail.core.errors import LongtailError, not_allowed
from longtail.core.labels import COMBINED_CLASSES, gravest, label_key, with_no_label
from longtail.models.windows import highest_for_each_label, highest_of_each

FORMAT_VERSION = 3  # of the model folder, which says what rule the softmax head has
_NEITHER, _OFFENSIVE, _HATE = map(COMBINED_CLASSES.index, ("neither", "offensive", "hate"))


def softmax(logits: np.ndarray) -> np.ndarray:
    return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities.clip(1e-30)) - np.log((1 - probabilities).clip(1e-30))


class Calibration(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    scale: PositiveFloat
    offsets: list[float]

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        return softmax(self.scale * np.log(probabilities.clip(1e-30)) + np.array(self.offsets))


class LabelCalibration(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    scales: list[PositiveFloat]
    offsets: list[float]

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        return sigmoid(log_odds(probabilities) * self.scales + self.offsets)


class Head(BaseModel):
    """Its methods take arrays (posts, classes), of calibrated probabilities unless they say so."""

    multi_label: ClassVar[bool]

    format_version: int = FORMAT_VERSION
    head: str
    classes: list[str]
    hate_classes: list[str]
    thresholds: list[PositiveFloat]
    calibration: Calibration | LabelCalibration | None = None  # format 1 has none

    def check_classes(self) -> None:
        """Raise `ValueError` unless every list agrees with `classes`."""
        names, count = self.label_names, len(self.classes)
        if len(names) < 2 or len(set(names)) < len(names):
            raise ValueError("classes must be two or more different names")
        fitted = self.calibration.model_dump(exclude={"scale"}) if self.calibration else {}
        for name, values in {"thresholds": self.thresholds, **fitted}.items():
            if len(values) != count:
                raise ValueError(
                    f"it has {count} classes, but the length of {name} is {len(values)}"
                )
        if not self.hate_classes or not set(self.hate_classes) <= set(self.classes):
            raise ValueError("hate_classes must be one or more of the classes")

    @property
    def label_names(self) -> list[str]:
        return with_no_label(self.classes, self.multi_label)

    @property
    def hateful(self) -> np.ndarray:
        """A boolean for each class."""
        return np.isin(self.classes, self.hate_classes)

    @property
    def by_gravity(self) -> list[int]:
        return list(map(self.classes.index, dict.fromkeys([*self.hate_classes, *self.classes])))

    @property
    def flags_by_ratio(self) -> bool:
        return False

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return self.calibrate(self.activate(logits))

    def calibrate(self, probabilities: np.ndarray) -> np.ndarray:
        """From the probabilities of `activate`."""
        return self.calibration.apply(probabilities) if self.calibration else probabilities

    def flagged(self, probabilities: np.ndarray) -> np.ndarray:
        """Whether each post is given anything hateful."""
        return self.flags(probabilities) @ self.hateful

    def with_thresholds(self, given: float | Mapping[str, float]) -> Self:
        """One threshold for everything hateful, or those of some labels by name."""
        for threshold in given.values() if isinstance(given, Mapping) else [given]:
            if not 0 < threshold < 1:
                raise LongtailError(f"threshold: got {threshold}; give a number between 0 and 1")
        changes = {"thresholds": self._moved(given), "format_version": FORMAT_VERSION}
        return self.model_copy(update=changes)

    @abstractmethod
    def _moved(self, given: float | Mapping[str, float]) -> list[float]: ...

    @abstractmethod
    def activate(self, logits: np.ndarray) -> np.ndarray:
        """The weights' own probabilities, before calibration."""

    @abstractmethod
    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Each post's index in `label_names`."""

    @abstractmethod
    def flags(self, probabilities: np.ndarray) -> np.ndarray:
        """Booleans (posts, classes): what each post is given."""

    @property
    @abstractmethod
    def hate_threshold(self) -> float: ...

    @abstractmethod
    def stated_thresholds(self) -> dict[str, float]:
        """The thresholds as probabilities, under keys that end in `_threshold`."""

    @abstractmethod
    def scores_of(self, members: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """A score for being in any of the classes that `members` marks."""

    def hate_scores(self, probabilities: np.ndarray) -> np.ndarray:
        return self.scores_of(self.hateful, probabilities)

    @abstractmethod
    def hate_margins(self, probabilities: np.ndarray) -> np.ndarray:
        """How far each post is above the threshold for hate, in log odds."""

    @abstractmethod
    def label_logits(self, probabilities: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def support(self, probabilities: np.ndarray, label: int) -> np.ndarray:
        """Each post's log odds for one of `label_names`."""

    @abstractmethod
    def deciding_windows(self, logits: np.ndarray, counts: Sequence[int]) -> np.ndarray:
        """(posts, classes): the row of `logits` from which each of a long post's scores comes.

        The posts have `counts` windows, one after another. A post is flagged if any window is.
        """

    def of_windows(self, logits: np.ndarray, counts: Sequence[int]) -> np.ndarray:
        """The logits of long posts, from those of their windows."""
        return np.take_along_axis(logits, self.deciding_windows(logits, counts), axis=0)


class Softmax(Head):
    """Only the ratios of its `thresholds` count; see `decide` and `hate_threshold`."""

    multi_label = False

    head: Literal["softmax"] = "softmax"
    calibration: Calibration | None = None

    def activate(self, logits: np.ndarray) -> np.ndarray:
        return softmax(logits)

    @property
    def is_combined(self) -> bool:
        """Whether it has the three classes that earlier releases gave a combined model."""
        return (tuple(self.classes), self.hate_classes) == (COMBINED_CLASSES, ["hate"])

    @property
    def flags_by_ratio(self) -> bool:
        """Whether a hateful class must outdo every other class, as in formats 1 and 2.

        With two classes that is the same as a probability of hate above the threshold.
        """
        return self.format_version < 3 and len(self.classes) > 2

    @property
    def hate_threshold(self) -> float:
        hateful, other = self._first_thresholds()
        return hateful / (hateful + other)

    def stated_thresholds(self) -> dict[str, float]:
        """`hate_threshold` and, for a combined model, `offence_threshold`."""
        stated = {"hate_threshold": self.hate_threshold}
        if self.is_combined:
            offensive, neither = self.thresholds[_OFFENSIVE], self.thresholds[_NEITHER]
            stated["offence_threshold"] = offensive / (offensive + neither)
        return stated

    def _first_thresholds(self) -> tuple[float, float]:
        """Those of the first hateful class and of the first other one."""
        thresholds = dict(zip(self.classes, self.thresholds, strict=True))
        hateful = thresholds[self.hate_classes[0]]
        others = (value for name, value in thresholds.items() if name not in self.hate_classes)
        return hateful, next(others, hateful)

    def _moved(self, given: float | Mapping[str, float]) -> list[float]:
        """The other classes keep their thresholds relative to each other."""
        if isinstance(given, Mapping):
            raise LongtailError("threshold: this model has one threshold; give just a number")
        relative = self.thresholds / np.where(self.hateful, *self._first_thresholds())
        return (relative * np.where(self.hateful, given, 1 - given)).tolist()

    def scores_of(self, members: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return probabilities[:, members].sum(axis=1)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """It is a hateful class exactly when the probability of hate is above `hate_threshold`.
        Before format 3, it is the class with the highest ratio of probability to threshold.
        """
        if self.format_version < 3:
            return self._ratios(probabilities).argmax(axis=1)
        flagged = self.hate_scores(probabilities) > self.hate_threshold
        return np.where(flagged, *self.flagged_and_passed(probabilities))

    def flagged_and_passed(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's label if it is flagged, and its label if it is not."""
        ratios = self._ratios(probabilities)
        flagged, passed = np.where(self.hateful, ratios, -1), np.where(self.hateful, -1, ratios)
        return flagged.argmax(axis=1), passed.argmax(axis=1)

    def _ratios(self, probabilities: np.ndarray) -> np.ndarray:
        ratios = probabilities / np.array(self.thresholds)
        if self.is_combined and not self.flags_by_ratio:  # hate counts as offence too
            ratios[:, _OFFENSIVE] += probabilities[:, _HATE] / self.thresholds[_OFFENSIVE]
        return ratios

    def hate_margins(self, probabilities: np.ndarray) -> np.ndarray:
        if self.flags_by_ratio:
            logits = np.log(self._ratios(probabilities.clip(1e-30)))
            others = logits[:, ~self.hateful].max(axis=1, initial=-100)
            return logits[:, self.hateful].max(axis=1) - others
        hate, others = self.hate_scores(probabilities), probabilities[:, ~self.hateful].sum(axis=1)
        hateful, other = self._first_thresholds()
        return np.log(hate.clip(1e-30) / hateful) - np.log(others.clip(1e-30) / other)

    def label_logits(self, probabilities: np.ndarray) -> np.ndarray:
        """(rows, classes). The highest is the label, and its lead is the margin in log odds."""
        logits = np.log(self._ratios(probabilities.clip(1e-30)))
        if self.flags_by_ratio or len(self.classes) == 2:
            return logits
        # To be the label, a class must be on the right side of the threshold, and lead that side.
        sides = np.outer(self.hate_margins(probabilities), np.where(self.hateful, 1, -1))
        rivals = np.equal.outer(self.hateful, self.hateful) & ~np.eye(len(self.classes), dtype=bool)
        best_rivals = np.column_stack([logits[:, r].max(axis=1, initial=-np.inf) for r in rivals])
        return np.minimum(sides, logits - best_rivals) / 2

    def flags(self, probabilities: np.ndarray) -> np.ndarray:
        return np.eye(len(self.classes), dtype=bool)[self.decide(probabilities)]

    def support(self, probabilities: np.ndarray, label: int) -> np.ndarray:
        clipped = probabilities.clip(1e-30)
        return np.log(clipped[:, label] / np.delete(clipped, label, axis=1).sum(axis=1))

    def deciding_windows(self, logits: np.ndarray, counts: Sequence[int]) -> np.ndarray:
        probabilities = self.probabilities(logits)
        hate = self.hate_margins(probabilities)
        # In a combined model, an offensive window also outranks every harmless one.
        severity = self.decide(probabilities) * (tuple(self.classes) == COMBINED_CLASSES)
        worst = highest_of_each(list(zip(severity.tolist(), hate.tolist(), strict=True)), counts)
        return np.repeat(np.array(worst, int)[:, None], len(self.classes), axis=1)


class Sigmoid(Head):
    """Its `hate_classes` are gravest first, and graver than the other labels."""

    multi_label = True

    head: Literal["sigmoid"] = "sigmoid"
    thresholds: list[Annotated[float, Field(gt=0, lt=1)]]
    calibration: LabelCalibration | None = None

    def activate(self, logits: np.ndarray) -> np.ndarray:
        return sigmoid(logits)

    def flags(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities > self.thresholds

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return gravest(self.flags(probabilities), self.by_gravity)

    @property
    def hate_threshold(self) -> float:
        """That of the gravest label."""
        return self.thresholds[self.by_gravity[0]]

    def stated_thresholds(self) -> dict[str, float]:
        pairs = [("hate", self.hate_threshold), *zip(self.classes, self.thresholds, strict=True)]
        return {f"{name}_threshold": threshold for name, threshold in pairs}

    def _moved(self, given: float | Mapping[str, float]) -> list[float]:
        if not isinstance(given, Mapping):
            given = dict.fromkeys(self.hate_classes, given)
        thresholds = dict(zip(map(label_key, self.classes), self.thresholds, strict=True))
        for name, threshold in given.items():
            if label_key(name) not in thresholds:
                raise not_allowed("threshold", name, self.classes)
            thresholds[label_key(name)] = float(threshold)
        return list(thresholds.values())

    def scores_of(self, members: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        return probabilities[:, members].max(axis=1)

    def hate_margins(self, probabilities: np.ndarray) -> np.ndarray:
        return self.label_logits(probabilities)[:, self.hateful].max(axis=1)

    def label_logits(self, probabilities: np.ndarray) -> np.ndarray:
        """(posts, labels): how far each is above its threshold, in log odds."""
        return log_odds(probabilities) - log_odds(np.array(self.thresholds))

    def support(self, probabilities: np.ndarray, label: int) -> np.ndarray:
        if label == len(self.classes):
            return -self.label_logits(probabilities).max(axis=1)
        return log_odds(probabilities[:, label])

    def deciding_windows(self, logits: np.ndarray, counts: Sequence[int]) -> np.ndarray:
        return highest_for_each_label(logits, counts)
