"""Flip 5% of a set's training labels, and count the flipped and the right ones in an audit.

python -m benchmarks.auditing
python -m benchmarks.auditing --data edos --labels 800 --first 40
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.labelled_sets import HATEFUL, OTHER, training_and_test
from longtail.cli.data import audit

FLIPPED = 0.05
MEASURES = ("flipped among the first", "right hateful labels listed", "flipped labels listed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="olid")
    parser.add_argument("--labels", type=int, help="Draw this many at random for each seed.")
    parser.add_argument("--first", type=int, default=200)
    parser.add_argument("--arch", default="linear")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    posts, _ = training_and_test(arguments.data)
    shares = []
    for seed in range(arguments.seeds):
        random, size = np.random.default_rng(seed), len(posts.texts)
        drawn = random.permutation(size)[: arguments.labels] if arguments.labels else range(size)
        texts, labels = posts.take(np.array(drawn))
        flipped = random.permutation(len(texts)) < FLIPPED * len(texts)
        noisy = np.where((labels == HATEFUL) != flipped, HATEFUL, OTHER)
        with tempfile.TemporaryDirectory() as folder:
            data, output = Path(folder, "data.parquet"), Path(folder, "doubtful.parquet")
            pq.write_table(pa.table({"id": range(len(texts)), "text": texts, "label": noisy}), data)
            audit([data], output, arguments.arch, arguments.folds, seed)
            rows = pq.read_table(output)["id"].cast(pa.int64()).to_numpy()
        listed, right = np.isin(np.arange(len(texts)), rows), (labels == HATEFUL) & ~flipped
        first = flipped[rows[: arguments.first]]
        shares.append([first.mean(), listed[right].mean(), listed[flipped].mean()])
        print(f"seed {seed}, {len(rows)} rows: {_in_words(shares[-1])}", flush=True)
    print(f"mean: {_in_words(np.mean(shares, axis=0).tolist())}")


def _in_words(shares: list[float]) -> str:
    return ", ".join(f"{name} {share:.3f}" for name, share in zip(MEASURES, shares, strict=True))


if __name__ == "__main__":
    main()
