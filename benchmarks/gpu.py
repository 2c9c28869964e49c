"""Check and time the GPU path in one run, with no network, and write one JSON file.

    python -m benchmarks.gpu gpu.json
    python -m benchmarks.gpu rehearsal.json --device cpu

It runs the CUDA tests that matter most. Then it times labelling beside `transformers.pipeline`, and
training in mixed precision beside fp32, with BERT-base's shape and random weights. Each part is a
process with a time limit, so the whole takes under eight minutes, and the file is written again
after each part. On a CPU the model and the job are small, and the times mean nothing.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.generated_tweets import generated_tweets
from longtail.core import hardware, shards
from longtail.core.console import reporting_errors
from longtail.core.files import read_json, write_json

ROOT = Path(__file__).parents[1]
LIMITS = {"tests": 150, "labelling": 150, "long_posts": 100, "pipeline": 60, "training": 80}  # s
_ROWS = {
    "cuda": {"labelling": 2_000_000, "long_posts": 120_000, "pipeline": 4096, "training": 20_000},
    "cpu": {"labelling": 6000, "long_posts": 120, "pipeline": 64, "training": 256},
}
_TWEETS_IN_A_LONG_POST = 10
_SMALL_SHAPE = {"num_hidden_layers": 2, "hidden_size": 48, "intermediate_size": 96}
_BATCH_SIZE = 128


def tests(folder: Path, device: str) -> dict[str, Any]:
    command = [sys.executable, "-m", "pytest", "tests/test_cuda.py", "-m", "essential", "-q"]
    command += ["--tb=short", "--require-cuda" if device == "cuda" else "--rehearse-cuda"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    lines = (result.stdout + result.stderr).splitlines()
    if result.returncode:
        return {"error": "\n".join(lines[-120:])}
    return {"summary": lines[-1]}


def model(folder: Path, device: str) -> dict[str, Any]:
    from transformers import AutoTokenizer

    from benchmarks import random_bert

    texts = generated_tweets(10_000)
    random_bert.write(folder / "model", texts[:2000], **(_SMALL_SHAPE if device == "cpu" else {}))
    tokens = AutoTokenizer.from_pretrained(folder / "model")(texts[2000:])["input_ids"]
    return {"tokens_a_tweet": round(float(np.mean(list(map(len, tokens)))), 1)}


def labelling(folder: Path, device: str) -> dict[str, Any]:
    import pyarrow.parquet as pq

    rows, target = _ROWS[device], folder / "labelled"
    result = _time_job(generated_tweets(rows["labelling"]), target, device)
    labels = pq.read_table(target)["label"][: rows["pipeline"]]
    write_json(folder / "labels.json", labels.to_pylist())
    return result


def long_posts(folder: Path, device: str) -> dict[str, Any]:
    rows = _ROWS[device]["long_posts"]
    tweets = generated_tweets(rows * _TWEETS_IN_A_LONG_POST)
    posts = [" ".join(tweets[row::rows]) for row in range(rows)]
    return _time_job(posts, folder / "long_posts", device)


def _time_job(texts: list[str], target: Path, device: str) -> dict[str, Any]:
    from benchmarks.labelling import time_command

    rows, size = len(texts), min(50_000, len(texts) // 12)
    options = ["--device", device, "--shard-size", str(size)]
    seconds = time_command(target.parent / "model", texts, target, options)
    written = [path.stat().st_mtime for path in sorted(target.glob(shards.PATTERN))]
    manifest = shards.read_manifest(target)
    return {
        **{key: manifest[key] for key in ("rows", "device", "precision", "runtime")},
        "characters_a_post": round(sum(map(len, texts)) / rows),
        "seconds": round(seconds, 1),
        "per_second": round(rows / seconds),
        "per_second_after_the_first_shard": round((rows - size) / (written[-1] - written[0])),
    }


def pipeline(folder: Path, device: str) -> dict[str, Any]:
    import longtail
    from benchmarks.labelling import run_peer

    texts = generated_tweets(_ROWS[device]["labelling"])[: _ROWS[device]["pipeline"]]
    read = list(map(longtail.load(folder / "model", device="cpu").normalise, texts))
    result, labels = run_peer(folder / "model", read, device)
    if (folder / "labels.json").exists():
        ours = read_json(folder / "labels.json")[: len(labels)]
        result["same_labels"] = round(float(np.mean(labels == ours)), 4)
    return result


def training(folder: Path, device: str) -> dict[str, Any]:
    """One epoch with every layer trained, with its loading, tokenising and checkpoint."""
    from longtail.core.params import Params
    from longtail.training import trainer
    from longtail.training.examples import Examples
    from longtail.training.recipe import read_recipe

    texts = generated_tweets(_ROWS[device]["training"])
    targets = np.eye(2, dtype=np.float32)[np.arange(len(texts)) % 2]
    gold = Examples(texts, targets, np.ones(len(texts)))
    validation = gold.take(slice(64))
    recipe = read_recipe(Params(ROOT / "params.yaml"), "bert")
    assert recipe.loop is not None
    changes = {"checkpoint": str(folder / "model"), "frozen_layers": None, "epochs": 1}
    settings = recipe.settings | changes | {"batch_size": _BATCH_SIZE, "learning_rate": 3e-5}
    result: dict[str, Any] = {"tweets": len(texts), "batch_size": _BATCH_SIZE}
    # Mixed precision goes first, so that it and not its reference pays for starting CUDA.
    for precision in ("bf16" if device == "cpu" else hardware.choose(device, "auto")[1], "fp32"):
        place = {"device": device, "devices": 1, "precision": precision, "checks_per_epoch": 1}
        own = {"settings": settings, "loop": recipe.loop.model_copy(update=place)}
        with tempfile.TemporaryDirectory() as work:
            start = time.perf_counter()
            trainer.fit(
                recipe.model_copy(update=own), ["NOT", "OFF"], {}, gold, [], validation, Path(work)
            )
            result[f"per_second_in_{precision}"] = round(len(texts) / (time.perf_counter() - start))
    return result


def run_part(name: str, folder: Path, device: str) -> dict[str, Any]:
    answer, start = folder / f"{name}.json", time.perf_counter()
    command = [sys.executable, "-m", "benchmarks.gpu", str(answer)]
    command += ["--device", device, "--part", name]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "LONGTAIL_WORK_DIR": str(folder)}
    with (folder / f"{name}.log").open("w+") as log:
        # In a group of its own, so that the limit also stops the processes that it starts.
        process = subprocess.Popen(command, cwd=ROOT, env=offline, stderr=log, process_group=0)
        try:
            process.wait(LIMITS[name])
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as stop:
            os.killpg(process.pid, 9)
            if isinstance(stop, KeyboardInterrupt):
                raise
        log.seek(0)
        ending = "it ran out of time" if process.returncode is None else "it failed"
        result = (
            read_json(answer) if answer.exists() else {"error": f"{ending}: {log.read()[-4000:]}"}
        )
    return result | {"took_seconds": round(time.perf_counter() - start)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--device", choices=list(_ROWS), default="cuda")
    parser.add_argument("--only", choices=list(LIMITS), nargs="+", help="the parts to run")
    parser.add_argument("--part", choices=list(LIMITS), help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    output, device = arguments.output.resolve(), arguments.device
    if arguments.part:
        write_json(output, globals()[arguments.part](output.parent, device))
        return

    import torch
    import transformers

    hardware.choose(device, "auto")
    result: dict[str, Any] = {
        "device": hardware.device_model(device),
        "cpu": f"{hardware.device_model('cpu')}, {torch.get_num_threads()} cores",
        "versions": {module.__name__: module.__version__ for module in (torch, transformers)},
    }
    with tempfile.TemporaryDirectory() as scratch:
        result["model"] = model(Path(scratch), device)  # with no limit, since the rest need it
        for name in arguments.only or LIMITS:
            result[name] = run_part(name, Path(scratch), device)
            print(json.dumps({name: result[name]}), file=sys.stderr)
            write_json(output, result)
    if any("error" in result[name] for name in arguments.only or LIMITS):
        raise SystemExit(1)


if __name__ == "__main__":
    with reporting_errors():
        main()
