"""Whether one model is better than another, given the luck of sampling and of training."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from longtail.evaluation.intervals import RESAMPLES, Estimate
from longtail.evaluation.predictions import Seeds, paired_estimates, paired_label_f1s

Verdict = Literal["better", "worse", "within noise"]
LABEL_F1 = "f1:"  # starts the key of one label's F1, which follows the headline metrics
# A network's standard deviation over seeds, as a share of 1 minus its score. It differs between
# recipes, so it is trusted only as much as a measurement from five seeds.
# benchmarks/false_alarms.py measures it.
_USUAL_LUCK, _USUAL_FREEDOM = 0.05, 4


def differences(
    models: Mapping[str, Seeds],
    pairs: Sequence[tuple[str, str]],
    steady: Collection[str] = (),
    seed: int = 0,
) -> list[dict[str, tuple[float, float, Estimate]]]:
    """For each pair of models, each headline metric of both, as means over seeds, and its change.

    The change allows for the luck of training, except in the models that are named in `steady`. A
    model with one seed is taken to vary as those with several do, or failing any, as is usual.
    """
    runs = {f"{name} {n}": run for name, seeds in models.items() for n, run in enumerate(seeds)}
    estimates = paired_estimates(runs, seed, same_classes=True)
    if next(iter(runs.values())).multi_label:
        for name, f1s in paired_label_f1s(runs, seed).items():
            estimates[name] |= {f"{LABEL_F1}{label}": f1 for label, f1 in f1s.items()}
    labels = {name: [run.flags for run in seeds] for name, seeds in models.items()}
    seeded = [name for name in models if name not in steady]
    further_seeds = sum(len(models[name]) - 1 for name in seeded)
    freedom, random = further_seeds or _USUAL_FREEDOM, np.random.default_rng([seed, 1])
    results: list[dict[str, tuple[float, float, Estimate]]] = [{} for _ in pairs]
    for score in next(iter(estimates.values())):
        by_seed = {
            name: [estimates[f"{name} {n}"][score] for n in range(len(seeds))]
            for name, seeds in models.items()
        }
        measured = seed_variance([by_seed[name] for name in seeded])
        variances = dict.fromkeys(models, 0.0)  # of each model's mean over its seeds
        for name in seeded:
            usual = (_USUAL_LUCK * (1 - _mean(by_seed[name]).value)) ** 2
            variances[name] = measured / len(by_seed[name]) if further_seeds else usual
        for result, pair in zip(results, pairs, strict=True):
            old, new = (_mean(by_seed[name]) for name in pair)
            unchanged = np.array_equal(labels[pair[0]], labels[pair[1]])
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
