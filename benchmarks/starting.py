"""Compare starting from a model folder with starting from the plain encoder, on few EDOS labels.

    python -m benchmarks.starting MODEL

MODEL is a detector that was trained without EDOS. Each seed draws its labels at random from EDOS's
training part, and the scores are on its test part. Every setting is the default.
"""

import argparse
from pathlib import Path

import numpy as np

import longtail
from benchmarks.labelled_sets import training_and_test

SCORES = ("macro_f1", "average_precision")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    training, test = training_and_test("edos")
    for start, size in ((arguments.model.absolute(), 200), (None, 200), (None, 1000)):
        results = []
        for seed in range(arguments.seeds):
            rows = np.random.default_rng(seed).permutation(len(training.texts))[:size]
            model = longtail.fit(*training.take(rows), "bert", start_from=start, seed=seed)
            results.append(longtail.evaluate(model, *test))
        for score in SCORES:
            own = np.array([result[score] for result in results])
            name = "the model" if start else "the encoder"
            print(
                f"{size} labels from {name}, {score}: {own.mean():.3f} {own.round(3)}", flush=True
            )


if __name__ == "__main__":
    main()
