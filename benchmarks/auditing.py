"""Flip 5% of OLID's training labels, and count the flipped ones among the first 200 of an audit.

python -m benchmarks.auditing
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.labelled_sets import HATEFUL, OTHER, training_and_test
from longtail.cli.audit import audit

FLIPPED, FIRST = 0.05, 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", default="linear")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    (texts, labels), _ = training_and_test("olid")
    shares = []
    for seed in range(arguments.seeds):
        flipped = np.random.default_rng(seed).permutation(len(texts)) < FLIPPED * len(texts)
        noisy = np.where((labels == HATEFUL) != flipped, HATEFUL, OTHER)
        with tempfile.TemporaryDirectory() as folder:
            data, output = Path(folder, "data.parquet"), Path(folder, "doubtful.parquet")
            pq.write_table(pa.table({"id": range(len(texts)), "text": texts, "label": noisy}), data)
            audit([data], output, arguments.arch, arguments.folds, seed)
            first = pq.read_table(output)["id"].cast(pa.int64()).to_numpy()[:FIRST]
        shares.append(flipped[first].mean())
        print(f"seed {seed}: {shares[-1]:.3f} of the first {len(first)}", flush=True)
    print(f"mean: {np.mean(shares):.3f}")


if __name__ == "__main__":
    main()
