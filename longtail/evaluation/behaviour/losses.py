"""Whether a model has really got worse in a behavioural test, from two runs' findings.

Only figures that a new threshold leaves roughly alone are judged: a higher one finds less of
HateCheck's hate and passes more of its other cases, which is a trade and no loss. The share of
everyday tweets that are flagged is the exception, since it is what reviewers must read.
"""

from collections.abc import Collection, Iterator, Mapping
from math import hypot, sqrt
from statistics import NormalDist
from typing import Any, NamedTuple

from longtail.evaluation.behaviour.perturbations import CLEAN, GROUPS, UNDRESSED
from longtail.evaluation.fitness import FEWEST_FLAGS, FEWEST_POSTS
from longtail.evaluation.intervals import gap_with_interval
from longtail.evaluation.metrics import SHIPPED

_SMALLEST_LOSS = 0.05
_FALSE_ALARMS = 0.025  # among all the figures together
# How far training luck moves a network's figure, as a standard deviation. These are rough: they
# cover the spread among four MiniLM models that were trained on OLID in much the same way.
_LUCK = {
    "hatecheck": 0.015,
    "dialect": 0.03,
    "evasion": 0.04,
    "dressing": 0.04,
    "dressing_false_alarms": 0.04,
    "everyday": 0.01,
    "transfer": 0.015,
}
_BETTER_LOW = ("dialect", "dressing_false_alarms", "everyday")


class Loss(NamedTuple):
    role: str
    check: str
    subject: str  # the disguise, dressing or data set, if the check has several
    before: float
    after: float


class _Figure(NamedTuple):
    value: float
    error: float  # the standard error, from the sampling of posts
    recall: float | None = None  # under the disguise, if `value` is the share of recall left


def real_losses(
    before: Mapping[str, Any], after: Mapping[str, Any], steady: Collection[str]
) -> list[Loss]:
    """The losses that luck does not explain, largest first.

    `before` and `after` hold each role's findings. No seed changes the models in `steady`, which
    are named as in "teacher before". Git holds no answer to a single probe, so the test is not
    paired, which makes it cautious.
    """
    pairs = []
    for role in (role for role in SHIPPED if role in before and role in after):
        old, new = dict(_figures(before[role])), dict(_figures(after[role]))
        pairs += [(role, *key, old[key], new[key]) for key in new if key in old]
    limit, losses = -NormalDist().inv_cdf(_FALSE_ALARMS / max(1, len(pairs))), []
    for role, check, subject, was, now in pairs:
        fall = now.value - was.value if check in _BETTER_LOW else was.value - now.value
        networks = sum(f"{role} {side}" not in steady for side in ("before", "after"))
        error = hypot(was.error, now.error, _LUCK[check] * sqrt(networks))
        # A model that finds more of the plain posts may keep a smaller share, and yet lose none.
        finds_as_many = now.recall is not None and now.recall >= (was.recall or 0)
        if fall >= max(_SMALLEST_LOSS, limit * error) and not finds_as_many:
            losses.append(Loss(role, check, subject, was.value, now.value))
    return sorted(losses, key=lambda loss: -abs(loss.after - loss.before))


def _figure(ranged: Mapping[str, float], recall: float | None = None) -> _Figure:
    return _Figure(
        ranged["value"],
        (ranged["high"] - ranged["low"]) / (2 * NormalDist().inv_cdf(0.975)),
        recall,
    )


def _figures(findings: Mapping[str, Any]) -> Iterator[tuple[tuple[str, str], _Figure]]:
    """By check and subject."""
    if len(sides := [_figure(side["all"]) for side in findings.get("hatecheck", {}).values()]) == 2:
        mean = (sides[0].value + sides[1].value) / 2
        yield ("hatecheck", ""), _Figure(mean, hypot(sides[0].error, sides[1].error) / 2)
    for name, rates in findings.get("dialect", {}).items():
        if "gap" in rates and all(rates[group]["of"] >= FEWEST_POSTS for group in GROUPS):
            gap = _figure(rates["gap"])
            yield ("dialect", name), gap._replace(value=abs(gap.value))
    for check, plain in (("evasion", CLEAN), ("dressing", UNDRESSED)):
        kinds = dict(findings.get(check, {}))
        unchanged = kinds.pop(plain, {})
        for kind, row in kinds.items():
            if "left" in row and unchanged["recall"]["count"] >= FEWEST_FLAGS:
                yield (check, kind), _figure(row["left"], row["recall"]["value"])
            if "false_positive_rate" in row:
                rates = row["false_positive_rate"], unchanged["false_positive_rate"]
                added = _figure(gap_with_interval(*rates))
                yield ("dressing_false_alarms", kind), added._replace(value=max(0.0, added.value))
    if "everyday" in findings:
        yield ("everyday", ""), _figure(findings["everyday"])
    for name, row in findings.get("transfer", {}).items():
        yield ("transfer", name), _figure(row["macro_f1"])
