"""Time `longtail label`, as a whole command, against `transformers.pipeline` with the same model.

    python benchmarks/labelling.py models/teacher data/pool

The pipeline gets its best batch size, found on a sample, and text that is already normalised. Its
time leaves out importing and loading, which longtail's includes. Run it on an idle machine.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from transformers import pipeline

import longtail
from longtail import hardware
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.reader import read_tweets
from longtail.shards import read_manifest

BATCH_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a bert model folder")
    parser.add_argument("tweets", type=Path, help="a file or folder of tweets")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--precision", default="auto", help="longtail's; the pipeline's is fp32")
    parser.add_argument("--sample", type=int, default=1024, help="tweets to choose a batch size on")
    arguments = parser.parse_args()
    device, precision = hardware.choose(arguments.device, arguments.precision)

    with tempfile.TemporaryDirectory() as folder:
        command = ["-m", "longtail", "label", arguments.model, arguments.tweets, "-o", folder]
        options = ["--device", device, "--precision", precision]
        start = time.perf_counter()
        subprocess.run([sys.executable, *map(str, command), *options], check=True)
        our_seconds = time.perf_counter() - start
        ours = pq.read_table(folder)["label"].to_numpy()
        precision = read_manifest(Path(folder))["precision"]

    normalise = longtail.load(arguments.model, device="cpu").normalise
    tables = read_tweets([arguments.tweets], Layout(), 10_000)
    texts = [normalise(text) for table in tables for text in table["text"].to_pylist()]
    peer = pipeline("text-classification", str(arguments.model), device=device)

    def run_peer(texts: list[str], batch_size: int) -> tuple[float, list[str]]:
        start = time.perf_counter()
        answers = peer(texts, batch_size=batch_size, truncation=True)
        return len(texts) / (time.perf_counter() - start), [answer["label"] for answer in answers]

    sample = texts[:: max(1, len(texts) // arguments.sample)]
    run_peer(sample[:64], 8)  # warms up
    rates = {size: run_peer(sample, size)[0] for size in BATCH_SIZES}
    best = max(rates, key=rates.__getitem__)
    peer_rate, theirs = run_peer(texts, best)
    result = {
        "device": hardware.device_model(device),
        "precision": precision,
        "tweets": len(texts),
        "longtail_seconds": round(our_seconds, 1),
        "longtail_per_second": round(len(texts) / our_seconds),
        "pipeline_per_second_on_the_sample": {size: round(rate) for size, rate in rates.items()},
        "pipeline_batch_size": best,
        "pipeline_per_second": round(peer_rate),
        "speed_up": round(len(texts) / our_seconds / peer_rate, 2),
        "same_labels": float(np.mean(ours == np.array(theirs))),
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
