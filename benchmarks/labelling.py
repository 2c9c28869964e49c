"""Time `longtail label`, as a whole command, against `transformers.pipeline` with the same model.

    python -m benchmarks.labelling models/teacher data/pool --engine exact --engine int8:10000

Each engine labels the distinct tweets, or as many as follow its name. The pipeline labels a sample
of those at its best batch size, in fp32, from text that is already normalised. Its time leaves out
importing and loading, which longtail's includes. Other options go to `longtail label`. Run it on an
idle machine.

The comparisons `against_*` take in rows that a cascade learnt from. Its `agreement` takes in none.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from transformers import pipeline

import longtail
from benchmarks import peak
from benchmarks.tweets import distinct_texts
from longtail.core import hardware
from longtail.core.files import read_json
from longtail.core.shards import read_manifest
from longtail.labeller import cascade, engines, records

BATCH_SIZES = {"cpu": (1, 2, 4, 8, 16, 32, 64), "cuda": (16, 32, 64, 128, 256, 512, 1024)}


def run_peer(model: Path, texts: list[str], device: str) -> tuple[dict[str, Any], np.ndarray]:
    offline = {"use_kernels": False}  # on a GPU, it would fetch them from the Hub
    peer = pipeline("text-classification", str(model), device=device, model_kwargs=offline)

    def run(texts: list[str], batch_size: int) -> tuple[float, np.ndarray]:
        start = time.perf_counter()
        answers = peer(texts, batch_size=batch_size, truncation=True)
        rate = round(len(texts) / (time.perf_counter() - start), 1)
        return rate, np.array([answer["label"] for answer in answers])

    run(texts[:32], 8)  # warms up
    trial = texts[:256] if device == "cpu" else texts
    rates = {size: run(trial, size)[0] for size in BATCH_SIZES[device.partition(":")[0]]}
    best = max(rates, key=rates.__getitem__)
    rate, labels = run(texts, best)
    return {"per_second": rate, "batch_size": best, "by_batch_size": rates}, labels


def agreement(ours: np.ndarray, theirs: np.ndarray, hateful: list[str]) -> dict[str, Any]:
    size = min(len(ours), len(theirs))
    same, flagged = ours[:size] == theirs[:size], np.isin(theirs[:size], hateful)
    return {
        "tweets": size,
        "same": round(float(same.mean()), 4),
        "offensive": int(flagged.sum()),
        "same_of_offensive": round(float(same[flagged].mean()), 4) if flagged.any() else None,
    }


def seconds_at_peak(
    model: Path, shards: Path, lengths: np.ndarray, peaks: dict[str, float]
) -> float:
    """What the job's matrix products would take, if every model read the teacher's tokens."""
    manifest, config = read_manifest(shards), read_json(model / "config.json")
    names = list(manifest.get("labelled_by", ["teacher"]))
    indices = np.zeros(len(lengths))
    if len(names) > 1:
        labellers = pq.read_table(shards)["labelled_by"].to_pylist()
        indices = np.array(list(map(names.index, labellers)))
    total = 0.0
    for index, name in enumerate(names):
        shape, precision = config, "int8" if name == engines.INT8 else manifest["precision"]
        if name == cascade.SMALL:
            folder = zipfile.Path(shards / records.MODELS, f"{name}/")
            shape = json.loads((folder / "config.json").read_bytes())
            precision = "int8" if (folder / engines.GRAPH).exists() else precision
        if name not in (cascade.NGRAMS, cascade.CNN):  # whose products are next to nothing
            if precision not in peaks:
                peaks[precision] = peak.peak(manifest["device"], precision)
            total += peak.operations(shape, lengths[indices >= index]) / peaks[precision]
    return total


def time_command(model: Path, texts: list[str], shards: Path, options: list[str]) -> float:
    """Seconds for the whole of `longtail label`."""
    source = shards.with_name("tweets.parquet")
    pq.write_table(pa.table({"text": texts}), source)
    command = [sys.executable, "-m", "longtail", "label", model, source, "-o", shards]
    start = time.perf_counter()
    subprocess.run([*map(str, command), *options], check=True)
    return time.perf_counter() - start


def figures(
    model: Path,
    shards: Path,
    seconds: float,
    lengths: np.ndarray,
    peer_rate: float,
    peaks: dict[str, float],
) -> dict[str, Any]:
    manifest, rows, record = read_manifest(shards), len(lengths), shards / records.RECORD
    fitting = read_json(record)["fit_seconds"] if record.exists() else 0
    ideal = seconds_at_peak(model, shards, lengths, peaks)
    facts = ("engine", "runtime", "precision", "labelled_by", "agreement")
    return {
        "tweets": rows,
        "tokens_a_tweet": round(float(lengths.mean()), 1),
        **{key: manifest.get(key) for key in facts},
        "seconds": round(seconds, 1),
        "of_which_fitting": fitting,
        "speed_up": round(rows / seconds / peer_rate, 2),
        "per_second_once_fitted": round(rows / (seconds - fitting), 1),
        "speed_up_once_fitted": round(rows / (seconds - fitting) / peer_rate, 2),
        "share_of_peak_once_fitted": round(ideal / (seconds - fitting), 2),
    }


def token_counts(model: Any, texts: list[str]) -> np.ndarray:
    parts = (list(map(model.normalise, texts[n : n + 8192])) for n in range(0, len(texts), 8192))
    return np.concatenate([model.scorer.encode(part).lengths for part in parts])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("model", type=Path, help="a model folder of the BERT family")
    parser.add_argument("tweets", type=Path, nargs="+", help="files or folders of tweets")
    parser.add_argument("--engine", action="append", help="NAME or NAME:TWEETS; may be repeated")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--sample", type=int, default=1000, help="tweets for the pipeline")
    parser.add_argument("--repeat", type=int, default=1, help="copies of the tweets, for a GPU")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the shards")
    arguments, options = parser.parse_known_args()
    device = hardware.choose(arguments.device, "auto")[0]
    model: Any = longtail.load(arguments.model, device="cpu")
    texts = distinct_texts(arguments.tweets)
    # Each copy ends in its number, so that none is scored as another's duplicate.
    texts += [f"{text} {copy}" for copy in range(1, arguments.repeat) for text in texts]
    lengths = token_counts(model, texts)

    read = list(map(model.normalise, texts[: arguments.sample]))
    peer, labels = run_peer(arguments.model, read, device)
    references, peaks = {"the_pipeline": labels}, dict[str, float]()
    result: dict[str, Any] = {"device": hardware.device_model(device), "pipeline": peer}
    for name in arguments.engine or ["exact"]:
        engine, _, limit = name.partition(":")
        rows = min(len(texts), int(limit or len(texts)))
        with tempfile.TemporaryDirectory() as scratch:
            shards = Path(scratch, "labelled")
            flags = ["--engine", engine, "--device", device, *options]
            seconds = time_command(arguments.model, texts[:rows], shards, flags)
            measured = figures(
                arguments.model, shards, seconds, lengths[:rows], peer["per_second"], peaks
            )
            ours = pq.read_table(shards)["label"].to_numpy()
            if arguments.keep:
                shutil.copytree(shards, arguments.keep / engine)
        for other, theirs in references.items():
            measured[f"against_{other}"] = agreement(ours, theirs, model.description.hate_classes)
        result[engine] = measured
        print(json.dumps({"pipeline": peer, engine: measured}), file=sys.stderr)
        if not measured["agreement"]:  # these are the teacher's own labels
            references[engine] = ours
    result["peak_billion_operations"] = {name: round(rate / 1e9) for name, rate in peaks.items()}
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
