"""Which model of a chain labels a tweet, and how sure each must be for a wanted agreement.

A step's label is accepted if its margin, the log odds of its first class against its second, is
wide enough. Its margins differ from the teacher's by about a Laplace distribution, which gives each
tweet a risk of disagreeing. The label is accepted when that risk, times a penalty, is less than the
cost of running the next model. So there is little to tune, and little room to overfit: the penalty,
and a discount for each early step, whose mistakes the later ones would often have made too.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from longtail.core.files import write_json
from longtail.core.metrics import wilson_interval
from longtail.models.folder import Description

TEACHER = "teacher"
_FILE = "route.json"
_PENALTIES = np.geomspace(1e9, 1e-4, 600)  # for a disagreement, in runs of the teacher on a tweet
_DISCOUNTS = (1, 1 / 4, 1 / 16)


def _top_two(odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(-odds, axis=1, kind="stable")
    return order[:, 0], order[:, 1]


def _gap(odds: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    rows = np.arange(len(odds))
    return odds[rows, first] - odds[rows, second]


def margins(probabilities: np.ndarray, model: Description) -> np.ndarray:
    """The log odds of each tweet's label against the class that comes second."""
    odds = model.label_logits(probabilities)
    return _gap(odds, *_top_two(odds))


class Route(BaseModel):
    steps: list[str] = []  # the models before the teacher, quickest first
    margins: list[list[float]] = []  # the least that is accepted, by step and by second class

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, self.model_dump())

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / _FILE).read_bytes())

    def accepts(self, index: int, probabilities: np.ndarray, model: Description) -> np.ndarray:
        """For each tweet, whether the step at `index` is sure enough to label it."""
        odds = model.label_logits(probabilities)
        first, second = _top_two(odds)
        return _gap(odds, first, second) >= np.array(self.margins[index])[second]


@dataclass(frozen=True)
class SampleScores:
    """Every model's probabilities for the same tweets."""

    teacher: np.ndarray
    steps: dict[str, np.ndarray]
    model: Description  # the teacher's, whose rule turns them into labels

    def part(self, rows: slice) -> Self:
        steps = {name: probabilities[rows] for name, probabilities in self.steps.items()}
        return type(self)(self.teacher[rows], steps, self.model)

    def follow(self, route: Route) -> tuple[np.ndarray, np.ndarray]:
        """Each tweet's label on `route`, and the index of the model that gave it."""
        labels = self.model.decide(self.teacher)
        indices = np.full(len(labels), len(route.steps))
        for index, name in reversed(list(enumerate(route.steps))):
            sure = route.accepts(index, self.steps[name], self.model)
            labels[sure], indices[sure] = self.model.decide(self.steps[name][sure]), index
        return labels, indices

    def misses(self, route: Route) -> tuple[np.ndarray, np.ndarray]:
        """For each of the teacher's classes, the tweets labelled otherwise, and all of them."""
        wanted, size = self.model.decide(self.teacher), len(self.model.classes)
        missed = wanted[self.follow(route)[0] != wanted]
        return np.bincount(missed, minlength=size), np.bincount(wanted, minlength=size)

    def cost(self, route: Route, costs: dict[str, float]) -> float:
        """The work for an average tweet, where the teacher's is one."""
        spent = np.cumsum([*(costs[name] for name in route.steps), 1])
        return float(spent[self.follow(route)[1]].mean())

    def spread(self, name: str) -> float:
        """How far a step's margins lie from the teacher's, on average, where it is least sure."""
        odds = self.model.label_logits(self.steps[name])
        pair = _top_two(odds)
        gaps, wanted = _gap(odds, *pair), _gap(self.model.label_logits(self.teacher), *pair)
        return max(1e-6, float(np.abs(gaps - wanted)[gaps <= np.quantile(gaps, 0.25)].mean()))


@dataclass(frozen=True)
class AgreementTarget:
    overall: float
    each_class: float

    def met(self, missed: np.ndarray, totals: np.ndarray, caution: float = 0) -> bool:
        """With `caution`, by that many standard errors of the difference between two samples."""
        missed = np.r_[missed.sum(), missed]
        allowed = np.r_[(1 - self.overall) * totals.sum(), (1 - self.each_class) * totals]
        return bool((missed + caution * np.sqrt(2 * missed) <= allowed + 1e-9).all())


def tune(
    trial: SampleScores, costs: dict[str, float], target: AgreementTarget, caution: float
) -> Route:
    """The cheapest route that meets `target` on `trial`, through all or some of its steps."""
    routes = [Route()]
    shares = (trial.misses(routes[0])[1] + 1) / len(trial.teacher)
    # Losing a tweet of a rare class lowers that class's agreement most, and so costs more.
    weights = np.maximum(1, (1 - target.overall) / ((1 - target.each_class) * shares))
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
    """The route at the lowest penalty that meets `target`, if any does."""
    spreads = np.array([[trial.spread(name)] for name in names])

    def at(penalty: float) -> Route:
        return Route(steps=names, margins=(spreads * np.log(penalty * scales / 2)).clip(0).tolist())

    failing = bisect_left(
        _PENALTIES, True, key=lambda p: not target.met(*trial.misses(at(p)), caution)
    )
    return [at(_PENALTIES[failing - 1])] if failing else []


def agreement(trial: SampleScores, route: Route, classes: Sequence[str]) -> dict[str, Any]:
    """The share of the teacher's labels that `route` keeps, overall and in each of its classes."""

    def share(missed: int, total: int) -> dict[str, Any]:
        if not total:
            return {"tweets": 0, "same": None, "interval": None}
        bounds = wilson_interval(np.array(1 - missed / total), np.array(total))
        interval = [round(float(bound), 4) for bound in bounds]
        return {"tweets": total, "same": round(1 - missed / total, 4), "interval": interval}

    missed, totals = (counts.tolist() for counts in trial.misses(route))
    by_class = dict(zip(classes, map(share, missed, totals), strict=True))
    return {"overall": share(sum(missed), sum(totals)), "classes": by_class}
