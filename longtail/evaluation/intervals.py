"""Error bars: bootstrap and exact intervals, paired differences and their verdicts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from scipy import special

from longtail.core.metrics import wilson_interval
from longtail.evaluation.metrics import headlines

RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    """A score, and what it comes to on each resample."""

    value: float
    resampled: np.ndarray

    def __sub__(self, other: Self) -> Self:
        """Paired, if both come from one call of `bootstrap`."""
        return type(self)(self.value - other.value, self.resampled - other.resampled)

    def __abs__(self) -> Self:
        return type(self)(abs(self.value), abs(self.resampled))

    @property
    def interval(self) -> tuple[float, float]:
        """The central 95% of the resamples."""
        low, high = np.quantile(self.resampled, [0.025, 0.975]).tolist()
        return low, high


def with_interval(estimate: Estimate) -> dict[str, float]:
    """The value, and an interval that is widened to hold it, unrounded."""
    value, (low, high) = estimate.value, estimate.interval
    return {"value": value, "low": min(low, value), "high": max(high, value)}


def bootstrap(
    true: np.ndarray,
    predictions: Mapping[str, np.ndarray],
    class_count: int,
    hate: Sequence[int],
    seed: int = 0,
    *,
    same_classes: bool = False,
) -> dict[str, dict[str, Estimate]]:
    """Each model's headline metrics, all on the same resamples of the tweets.

    With `same_classes`, every mean is over the classes in `true`. Otherwise one stray answer of an
    absent class changes a model's divisor, as in scikit-learn, and swamps any difference.
    """
    classes = np.unique(true).tolist() if same_classes else None
    # Tweets that agree in class and in every answer are alike, so only their counts are drawn.
    answers = np.column_stack([true, *predictions.values()])
    kinds, counts = np.unique(answers, axis=0, return_counts=True)
    drawn = np.random.default_rng(seed).multinomial(len(true), counts / len(true), RESAMPLES)
    estimates = {}
    for column, name in enumerate(predictions, start=1):
        cells = np.eye(class_count**2)[kinds[:, 0] * class_count + kinds[:, column]]
        matrices = (np.vstack([counts, drawn]) @ cells).reshape(-1, class_count, class_count)
        scores = headlines(matrices, hate, classes).items()
        estimates[name] = {score: Estimate(float(found[0]), found[1:]) for score, found in scores}
    return estimates


def share_with_interval(count: int, of: int) -> dict[str, float]:
    """The share `count / of`, with its Wilson interval and both counts."""
    low, high = map(float, wilson_interval(np.array(count / of), np.array(of)))
    return {"value": count / of, "low": low, "high": high, "count": count, "of": of}


def gap_with_interval(first: dict[str, float], second: dict[str, float]) -> dict[str, float]:
    """The difference of two results of `share_with_interval`, with Newcombe's 95% interval."""
    gap = first["value"] - second["value"]
    down = np.hypot(first["value"] - first["low"], second["high"] - second["value"])
    up = np.hypot(first["high"] - first["value"], second["value"] - second["low"])
    return {"value": gap, "low": float(gap - down), "high": float(gap + up)}


def _shares_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each value, the share of `others` that are lower. A tie counts as half."""
    others = np.sort(others)
    places = others.searchsorted(values, "left") + others.searchsorted(values, "right")
    return places / (2 * len(others))


def roc_auc(hateful: np.ndarray, probability: np.ndarray) -> Estimate | None:
    """The chance that a hateful post outranks another. It is None if either kind is missing."""
    positive, negative = probability[hateful], probability[~hateful]
    if not len(positive) or not len(negative):
        return None
    groups = _shares_below(positive, negative), _shares_below(negative, positive)
    value = float(groups[0].mean())
    error = np.sqrt(sum(group.var() / max(1, len(group) - 1) for group in groups))
    if not error:
        return Estimate(value, np.full(RESAMPLES, value))
    # A normal distribution of the log odds, whose interval cannot pass 0 or 1.
    normal = special.ndtri(np.linspace(0, 1, RESAMPLES + 1).clip(1e-4, 1 - 1e-4))
    log_odds = special.logit(value) + normal * error / (value * (1 - value))
    return Estimate(value, special.expit(log_odds))


Verdict = Literal["better", "worse", "within noise"]
Runs = Sequence[np.ndarray]  # a model's labels for the test tweets, from each of its seeds
# The roles that a run compares: the first of each pair is tested against the second.
PAIRS = (("teacher", "baseline"), ("student", "teacher"), ("teacher", "reference"))
# A network's standard deviation over seeds, as a share of 1 minus its score. It differs between
# recipes, so it is trusted only as much as a measurement from five seeds. See docs/results.md.
_USUAL_LUCK, _USUAL_FREEDOM = 0.05, 4


def differences(
    true: np.ndarray,
    models: Mapping[str, Runs],
    pairs: Sequence[tuple[str, str]],
    class_count: int,
    hate: Sequence[int],
    steady: Collection[str] = (),
    seed: int = 0,
) -> list[dict[str, tuple[float, float, Estimate]]]:
    """For each pair of models, each headline metric of both, as means over seeds, and its change.

    The change allows for the luck of training, except in the models that are named in `steady`. A
    model with one seed is taken to vary as those with several do, or failing any, as is usual.
    """
    runs = {f"{name} {n}": labels for name, own in models.items() for n, labels in enumerate(own)}
    estimates = bootstrap(true, runs, class_count, hate, seed, same_classes=True)
    seeded = [name for name in models if name not in steady]
    further_seeds = sum(len(models[name]) - 1 for name in seeded)
    freedom, random = further_seeds or _USUAL_FREEDOM, np.random.default_rng([seed, 1])
    results: list[dict[str, tuple[float, float, Estimate]]] = [{} for _ in pairs]
    for score in next(iter(estimates.values())):
        found = {
            name: [estimates[f"{name} {n}"][score] for n in range(len(own))]
            for name, own in models.items()
        }
        measured = seed_variance([found[name] for name in seeded])
        variances = dict.fromkeys(models, 0.0)  # of each model's mean over its seeds
        for name in seeded:
            usual = (_USUAL_LUCK * (1 - _mean(found[name]).value)) ** 2
            variances[name] = measured / len(found[name]) if further_seeds else usual
        for result, pair in zip(results, pairs, strict=True):
            old, new = (_mean(found[name]) for name in pair)
            unchanged = np.array_equal(models[pair[0]], models[pair[1]])
            spread = 0 if unchanged else np.sqrt(sum(variances[name] for name in pair))
            seed_noise = spread * random.standard_t(freedom, RESAMPLES)
            change = Estimate(new.value - old.value, new.resampled - old.resampled + seed_noise)
            result[score] = old.value, new.value, change
    return results


def steady_roles(records: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """The roles whose scores no seed changes, from their training records.

    Only a network's record has a best epoch. A student is never steady, since its pool is sampled
    with the seed.
    """
    return ["baseline"] if "best_epoch" in records["teacher"] else ["baseline", "teacher"]


def _mean(runs: Sequence[Estimate]) -> Estimate:
    resampled = np.mean([run.resampled for run in runs], axis=0)
    return Estimate(float(np.mean([run.value for run in runs])), resampled)


def seed_variance(models: Sequence[Sequence[Estimate]]) -> float:
    """How much a seed moves the score on all tweets, pooled over the models.

    Seeds also differ by chance on these particular tweets. The bootstrap counts that already, so it
    is subtracted here.
    """
    gaps = [run - _mean(runs) for runs in models for run in runs]
    excess = sum(gap.value**2 - gap.resampled.var() for gap in gaps)
    return max(0.0, excess / max(1, len(gaps) - len(models)))


def verdict(change: Estimate) -> Verdict:
    low, high = change.interval
    return "better" if low > 1e-12 else "worse" if high < -1e-12 else "within noise"


def joint_verdict(changes: Sequence[Estimate]) -> Verdict:
    """One verdict on several changes, with one chance in twenty of a false alarm among them all.

    A real loss anywhere outweighs gains elsewhere.
    """
    changes = [c for c in changes if c.resampled.std() > 1e-12 or abs(c.value) > 1e-12]
    if not changes:
        return "within noise"
    deviations = np.abs([change.resampled - change.value for change in changes])
    # With two seeds, their noise has tails so heavy that it has no standard deviation to scale by.
    scales = np.quantile(deviations, 0.95, axis=1).clip(1e-12)
    limit = np.quantile((deviations / scales[:, None]).max(axis=0), 0.95)
    sizes = np.array([change.value for change in changes]) / scales
    if sizes.min() < -limit:
        return "worse"
    return "better" if sizes.max() > limit else "within noise"
