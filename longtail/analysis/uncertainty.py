"""A run's intervals, and the paired tests between its models."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from longtail.analysis.bootstrap import RESAMPLES, Estimate, bootstrap
from longtail.analysis.calibration import precision_at
from longtail.analysis.evaluation import Outcome
from longtail.analysis.metrics import DIGITS
from longtail.analysis.verdicts import differences, verdict

PAIRS = (("teacher", "baseline"), ("student", "teacher"), ("teacher", "reference"))


def written(estimate: Estimate) -> dict[str, float]:
    low, high = estimate.interval
    ends = {"low": min(low, estimate.value), "high": max(high, estimate.value)}
    return {name: round(end, DIGITS) for name, end in ({"value": estimate.value} | ends).items()}


def intervals(outcome: Outcome, prevalence: float) -> dict[str, Estimate]:
    size, tail = len(outcome.classes), outcome.in_tail
    found = bootstrap(outcome.true, {"": outcome.predicted}, size, outcome.hate)[""]
    # Jeffreys's posterior, since resampling would never find a mistake in a set with none.
    random = np.random.default_rng(0)

    def share(hits: np.ndarray) -> np.ndarray:
        return random.beta(hits.sum() + 0.5, (~hits).sum() + 0.5, RESAMPLES)

    if tail.any():
        hits = outcome.true[tail] == outcome.predicted[tail]
        found["tail_recall"] = Estimate(float(hits.mean()), share(hits))
    hateful, flagged = outcome.hateful, np.isin(outcome.predicted, outcome.hate)
    if hateful.any() and not hateful.all():
        sides = flagged[hateful], flagged[~hateful]
        value = precision_at(prevalence, *(side.mean() for side in sides))
        drawn = precision_at(prevalence, *map(share, sides))
        found["precision_at_prevalence"] = Estimate(float(value), drawn)
    return found


def paired_tests(runs: Mapping[str, Sequence[Outcome]]) -> dict[str, Any]:
    """`runs` holds each role's outcomes on one test set: one for each seed."""
    first = runs["teacher"][0]
    labels = {role: [run.predicted for run in own] for role, own in runs.items()}
    pairs = [(old, new) for new, old in PAIRS if new in runs and old in runs]
    found = differences(first.true, labels, pairs, len(first.classes), first.hate, ["baseline"])
    return {
        f"{new} against {old}": {
            score: written(change) | {"verdict": verdict(change)}
            for score, (_, _, change) in scores.items()
        }
        for (old, new), scores in zip(pairs, found, strict=True)
    }
