"""Which model of a chain labels a tweet, and how sure each must be for a wanted agreement.

A step's label is accepted if its margin, the log odds of its first class against its second, is
wide enough. Its margins differ from the teacher's by about a Laplace distribution, which gives each
tweet a risk of disagreeing. The label is accepted when that risk, times a penalty, is less than the
cost of running the next model. So there is little to tune, and little room to overfit: the penalty,
a higher one for any class that would lose too many tweets, and a discount for each early step,
whose mistakes the later ones would often have made too.

With several labels, each has a margin of its own: its log odds above or below its threshold. A step
must be sure of them all, and surer of a label that it leaves out, since that may lose a rare flag.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from longtail.core.files import write_json
from longtail.core.metrics import wilson_interval
from longtail.models.folder import Description

TEACHER = "teacher"
_FILE = "route.json"
_PENALTIES = np.geomspace(1e9, 1e-4, 600)  # for a disagreement, in runs of the teacher on a tweet
_DISCOUNTS = (1, 1 / 4, 1 / 16)
_FEWEST_NEAR = 30  # tweets from which a label's spread is found


def _top_two(odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(-odds, axis=1, kind="stable")
    return order[:, 0], order[:, 1]


def _gap(odds: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    rows = np.arange(len(odds))
    return odds[rows, first] - odds[rows, second]


def _gaps(probabilities: np.ndarray, model: Description) -> np.ndarray:
    """Each tweet's margin against each mistake, which is infinite if it cannot be making that one.

    There is a column for missing each class or label, and then one for wrongly giving each label.
    """
    odds = model.label_logits(probabilities)
    if model.multi_label:
        return np.hstack([np.where(odds > 0, np.inf, -odds), np.where(odds > 0, odds, np.inf)])
    first, second = _top_two(odds)
    is_second = second[:, None] == np.arange(odds.shape[1])
    return np.where(is_second, _gap(odds, first, second)[:, None], np.inf)


def margins(probabilities: np.ndarray, model: Description) -> np.ndarray:
    """How far each tweet is from being labelled otherwise, in log odds."""
    return _gaps(probabilities, model).min(axis=1)


class Route(BaseModel):
    steps: list[str] = []  # the models before the teacher, quickest first
    margins: list[list[float]] = []  # the least that is accepted, by step and by column of `_gaps`

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, self.model_dump())

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / _FILE).read_bytes())

    def accepts(self, index: int, probabilities: np.ndarray, model: Description) -> np.ndarray:
        """For each tweet, whether the step at `index` is sure enough to label it."""
        return np.all(_gaps(probabilities, model) >= self.margins[index], axis=1)


class Misses(NamedTuple):
    """The tweets that change, and out of how many: of all, and then of each class or label."""

    missed: np.ndarray
    totals: np.ndarray

    @classmethod
    def between(cls, wanted: np.ndarray, given: np.ndarray) -> Self:
        """From the teacher's flags and an engine's."""
        missed = np.r_[(wanted != given).any(axis=1).sum(), (wanted & ~given).sum(axis=0)]
        return cls(missed, np.r_[len(wanted), wanted.sum(axis=0)])


@dataclass(frozen=True)
class SampleScores:
    """Every model's probabilities for the same tweets."""

    teacher: np.ndarray
    steps: dict[str, np.ndarray]
    model: Description  # the teacher's, whose rule turns them into labels

    def follow(self, route: Route) -> tuple[np.ndarray, np.ndarray]:
        """Each tweet's flags on `route`, and the index of the model that gave them."""
        flags = self.model.flags(self.teacher)
        indices = np.full(len(flags), len(route.steps))
        for index, name in reversed(list(enumerate(route.steps))):
            sure = route.accepts(index, self.steps[name], self.model)
            flags[sure], indices[sure] = self.model.flags(self.steps[name][sure]), index
        return flags, indices

    def misses(self, route: Route) -> Misses:
        return Misses.between(self.model.flags(self.teacher), self.follow(route)[0])

    def cost(self, route: Route, costs: dict[str, float]) -> float:
        """The work for an average tweet, where the teacher's is one."""
        spent = np.cumsum([*(costs[name] for name in route.steps), 1])
        return float(spent[self.follow(route)[1]].mean())

    def spreads(self, name: str) -> np.ndarray:
        """How far a step's margins lie from the teacher's where it is least sure, as in `_gaps`."""
        odds, wanted = map(self.model.label_logits, (self.steps[name], self.teacher))
        if not self.model.multi_label:
            pair = _top_two(odds)
            return np.repeat(_spread(_gap(odds, *pair), _gap(wanted, *pair), 0.25), odds.shape[1])
        # Of a rare label, even the least sure quarter of the tweets is far from the threshold.
        near = np.maximum(2 * (wanted > 0).sum(axis=0), _FEWEST_NEAR) / len(wanted)
        return np.tile(list(map(_spread, odds.T, wanted.T, near.clip(max=0.25))), 2)


def _spread(margins: np.ndarray, wanted: np.ndarray, share: float) -> float:
    """The mean error in the `share` of the margins that are narrowest."""
    narrow = np.abs(margins) <= np.quantile(np.abs(margins), share)
    return max(1e-6, float(np.abs(margins - wanted)[narrow].mean()))


@dataclass(frozen=True)
class AgreementTarget:
    overall: float
    each_class: float
    fewest: int = 0  # a label with fewer flags may lose as many as one with this number

    def met(self, misses: Misses, caution: float = 0) -> np.ndarray:
        """For each count; with `caution`, by that many standard errors between two samples."""
        missed, totals = misses
        by_class = (1 - self.each_class) * totals[1:].clip(self.fewest)
        allowed = np.r_[(1 - self.overall) * totals[0], by_class]
        return missed + caution * np.sqrt(2 * missed) <= allowed + 1e-9


def tune(
    trial: SampleScores, costs: dict[str, float], target: AgreementTarget, caution: float
) -> Route:
    """The cheapest route that meets `target` on `trial`, through all or some of its steps."""
    routes = [Route()]
    shares = (trial.misses(routes[0]).totals[1:].clip(target.fewest) + 1) / len(trial.teacher)
    # Losing a tweet of a rare class lowers that class's agreement most, and so costs more.
    weights = np.maximum(1, (1 - target.overall) / ((1 - target.each_class) * shares))
    if trial.model.multi_label:
        weights = np.r_[weights, np.ones(len(weights))]
    target = replace(target, fewest=target.fewest // 2)  # so that a rare one has flags to spare
    for size in range(1, len(trial.steps) + 1):
        for names in combinations(trial.steps, size):
            saved = np.array([*(costs[name] for name in names[1:]), 1])
            for discounts in product(_DISCOUNTS, repeat=size - 1):
                scales = np.outer(np.array([*discounts, 1]) / saved, weights)
                routes += _lowest_penalty_route(trial, list(names), scales, target, caution)
    return min(routes, key=lambda route: trial.cost(route, costs))


def _lowest_penalty_route(
    trial: SampleScores,
    names: list[str],
    scales: np.ndarray,
    target: AgreementTarget,
    caution: float,
) -> list[Route]:
    """The route at the lowest penalties that meet `target`, if any do."""
    spreads, columns = np.array(list(map(trial.spreads, names))), np.eye(scales.shape[1])

    def at(penalties: np.ndarray) -> Route:
        least = (spreads * np.log(penalties * scales / 2)).clip(0)
        return Route(steps=names, margins=least.tolist())

    def met(penalties: np.ndarray) -> np.ndarray:
        return target.met(trial.misses(at(penalties)), caution)

    def raised(floor: np.ndarray, where: np.ndarray | int, count: int | slice) -> np.ndarray:
        """`floor`, raised in some columns just enough to meet the target for some counts."""
        tried = np.maximum(floor, np.outer(_PENALTIES, where))
        failing = bisect_left(tried, True, key=lambda each: not met(each)[count].all())
        return tried[max(0, failing - 1)]

    # One miss of a very rare class must not make the step doubt every other class too.
    penalties = overall = raised(np.zeros(len(columns)), 1, 0)
    for index in range(len(trial.model.classes)):
        penalties = raised(penalties, columns[index], index + 1)
    penalties = raised(np.where(penalties > overall, penalties, 0), 1, slice(None))
    return [at(penalties)] if met(penalties).all() else []


def agreement(misses: Misses, classes: list[str]) -> dict[str, Any]:
    """The share of the teacher's labels that are kept, overall and of each class or label."""

    def share(missed: int, total: int) -> dict[str, Any]:
        if not total:
            return {"tweets": 0, "same": None, "interval": None}
        bounds = wilson_interval(np.array(1 - missed / total), np.array(total))
        interval = [round(float(bound), 4) for bound in bounds]
        return {"tweets": total, "same": round(1 - missed / total, 4), "interval": interval}

    overall, *others = map(share, *(counts.tolist() for counts in misses))
    return {"overall": overall, "classes": dict(zip(classes, others, strict=True))}
