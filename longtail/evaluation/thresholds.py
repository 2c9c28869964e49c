"""Choosing the threshold for hate, for a metric, a precision, a recall or a flag rate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import ndimage, special

from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.core.labels import COMBINED_CLASSES, LabelScheme
from longtail.core.metrics import mean_f1
from longtail.core.splits import Splits
from longtail.evaluation.calibration import precision_at
from longtail.evaluation.fitness import FEWEST_FLAGS
from longtail.evaluation.metrics import HEADLINES
from longtail.models.folder import Description

# Finding the threshold that meets an aim.
#
# A threshold is held as log odds. A post is flagged when its margin is above them, where the margin
# is the log odds of the sum of the classes that count as a flag.

# The thresholds that are tried on validation: probabilities from 0.01% to 99.99%.
CANDIDATES = np.linspace(-9.2, 9.2, 921)
_SMOOTHING = 10  # candidates, or 0.2 in log odds


@dataclass(frozen=True)
class FlagRate:
    share: float
    traffic: np.ndarray  # the calibrated probabilities of unlabelled posts


@dataclass(frozen=True)
class PrecisionAtPrevalence:
    precision: float
    prevalence: float


# A string names a headline metric or is `even`, and a number is a precision on validation.
Aim = str | float | FlagRate | PrecisionAtPrevalence


def flag_counts(margins: np.ndarray) -> np.ndarray:
    """How many of the posts each candidate flags."""
    return len(margins) - np.searchsorted(np.sort(margins), CANDIDATES, side="right")


def confusions(
    margins: np.ndarray, true: np.ndarray, flagged: np.ndarray, passed: np.ndarray, size: int
) -> np.ndarray:
    """Each candidate's confusion matrix. A post's label is in `flagged` or else in `passed`."""
    matrices = np.zeros((len(CANDIDATES), size, size), np.int64)
    for actual, high, low in np.unique(np.column_stack([true, flagged, passed]), axis=0):
        own = margins[(true == actual) & (flagged == high) & (passed == low)]
        counts = flag_counts(own)
        matrices[:, actual, high] += counts
        matrices[:, actual, low] += len(own) - counts
    return matrices


def for_score(scores: np.ndarray) -> float:
    """The candidate with the best of `scores`. Among equals, it is the nearest to even odds."""
    # F1 jumps with each tweet that changes class, so its exact maximum is mostly luck.
    smoothed = ndimage.gaussian_filter1d(scores, _SMOOTHING, mode="nearest").round(9)
    return float(min(CANDIDATES[smoothed == smoothed.max()], key=abs))


def for_precision(margins: np.ndarray, right: np.ndarray, wanted: float) -> tuple[float, str]:
    """The lowest candidate with that precision, and any warning. `right` marks correct flags."""
    precision = flag_counts(margins[right]) / flag_counts(margins).clip(1)
    index, warning = _first_to_reach(precision, wanted, "on validation")
    if not warning and (flagged := flag_counts(margins)[index]) < FEWEST_FLAGS:
        warning = (
            f"the threshold rests on {flagged} flagged validation posts, so its precision is "
            "uncertain and it may find little; label more posts, or ask for a lower precision"
        )
    return float(CANDIDATES[index]), warning


def for_precision_at_prevalence(
    margins: np.ndarray, hateful: np.ndarray, aim: PrecisionAtPrevalence
) -> tuple[float, str]:
    """The lowest candidate whose error rates give that precision, and any warning."""
    recall = flag_counts(margins[hateful]) / max(1, hateful.sum())
    mistakes = flag_counts(margins[~hateful])
    # A threshold just above the (k + 1)th of n harmless posts flags (k + 1) / (n + 1) of fresh
    # ones. Taking k / n would call any threshold perfect that happens to flag no harmless post.
    false_alarms = (mistakes + 1) / ((~hateful).sum() + 1)
    precision = precision_at(aim.prevalence, recall, false_alarms)
    where = f"at a prevalence of {aim.prevalence:g}"
    index, warning = _first_to_reach(precision, aim.precision, where)
    if not warning and mistakes[index] < FEWEST_FLAGS:
        warning = (
            f"the threshold rests on {mistakes[index]} wrong flags among {(~hateful).sum():,} "
            "harmless validation posts, so its precision is uncertain; raise split.validation, or "
            "set train.threshold to flag_rate"
        )
    return float(CANDIDATES[index]), warning


def for_flag_rate(margins: np.ndarray, share: float) -> tuple[float, str]:
    """The threshold that flags the most posts within that `share`, and any warning."""
    most = int(round(share * len(margins), 6))
    if most >= len(margins):
        return float(margins.min() - 1), ""
    highest_passed = np.sort(margins)[-most - 1]
    # Halfway to the next post, so that rounding on another machine flags no more.
    threshold = (highest_passed + margins[margins > highest_passed].min(initial=np.inf)) / 2
    warning = (
        f"the threshold rests on {most} flagged posts of {len(margins):,}, so its flag rate is "
        "uncertain; use a larger pool, or raise train.flag_rate"
    )
    return float(min(threshold, highest_passed + 0.01)), warning if most < FEWEST_FLAGS else ""


def _first_to_reach(precision: np.ndarray, wanted: float, where: str) -> tuple[int, str]:
    best = precision.max()
    index = int(np.argmax(precision >= min(wanted, best)))
    missed = f"no threshold reaches a precision of {wanted:g} {where}; keeping the best, {best:.3f}"
    return index, missed if best < wanted else ""


_NEITHER, _OFFENSIVE, _HATE = map(COMBINED_CLASSES.index, ("neither", "offensive", "hate"))
_MOST_ROUNDS = 20


class _Source(NamedTuple):
    scheme: LabelScheme
    rows: np.ndarray  # indices in the validation split
    labels: np.ndarray  # indices in the scheme's classes


@dataclass(frozen=True)
class _Validation:
    probabilities: np.ndarray
    allowed: np.ndarray
    sources: list[_Source]


def choose_thresholds(
    probabilities: np.ndarray, labels: np.ndarray, hate: Sequence[int], aim: Aim
) -> list[float]:
    """One threshold for all hateful classes, which meets `aim`."""
    size = probabilities.shape[1]
    hateful = np.isin(np.arange(size), hate)
    if aim == "even" or hateful.all():
        return [1 / size] * size
    scheme = LabelScheme.same_as_model([*map(str, range(size))], [*map(str, hate)])
    source = _Source(scheme, np.arange(len(labels)), labels)
    validation = _Validation(probabilities, np.eye(size, dtype=bool)[labels], [source])
    model = Description.uncalibrated("", {}, scheme.classes, scheme.hate_classes)
    log_odds, warning = _for_hate(validation, model, aim)
    return _thresholds(log_odds * hateful, warning)


def choose_combined_thresholds(probabilities: np.ndarray, splits: Splits, aim: Aim) -> list[float]:
    """A threshold for hate, which meets `aim`, and one for offence or hate.

    Each moves the other's best value, so they are chosen in turn until they repeat. The one for
    hate comes last, so that it is sure to meet its aim.
    """
    if aim == "even":
        return [1 / len(splits.classes)] * len(splits.classes)
    model = Description.uncalibrated("", {}, splits.classes, splits.hate_classes)
    validation = _Validation(probabilities, splits.allowed(splits.validation), [*_sources(splits)])
    log_odds, tried = np.zeros(len(splits.classes)), set()
    for _ in range(_MOST_ROUNDS):
        flagged = model.hate_margins(probabilities) > log_odds[_HATE]
        log_odds[_OFFENSIVE] = _for_offence(validation, flagged)
        model.thresholds[_OFFENSIVE] = np.exp(log_odds[_OFFENSIVE])
        log_odds[_HATE], warning = _for_hate(validation, model, aim)
        if tuple(log_odds) in tried:
            break
        tried.add(tuple(log_odds))
    return _thresholds(log_odds, warning)


def _sources(splits: Splits) -> Iterator[_Source]:
    names, labels = splits.sources(splits.validation), splits.validation["label"].to_numpy()
    for name in dict.fromkeys(names):
        rows = np.flatnonzero(names == name)
        yield _Source(splits.scheme(name), rows, labels[rows])


def _thresholds(log_odds: np.ndarray, warning: str) -> list[float]:
    if warning:
        log.warning("warning: %s", warning)
    return special.softmax(log_odds).tolist()


def _for_hate(validation: _Validation, model: Description, aim: Aim) -> tuple[float, str]:
    """The log odds of the threshold for hate, and any warning. That of `model` is even."""
    if isinstance(aim, FlagRate):
        return for_flag_rate(model.hate_margins(aim.traffic), aim.share)
    found, allowed, hateful = validation.probabilities, validation.allowed, model.hateful
    margins, (flagged, passed) = model.hate_margins(found), model.flagged_and_passed(found)
    if isinstance(aim, str):
        scores = []
        for scheme, rows, labels in validation.sources:
            high, low = (scheme.labels(each[rows], found[rows]) for each in (flagged, passed))
            matrices = confusions(margins[rows], labels, high, low, len(scheme.classes))
            scores.append(HEADLINES[aim].score(matrices, scheme.hate, None))
        return for_score(np.mean(scores, axis=0)), ""
    may_be_hate = allowed[:, hateful].sum(axis=1) > 0
    decided = may_be_hate != allowed[:, ~hateful].any(axis=1)
    if isinstance(aim, PrecisionAtPrevalence):
        return for_precision_at_prevalence(margins[decided], may_be_hate[decided], aim)
    right = allowed[np.arange(len(allowed)), flagged]
    return for_precision(margins[decided], right[decided], aim)


def _for_offence(validation: _Validation, as_hate: np.ndarray) -> float:
    """The log odds that best tell `neither` from the rest, given the posts flagged `as_hate`.

    Only sources whose every label says which it is can judge that. Without any, the odds are even.
    """
    logits = np.log(validation.probabilities.clip(1e-30))
    odds = np.logaddexp(logits[:, _OFFENSIVE], logits[:, _HATE]) - logits[:, _NEITHER]
    margins = np.where(as_hate, np.inf, odds)
    scores = []
    for scheme, rows, labels in validation.sources:
        allows = np.array(scheme.allows)
        abusive = allows[:, _OFFENSIVE] | allows[:, _HATE]
        true = abusive[labels].astype(int)
        if (abusive != allows[:, _NEITHER]).all() and 0 < true.sum() < len(true):
            flagged, passed = np.ones_like(true), np.zeros_like(true)
            scores.append(mean_f1(confusions(margins[rows], true, flagged, passed, 2), None))
    return for_score(np.mean(scores, axis=0)) if scores else 0.0


ThresholdTarget = Literal["recall", "precision", "flag_rate"]
USUAL = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)


@dataclass(frozen=True)
class ThresholdTable:
    scores: np.ndarray  # a post is flagged if its score is above the threshold
    hateful: np.ndarray
    prevalence: float | None  # None is that of the posts themselves

    def __post_init__(self) -> None:
        if self.prevalence is None:
            return
        if not 0 < self.prevalence < 1:
            raise LongtailError(f"prevalence: got {self.prevalence}; give a share such as 0.01")
        if self.hateful.all() or not self.hateful.any():
            raise LongtailError("a stated prevalence needs both hateful and other posts; omit it")

    @property
    def hate_share(self) -> float:
        """The share of hateful posts that the table's rates assume."""
        return float(self.hateful.mean()) if self.prevalence is None else self.prevalence

    def _columns(self, thresholds: np.ndarray) -> dict[str, np.ndarray]:
        """A rate that has no posts to count is NaN."""
        groups = np.sort(self.scores[self.hateful]), np.sort(self.scores[~self.hateful])
        right, wrong = (len(own) - own.searchsorted(thresholds, "right") for own in groups)
        share = self.hate_share
        hits = share * right / max(1, len(groups[0]))
        flag_rate = hits + (1 - share) * wrong / max(1, len(groups[1]))
        with np.errstate(invalid="ignore"):
            rates = {"precision": hits / flag_rate, "recall": right / np.float64(len(groups[0]))}
        return rates | {"flag_rate": flag_rate, "flagged": right + wrong}

    def rows(self, thresholds: Sequence[float]) -> list[dict[str, float | None]]:
        columns = self._columns(np.array(thresholds))
        columns["flagged_per_thousand"] = 1000 * columns.pop("flag_rate")
        return [
            {"threshold": threshold}
            | {key: None if np.isnan(own[row]) else own[row].item() for key, own in columns.items()}
            for row, threshold in enumerate(thresholds)
        ]

    def choose(self, aim: ThresholdTarget, wanted: float) -> tuple[float, list[str]]:
        """The highest threshold with that recall, or the lowest with that precision or flag rate.

        Also gives any warnings.
        """
        name = aim.replace("_", " ")
        if not 0 < wanted <= 1:
            raise LongtailError(f"{name}: got {wanted}; give a share such as 0.05 or 0.9")
        if aim != "flag_rate" and not self.hateful.any():
            raise LongtailError(
                f"a {name} needs hateful posts, and these have none; ask for a flag rate"
            )
        # Halfway between posts, so that rounding on another machine changes no label.
        edges = np.unique(np.r_[0, self.scores, 1])
        candidates = ((edges[1:] + edges[:-1]) / 2).clip(1e-12, 1 - 1e-12)
        columns = self._columns(candidates)
        found = columns[aim].round(12)
        meeting = np.flatnonzero(found <= wanted if aim == "flag_rate" else found >= wanted)
        if not meeting.size:
            best = found.min() if aim == "flag_rate" else np.nan_to_num(found).max()
            raise LongtailError(
                f"no threshold reaches a {name} of {wanted:g} on these posts, where the best is "
                f"{best:.3f}; ask for {'more' if aim == 'flag_rate' else 'less'}"
            )
        index = meeting[-1] if aim == "recall" else meeting[0]
        warnings = ["The threshold was chosen on these posts, so expect it to do worse on others."]
        if (flagged := columns["flagged"][index]) < FEWEST_FLAGS:
            warnings.append(f"It rests on {flagged} flagged posts, which are too few to trust.")
        return float(candidates[index]), warnings


def only_aim(
    threshold: float | None, recall: float | None, precision: float | None, flag_rate: float | None
) -> tuple[ThresholdTarget, float] | None:
    aims: dict[ThresholdTarget, float | None] = {
        "recall": recall,
        "precision": precision,
        "flag_rate": flag_rate,
    }
    given = [(aim, wanted) for aim, wanted in aims.items() if wanted is not None]
    if len(given) + (threshold is not None) > 1:
        raise LongtailError("give only one of a threshold, a recall, a precision and a flag rate")
    return next(iter(given), None)
