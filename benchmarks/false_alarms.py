"""How often two equally good models are called different, in simulation. It should be 5%.

    python -m benchmarks.false_alarms

Test sets are like OLID's: 860 tweets, 28% of them offensive, and a macro F1 near 0.8.
"""

import json

import numpy as np

from longtail.analysis.verdicts import differences, joint_verdict, verdict


def simulate(
    seed: int, *, seeds: int = 1, seed_spread: float = 0, gain: float = 0
) -> dict[str, bool]:
    """Whether a row, and a verdict on two test sets, call two recipes different.

    The recipes share each tweet's difficulty. Each has quirks of its own, and so has each of its
    seeds, whose skill also varies by `seed_spread`. The second has more skill by `gain`.
    """
    random = np.random.default_rng(seed)
    skills = 1.1 + np.array([[0], [gain]]) + random.normal(0, seed_spread, (2, seeds))
    changes = []
    for test in range(2):
        true = (random.random(860) < 0.28).astype(np.int64)
        noise = random.normal(0, 1, 860) + random.normal(0, 0.4, (2, 1, 860))
        noise = noise + random.normal(0, 0.3, (2, seeds, 860))
        before, after = map(list, (skills[..., None] * (2 * true - 1) + noise > 0).astype(np.int64))
        (found,) = differences(true, {"a": before, "b": after}, [("a", "b")], 2, [1], seed=test)
        changes.append(found["macro_f1"][2])
    return {
        "one_row": verdict(changes[0]) != "within noise",
        "verdict": joint_verdict(changes) != "within noise",
    }


def main() -> None:
    cases = {
        "one seed": {},
        "three seeds that differ in skill": {"seeds": 3, "seed_spread": 0.1},
        "five seeds that differ in skill": {"seeds": 5, "seed_spread": 0.1},
        "one of those seeds, where none is listed": {"seed_spread": 0.1},
    }
    for name, options in cases.items():
        calls = [simulate(seed, **options) for seed in range(1000)]  # type: ignore[arg-type]
        print(name, json.dumps({k: np.mean([call[k] for call in calls]) for k in calls[0]}))


if __name__ == "__main__":
    main()
