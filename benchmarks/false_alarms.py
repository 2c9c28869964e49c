"""How often two equally good models are called different, in simulation. It should be 5%.

    python -m benchmarks.false_alarms
    python -m benchmarks.false_alarms --luck

Test sets are like OLID's: 860 tweets, 28% of them offensive, and a macro F1 near 0.8. `--luck`
measures how much real models vary with their seed, on training posts that are held out.
"""

import argparse
import json

import numpy as np

import longtail
from benchmarks.labelled_sets import HATEFUL, training_and_test
from longtail.evaluation.intervals import bootstrap
from longtail.evaluation.predictions import Predictions
from longtail.evaluation.verdicts import differences, joint_verdict, seed_variance, verdict


def simulate(
    seed: int, *, seeds: int = 1, seed_spread: float = 0, gain: float = 0
) -> dict[str, bool]:
    """Whether a row, and a verdict on two test sets, call two recipes different.

    The recipes share each tweet's difficulty. Each has quirks of its own, and so has each of its
    seeds, whose skill also varies by `seed_spread`. The second has more skill by `gain`. A skill
    of 0.1 is about 0.024 of macro F1. Recipes with no `seed_spread` are known to have no luck.
    """
    random = np.random.default_rng(seed)
    skills = 1.1 + np.array([[0], [gain]]) + random.normal(0, seed_spread, (2, seeds))
    steady = [] if seed_spread else ["a", "b"]
    changes = []
    for test in range(2):
        true = (random.random(860) < 0.28).astype(np.int64)
        noise = random.normal(0, 1, 860) + random.normal(0, 0.4, (2, 1, 860))
        noise = noise + random.normal(0, 0.3, (2, seeds, 860))
        flags = zip("ab", skills[..., None] * (2 * true - 1) + noise > 0, strict=True)
        models = {name: [Predictions.of_flags(true, run) for run in runs] for name, runs in flags}
        (found,) = differences(models, [("a", "b")], steady, seed=test)
        changes.append(found["macro_f1"][2])
    return {
        "one_row": verdict(changes[0]) != "within noise",
        "verdict": joint_verdict(changes) != "within noise",
    }


def measure_luck(name: str, arch: str, size: int = 3000, seeds: int = 4) -> dict[str, float]:
    """The spread over seeds, beyond the sampling of posts, as a share of 1 minus the score."""
    posts, _ = training_and_test(name)
    rows = np.random.default_rng(0).permutation(len(posts.texts))
    training, held_out = posts.take(rows[:size]), posts.take(rows[-size:])
    flags = {
        str(seed): longtail.fit(*training, arch, seed=seed).predict(held_out.texts) == HATEFUL
        for seed in range(seeds)
    }
    true = (held_out.labels == HATEFUL).astype(np.int64)
    estimates = bootstrap(true, flags, 2, [1]).values()
    shares = {}
    for score in ("macro_f1", "hate_f1", "micro_f1"):
        runs = [each[score] for each in estimates]
        error = 1 - np.mean([run.value for run in runs])
        shares[score] = round(float(np.sqrt(seed_variance([runs])) / error), 3)
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--luck", action="store_true")
    if parser.parse_args().luck:
        for arch, name in (("cnn", "olid"), ("cnn", "edos"), ("cnn_gru", "davidson")):
            print(arch, name, json.dumps(measure_luck(name, arch)), flush=True)
        return
    cases = {
        "no luck in training": {},
        "one seed, with the usual luck": {"seed_spread": 0.04},
        "one seed, with half as much again": {"seed_spread": 0.06},
        "three seeds that differ in skill": {"seeds": 3, "seed_spread": 0.1},
        "five seeds that differ in skill": {"seeds": 5, "seed_spread": 0.1},
        "one of those seeds, where none is listed": {"seed_spread": 0.1},
        "a real gain, with one seed and the usual luck": {"seed_spread": 0.04, "gain": 0.3},
    }
    for name, options in cases.items():
        calls = [simulate(seed, **options) for seed in range(1000)]  # type: ignore[arg-type]
        print(name, json.dumps({k: np.mean([call[k] for call in calls]) for k in calls[0]}))


if __name__ == "__main__":
    main()
