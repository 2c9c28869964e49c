"""Whether one model is better than another, beyond the noise of test tweets and of seeds."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import numpy as np

from longtail.analysis.bootstrap import RESAMPLES, Estimate, bootstrap

Verdict = Literal["better", "worse", "within noise"]
Runs = Sequence[np.ndarray]  # a model's labels for the test tweets, from each of its seeds
# The roles that a run compares: the first of each pair is tested against the second.
PAIRS = (("teacher", "baseline"), ("student", "teacher"), ("teacher", "reference"))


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

    A model with one seed is taken to vary as those with several do, unless it is named in `steady`,
    which lists the models that no seed changes.
    """
    runs = {f"{name} {n}": labels for name, own in models.items() for n, labels in enumerate(own)}
    estimates = bootstrap(true, runs, class_count, hate, seed, same_classes=True)
    freedom, random = max(1, len(runs) - len(models)), np.random.default_rng([seed, 1])
    results: list[dict[str, tuple[float, float, Estimate]]] = [{} for _ in pairs]
    for score in next(iter(estimates.values())):
        found = {
            name: [estimates[f"{name} {n}"][score] for n in range(len(own))]
            for name, own in models.items()
        }
        variance = _seed_variance(list(found.values()))
        for result, pair in zip(results, pairs, strict=True):
            old, new = (_mean(found[name]) for name in pair)
            spread = np.sqrt(sum(variance / len(found[n]) for n in pair if n not in steady))
            seed_noise = spread * random.standard_t(freedom, RESAMPLES)
            change = Estimate(new.value - old.value, new.resampled - old.resampled + seed_noise)
            result[score] = old.value, new.value, change
    return results


def _mean(runs: Sequence[Estimate]) -> Estimate:
    resampled = np.mean([run.resampled for run in runs], axis=0)
    return Estimate(float(np.mean([run.value for run in runs])), resampled)


def _seed_variance(models: Sequence[Sequence[Estimate]]) -> float:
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
