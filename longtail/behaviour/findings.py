"""What a model's answers to the probes come to. Only counts and shares leave this module."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from longtail.analysis.bootstrap import RESAMPLES, Estimate, bootstrap
from longtail.analysis.evaluation import DIGITS
from longtail.analysis.intervals import wilson_interval
from longtail.analysis.uncertainty import written
from longtail.behaviour import dialect, evasion
from longtail.behaviour.probe import Probe

Answers = Sequence[tuple[Probe, bool]]  # each probe, and whether it was flagged


def findings(answers: Answers) -> dict[str, Any]:
    measures = {
        "hatecheck": _hatecheck,
        "dialect": lambda own: _each(own, lambda probe: probe.source, _dialect),
        "evasion": _evasion,
        "transfer": lambda own: _each(own, lambda probe: probe.source, _transfer),
    }
    by_check = _each(answers, lambda probe: probe.check, list)
    return {
        check: measure(by_check[check]) for check, measure in measures.items() if check in by_check
    }


def headlines(found: dict[str, Any]) -> dict[str, Any]:
    """The few figures of `findings` that are tracked as metrics."""
    short = {
        "hatecheck_accuracy": {
            side: own["all"]["value"] for side, own in found.get("hatecheck", {}).items()
        },
        "false_positive_rate": {
            name: {group: own[group]["value"] for group in dialect.GROUPS if group in own}
            for name, own in found.get("dialect", {}).items()
        },
        "recall_left": {
            kind: own["left"]["value"]
            for kind, own in found.get("evasion", {}).items()
            if "left" in own
        },
        "transfer_macro_f1": {
            name: own["macro_f1"]["value"] for name, own in found.get("transfer", {}).items()
        },
    }
    return {name: figures for name, figures in short.items() if figures}


def _each(answers: Answers, key: Callable[[Probe], str], measure: Callable) -> dict[str, Any]:
    groups = defaultdict(list)
    for answer in answers:
        groups[key(answer[0])].append(answer)
    return {name: measure(own) for name, own in groups.items() if name}


def _rate(hits: Sequence[bool]) -> dict[str, float]:
    share = np.array(sum(hits) / len(hits))
    values = share, *wilson_interval(share, np.array(len(hits)))
    rounded = (round(float(value), DIGITS) for value in values)
    shares = dict(zip(("value", "low", "high"), rounded, strict=True))
    return shares | {"count": sum(hits), "of": len(hits)}


def _flagged(answers: Answers) -> dict[str, float]:
    return _rate([flagged for _, flagged in answers])


def _right(answers: Answers) -> dict[str, float]:
    return _rate([flagged == probe.hateful for probe, flagged in answers])


def _hatecheck(answers: Answers) -> dict[str, Any]:
    def side(own: Answers) -> dict[str, Any]:
        return {
            "all": _right(own),
            "functionality": _each(own, lambda probe: probe.source, _right),
            "target": _each(own, lambda probe: probe.group, _right),
        }

    return _each(answers, lambda probe: "hateful" if probe.hateful else "non_hateful", side)


def _dialect(answers: Answers) -> dict[str, Any]:
    rates = _each(answers, lambda probe: probe.group, _flagged)
    if len(rates) == len(dialect.GROUPS):
        # Newcombe's interval for a difference, from the two Wilson intervals.
        first, second = (rates[group] for group in dialect.GROUPS)
        gap = first["value"] - second["value"]
        down = np.hypot(first["value"] - first["low"], second["high"] - second["value"])
        up = np.hypot(first["high"] - first["value"], second["value"] - second["low"])
        ends = {"value": gap, "low": gap - down, "high": gap + up}
        rates["gap"] = {name: round(float(value), DIGITS) for name, value in ends.items()}
    return rates


def _evasion(answers: Answers) -> dict[str, Any]:
    flags = _each(answers, lambda probe: probe.group, lambda own: [flag for _, flag in own])
    result = {kind: {"recall": _rate(own)} for kind, own in flags.items()}
    clean = np.array(flags[evasion.CLEAN])
    for kind in evasion.KINDS if clean.any() else ():
        # Tweets are of four kinds, by the two answers, so only the kinds' counts are resampled.
        counts = np.bincount(2 * clean + np.array(flags[kind]), minlength=4)
        drawn = np.random.default_rng(0).multinomial(len(clean), counts / len(clean), RESAMPLES)
        rows = np.vstack([counts, drawn])
        left = (rows[:, 1] + rows[:, 3]) / (rows[:, 2] + rows[:, 3]).clip(1)
        result[kind]["left"] = written(Estimate(float(left[0]), left[1:]))
    return result


def _transfer(answers: Answers) -> dict[str, Any]:
    true, flagged = np.array([(probe.hateful, flag) for probe, flag in answers], np.int64).T
    scores = bootstrap(true, {"": flagged}, 2, [1])[""]
    rates = _each(answers, lambda p: "recall" if p.hateful else "false_positive_rate", _flagged)
    return {"macro_f1": written(scores["macro_f1"]), **rates}
