"""Rates of flags by group: on HateCheck's targets, and on dialects."""

from typing import Any

from longtail.analysis.intervals import gap_with_interval
from longtail.behaviour import dialect
from longtail.behaviour.probe import Answers, each, flagged_share, rate

CHECKS = ("hatecheck", "dialect")


def _accuracy(answers: Answers) -> dict[str, float]:
    return rate([flagged == probe.hateful for probe, flagged in answers])


def hatecheck(answers: Answers) -> dict[str, Any]:
    def breakdown(own: Answers) -> dict[str, Any]:
        return {
            "all": _accuracy(own),
            "functionality": each(own, lambda probe: probe.source, _accuracy),
            "target": each(own, lambda probe: probe.group, _accuracy),
        }

    return each(answers, lambda probe: "hateful" if probe.hateful else "non_hateful", breakdown)


def dialect_by_source(answers: Answers) -> dict[str, Any]:
    return each(answers, lambda probe: probe.source, _dialect)


def _dialect(answers: Answers) -> dict[str, Any]:
    rates = each(answers, lambda probe: probe.group, flagged_share)
    if len(rates) == len(dialect.GROUPS):
        rates["gap"] = gap_with_interval(*(rates[group] for group in dialect.GROUPS))
    return rates
