"""Choosing thresholds, for packaging and for `longtail evaluate`.

A post is flagged when its score is above the threshold. `ThresholdCurve` finds the threshold for a
recall, a precision or a flag rate, and `_for_metric` the one with the best F1.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import ndimage, special

from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.core.splits import Splits
from longtail.evaluation.fitness import FEWEST_FLAGS
from longtail.evaluation.metrics import HEADLINES
from longtail.evaluation.predictions import Predictions
from longtail.models.heads import Softmax, log_odds

# The log odds that are tried for an F1: probabilities from 0.01% to 99.99%.
CANDIDATES = np.linspace(-9.2, 9.2, 921)
_SMOOTHING = 10  # candidates, or 0.2 in log odds
_LEAST_LIFT = 2  # of a label's recall over its rate of false alarms

# A source's scores, its predictions if every post is flagged, and those if none is.
_Source = tuple[np.ndarray, Predictions, Predictions]


class ThresholdTarget(NamedTuple):
    rate: Literal["recall", "precision", "flag_rate"]
    value: float
    prevalence: float | None = None  # the share of hateful posts, if not that of validation

    @property
    def name(self) -> str:
        return self.rate.replace("_", " ")


def only_target(
    threshold: float | None, recall: float | None, precision: float | None, flag_rate: float | None
) -> ThresholdTarget | None:
    if sum(value is not None for value in (threshold, recall, precision, flag_rate)) > 1:
        raise LongtailError("give only one of a threshold, a recall, a precision and a flag rate")
    if recall is not None:
        return ThresholdTarget("recall", recall)
    if precision is not None:
        return ThresholdTarget("precision", precision)
    return None if flag_rate is None else ThresholdTarget("flag_rate", flag_rate)


def _flag_counts(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return len(scores) - np.sort(scores).searchsorted(thresholds, "right")


@dataclass(frozen=True)
class ThresholdCurve:
    """What each threshold does to some posts."""

    hateful: np.ndarray
    scores: np.ndarray
    prevalence: float | None = None  # None is that of the posts themselves
    # A threshold just above the (k + 1)th of n harmless posts flags (k + 1) / (n + 1) of fresh
    # ones. Taking k / n calls any threshold perfect that happens to flag no harmless post.
    for_fresh_posts: bool = False

    def __post_init__(self) -> None:
        if self.prevalence is None:
            return
        if not 0 < self.prevalence < 1:
            raise LongtailError(f"prevalence: got {self.prevalence}; give a share such as 0.01")
        if not self.for_fresh_posts and (self.hateful.all() or not self.hateful.any()):
            raise LongtailError("a stated prevalence needs both hateful and other posts; omit it")

    @property
    def hate_share(self) -> float:
        """The share of hateful posts that the rates assume."""
        if self.prevalence is None:
            return float(self.hateful.sum() / max(1, len(self.hateful)))
        return self.prevalence

    def _rates(self, thresholds: np.ndarray) -> dict[str, np.ndarray]:
        """A rate that has no posts to count is NaN."""
        hateful, others = self.scores[self.hateful], self.scores[~self.hateful]
        right, wrong = _flag_counts(hateful, thresholds), _flag_counts(others, thresholds)
        share, unseen = self.hate_share, int(self.for_fresh_posts)
        hits = share * right / max(1, len(hateful))
        flag_rate = hits + (1 - share) * (wrong + unseen) / max(1, len(others) + unseen)
        with np.errstate(invalid="ignore"):
            rates = {"precision": hits / flag_rate, "recall": right / np.float64(len(hateful))}
        return rates | {"flag_rate": flag_rate, "flagged": right + wrong}

    def rows(self, thresholds: Sequence[float]) -> list[dict[str, float | None]]:
        rates = self._rates(np.array(thresholds))
        rates["flagged_per_thousand"] = 1000 * rates.pop("flag_rate")
        return [
            {"threshold": threshold}
            | {key: None if np.isnan(rates[key][row]) else rates[key][row].item() for key in rates}
            for row, threshold in enumerate(thresholds)
        ]

    def search(self, target: ThresholdTarget) -> tuple[float, float | None]:
        """The highest threshold with that recall, or the lowest with that precision or flag rate.

        If none has, it is the one that comes closest, and its rate follows.
        """
        # Halfway between posts, so that rounding on another machine changes no label.
        edges = np.unique(np.r_[0, self.scores, 1])
        candidates = ((edges[1:] + edges[:-1]) / 2).clip(1e-12, 1 - 1e-12)
        rates = np.nan_to_num(self._rates(candidates)[target.rate]).round(12)
        excess = rates - target.value
        shortfalls = (excess if target.rate == "flag_rate" else -excess).clip(0)
        index = np.flatnonzero(shortfalls == shortfalls.min())[-1 if target.rate == "recall" else 0]
        return float(candidates[index]), float(rates[index]) if shortfalls[index] else None

    def choose(self, target: ThresholdTarget) -> tuple[float, list[str]]:
        """A threshold that meets a user's `target`, and the warnings about it."""
        name, wanted = target.name, target.value
        if not 0 < wanted <= 1:
            raise LongtailError(f"{name}: got {wanted}; give a share such as 0.05 or 0.9")
        if target.rate != "flag_rate" and not self.hateful.any():
            raise LongtailError(
                f"a {name} needs hateful posts, and these have none; ask for a flag rate"
            )
        threshold, closest = self.search(target)
        if closest is not None:
            raise LongtailError(
                f"no threshold reaches a {name} of {wanted:g} on these posts, where the best is "
                f"{closest:.3f}; ask for {'more' if target.rate == 'flag_rate' else 'less'}"
            )
        warnings = ["The threshold was chosen on these posts, so expect it to do worse on others."]
        if (flagged := (self.scores > threshold).sum()) < FEWEST_FLAGS:
            warnings.append(f"It rests on {flagged} flagged posts, which are too few to trust.")
        return threshold, warnings


def choose_thresholds(
    probabilities: np.ndarray,
    splits: Splits,
    aim: str | ThresholdTarget,
    traffic: np.ndarray | None = None,
) -> list[float]:
    """A model's `thresholds`, from its calibrated `probabilities` on validation.

    The one for hate meets `aim`, which may also be a headline metric or `even`. A flag rate is
    measured on the probabilities of unlabelled `traffic`.
    """
    if splits.multi_label:
        return _for_each_label(probabilities, splits, aim, traffic)
    classes, size, true = splits.classes, len(splits.classes), splits.validation["label"].to_numpy()
    model = Softmax(classes=classes, hate_classes=splits.hate_classes, thresholds=[1] * size)
    if aim == "even" or model.hateful.all():
        return [1 / size] * size
    scores = model.hate_scores(probabilities)
    if isinstance(aim, str):
        hate = np.flatnonzero(model.hateful).tolist()
        flagged, passed = (
            Predictions.of_classes(classes, hate, true, labels)
            for labels in model.flagged_and_passed(probabilities)
        )
        odds = _for_metric(aim, [(scores, flagged, passed)])
    else:
        curve = ThresholdCurve(model.hateful[true], scores, aim.prevalence, bool(aim.prevalence))
        if traffic is not None:
            curve = ThresholdCurve(np.zeros(len(traffic), bool), model.hate_scores(traffic))
        odds = special.logit(_for_target(curve, aim))
    return special.softmax(odds * model.hateful).tolist()


def _for_each_label(
    probabilities: np.ndarray,
    splits: Splits,
    aim: str | ThresholdTarget,
    traffic: np.ndarray | None,
) -> list[float]:
    """Each label's best F1, or its own `aim`. The hateful labels meet a flag rate together.

    In a combined set, only hate has the `aim`. The sources were gathered in ways that make a yes
    anything from rare to usual, so the F1 is their mean, and counts both answers.
    """
    thresholds, sources = np.full(len(splits.classes), 0.5), splits.sources(splits.validation)
    for label, truth in enumerate(splits.truth(splits.validation).T):
        known = ~np.isnan(truth)
        true, scores = truth[known] == 1, probabilities[known, label]
        if aim == "even" or not 0 < true.sum() < len(true):
            continue
        aimless = splits.is_combined and splits.classes[label] not in splits.hate_classes
        if isinstance(aim, str) or traffic is not None or aimless:
            both_answers = aimless or (splits.is_combined and aim != "hate_f1")
            metric = "macro_f1" if both_answers else "hate_f1"
            best = special.expit(_for_metric(metric, _by_source(true, scores, sources[known])))
            # For a label that the model has not learnt, F1 is highest if nearly all is flagged.
            if (scores[true] > best).mean() >= _LEAST_LIFT * (scores[~true] > best).mean():
                thresholds[label] = best
        else:
            curve = ThresholdCurve(true, scores, aim.prevalence, bool(aim.prevalence))
            thresholds[label] = _for_target(curve, aim, f"for {splits.classes[label]}, ")
    if traffic is not None and not isinstance(aim, str):
        hateful = np.isin(splits.classes, splits.hate_classes)
        scores = joint_scores(traffic[:, hateful], thresholds[hateful])
        joint = _for_target(ThresholdCurve(np.zeros(len(traffic), bool), scores), aim)
        thresholds[hateful] = moved_together(thresholds[hateful], joint)
    return thresholds.tolist()


def _by_source(true: np.ndarray, scores: np.ndarray, sources: np.ndarray) -> list[_Source]:
    """The sources that have both answers, or if none has, all their posts as one."""
    each_source = (sources == name for name in dict.fromkeys(sources))
    judging = [rows for rows in each_source if 0 < true[rows].sum() < rows.sum()]
    masks = judging or [np.ones(len(true), bool)]
    flagged = [Predictions.of_flags(true[rows], np.ones(rows.sum(), bool)) for rows in masks]
    return [(scores[rows], each, each.always(0)) for rows, each in zip(masks, flagged, strict=True)]


def joint_scores(probabilities: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """One score for each post, which is above 0.5 if any label is above its threshold."""
    return special.expit((log_odds(probabilities) - log_odds(thresholds)).max(axis=1))


def moved_together(thresholds: np.ndarray, joint: float) -> np.ndarray:
    """To flag `joint_scores` above `joint`, all move by the same log odds, and so keep balance."""
    return special.expit(log_odds(thresholds) + special.logit(joint)).clip(1e-12, 1 - 1e-12)


def _for_target(curve: ThresholdCurve, target: ThresholdTarget, subject: str = "") -> float:
    """Unlike `ThresholdCurve.choose`, this only warns, since the model is trained already."""
    threshold, closest = curve.search(target)
    if target.prevalence:
        counted, where = curve.scores[~curve.hateful], f"at a prevalence of {target.prevalence:g}"
        basis = f"wrong flags among {len(counted):,} harmless validation posts"
        remedy = "raise split.validation, or set train.threshold to flag_rate"
    elif target.rate == "flag_rate":
        counted, where = curve.scores, "on the pool"
        basis = f"flagged posts of {len(counted):,}"
        remedy = "use a larger pool, or raise train.flag_rate"
    else:
        counted, where, basis = curve.scores, "on validation", "flagged validation posts"
        remedy = "it may find little, so label more posts, or ask for a lower precision"
    if closest is not None:
        missed = f"{subject}no threshold reaches a {target.name} of {target.value:g} {where}"
        log.warning("warning: %s; keeping the best, %.3f", missed, closest)
    elif (count := (counted > threshold).sum()) < FEWEST_FLAGS:
        doubt = f"the threshold rests on {count} {basis}, so its {target.name} is uncertain"
        log.warning("warning: %s; %s", doubt, remedy)
    return threshold


def _for_metric(metric: str, sources: Iterable[_Source]) -> float:
    """The log odds with the best mean of a headline metric. Among equals, the nearest to even."""
    curves = []
    for scores, flagged, passed in sources:
        matrices = np.tile(passed.matrix, (len(CANDIDATES), 1, 1))
        kinds = np.column_stack([flagged.true, flagged.predicted, passed.predicted])
        for kind in np.unique(kinds, axis=0):
            counts = _flag_counts(scores[(kinds == kind).all(axis=1)], special.expit(CANDIDATES))
            true, above, below = kind
            matrices[:, true, above] += counts
            matrices[:, true, below] -= counts
        curves.append(HEADLINES[metric].score(matrices, flagged.hate, None))
    # F1 jumps with each tweet that changes class, so its exact maximum is mostly luck.
    smooth = ndimage.gaussian_filter1d(np.mean(curves, axis=0), _SMOOTHING, mode="nearest").round(9)
    return float(min(CANDIDATES[smooth == smooth.max()], key=abs))
