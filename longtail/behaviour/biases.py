"""Rates of flags by group: on HateCheck's targets, and on dialects."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from longtail.analysis.intervals import wilson_interval
from longtail.analysis.metrics import DIGITS
from longtail.behaviour import dialect
from longtail.behaviour.probe import Probe

CHECKS = ("hatecheck", "dialect")
Answers = Sequence[tuple[Probe, bool]]  # each probe, and whether it was flagged


def each(answers: Answers, key: Callable[[Probe], str], measure: Callable) -> dict[str, Any]:
    groups = defaultdict(list)
    for answer in answers:
        groups[key(answer[0])].append(answer)
    return {name: measure(own) for name, own in groups.items() if name}


def rate(hits: Sequence[bool]) -> dict[str, float]:
    share = np.array(sum(hits) / len(hits))
    values = share, *wilson_interval(share, np.array(len(hits)))
    rounded = (round(float(value), DIGITS) for value in values)
    shares = dict(zip(("value", "low", "high"), rounded, strict=True))
    return shares | {"count": sum(hits), "of": len(hits)}


def flagged_share(answers: Answers) -> dict[str, float]:
    return rate([flagged for _, flagged in answers])


def _right(answers: Answers) -> dict[str, float]:
    return rate([flagged == probe.hateful for probe, flagged in answers])


def hatecheck(answers: Answers) -> dict[str, Any]:
    def side(own: Answers) -> dict[str, Any]:
        return {
            "all": _right(own),
            "functionality": each(own, lambda probe: probe.source, _right),
            "target": each(own, lambda probe: probe.group, _right),
        }

    return each(answers, lambda probe: "hateful" if probe.hateful else "non_hateful", side)


def dialect_by_source(answers: Answers) -> dict[str, Any]:
    return each(answers, lambda probe: probe.source, _dialect)


def _dialect(answers: Answers) -> dict[str, Any]:
    rates = each(answers, lambda probe: probe.group, flagged_share)
    if len(rates) == len(dialect.GROUPS):
        # Newcombe's interval for a difference, from the two Wilson intervals.
        first, second = (rates[group] for group in dialect.GROUPS)
        gap = first["value"] - second["value"]
        down = np.hypot(first["value"] - first["low"], second["high"] - second["value"])
        up = np.hypot(first["high"] - first["value"], second["value"] - second["low"])
        ends = {"value": gap, "low": gap - down, "high": gap + up}
        rates["gap"] = {name: round(float(value), DIGITS) for name, value in ends.items()}
    return rates
