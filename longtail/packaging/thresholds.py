"""Choosing a model's thresholds, which `Description.decide` applies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from longtail.analysis.headlines import HEADLINES
from longtail.analysis.metrics import mean_f1
from longtail.corpora.label_schemes import COMBINED_CLASSES, LabelScheme
from longtail.corpora.splits import Splits
from longtail.packaging import aims
from longtail.packaging.aims import Aim, FlagRate, PrecisionAtPrevalence
from longtail.runtime.console import log
from longtail.scoring.folder import Description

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
        return aims.for_flag_rate(model.hate_margins(aim.traffic), aim.share)
    found, allowed, hateful = validation.probabilities, validation.allowed, model.hateful
    margins, (flagged, passed) = model.hate_margins(found), model.flagged_and_passed(found)
    if isinstance(aim, str):
        scores = []
        for scheme, rows, labels in validation.sources:
            high, low = (scheme.labels(each[rows], found[rows]) for each in (flagged, passed))
            matrices = aims.confusions(margins[rows], labels, high, low, len(scheme.classes))
            scores.append(HEADLINES[aim].score(matrices, scheme.hate, None))
        return aims.for_score(np.mean(scores, axis=0)), ""
    may_be_hate = allowed[:, hateful].sum(axis=1) > 0
    decided = may_be_hate != allowed[:, ~hateful].any(axis=1)
    if isinstance(aim, PrecisionAtPrevalence):
        return aims.for_precision_at_prevalence(margins[decided], may_be_hate[decided], aim)
    right = allowed[np.arange(len(allowed)), flagged]
    return aims.for_precision(margins[decided], right[decided], aim)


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
            scores.append(mean_f1(aims.confusions(margins[rows], true, flagged, passed, 2), None))
    return aims.for_score(np.mean(scores, axis=0)) if scores else 0.0
