"""Run a pool the size of SOLID through `pool` and `pseudo_label`, and retrain on a million rows.

    python -m benchmarks.scale /tmp/scale

The rows are not real tweets: each joins the start of one public tweet to the end of another, and no
two are near-duplicates. The teacher is a quick `linear` model. Labelling is killed with SIGKILL a
third of the way through and resumed, and its time is that of both runs. Memory is the most that a
stage's processes held together. The same runs first at a tenth of the size. Run it on an idle
machine; it needs the public data, and 6 GB in the folder.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import yaml

from benchmarks.tweets import distinct_texts
from longtail.core import shards
from longtail.core.files import read_json
from longtail.core.params import read_yaml
from longtail.text.duplicates import near_duplicate_key

SOLID_ROWS = 9_075_418
SHARD_ROWS = 50_000


def write_params(out: Path, pool: Path | None) -> None:
    params = read_yaml(Path("params.yaml").read_bytes(), plain=True)
    params["pool"] |= {"path": pool and str(pool), "shard_size": SHARD_ROWS}
    params["model"]["arch"] = "linear"
    params["model"]["linear"] |= {"word_ngrams": [1, 1], "character_ngrams": [5, 5]}
    params["student"] |= {"arch": "cnn", "epochs": 1, "gold_share": 0.0}
    (out / "params.yaml").write_text(yaml.safe_dump(params))


def run_stage(name: str, out: Path, kill_when: Callable[[], bool] = bool) -> dict[str, Any]:
    places = ["--params", str(out / "params.yaml"), "--out", str(out)]
    command = [sys.executable, "-m", *f"stages.{name}".split(), *places]
    environment = os.environ | {"XDG_CACHE_HOME": str(out / "cache")}
    environment.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
    start, most, killed = time.perf_counter(), 0, False
    stage = psutil.Popen(command, env=environment, stdout=sys.stderr)
    while stage.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [stage, *stage.children(recursive=True)]
            most = max(most, sum(process.memory_info().rss for process in family))
        if not killed and (killed := kill_when()):
            stage.kill()
        time.sleep(0.2)
    if stage.returncode and not killed:
        raise subprocess.CalledProcessError(stage.returncode, command)
    return {"seconds": round(time.perf_counter() - start), "gigabytes": round(most / 1e9, 2)}


def write_pool(target: Path, texts: list[str], rows: int, gold: set[bytes]) -> None:
    """In the layout of the shared task's release, with each row's number as its ID."""
    words = [parts for text in texts if len(parts := text.replace('"', "").split()) > 3]
    starts = [" ".join(parts[: len(parts) // 2]) for parts in words]
    ends = [" ".join(parts[len(parts) // 2 :]) for parts in words]
    chance, seen, number = random.Random(0), set(gold), 0
    with target.open("w", encoding="utf-8") as stream:
        stream.write("id\ttext\taverage\tstd\n")
        while number < rows:
            text = f"{chance.choice(starts)} {chance.choice(ends)}"
            if (key := near_duplicate_key(text)) not in seen:
                seen.add(key)
                stream.write(f"{number}\t{text}\t0.5\t0.1\n")
                number += 1


def label_with_a_kill(out: Path, rows: int) -> dict[str, Any]:
    def done() -> int:
        return len(list(out.glob(f"cache/longtail/pseudo_labels/*/{shards.PATTERN}")))

    first = run_stage("pseudo_label", out, lambda: done() >= rows / SHARD_ROWS / 3)
    survivors = done()
    second = run_stage("pseudo_label", out)
    tables = shards.read_shards(out / "data/pseudo_labels", ["id"])
    ids = np.concatenate([table["id"].cast(pa.int64()).to_numpy() for table in tables])
    return {
        "seconds": first["seconds"] + second["seconds"],
        "gigabytes": max(first["gigabytes"], second["gigabytes"]),
        "shards_at_the_kill": survivors,
        "every_row_once": bool(np.array_equal(ids, np.arange(rows))),
    }


def retrain(out: Path, rows: int) -> dict[str, Any]:
    """On the first shards, which a shorter manifest lists."""
    folder = out / "data/pseudo_labels"
    sizes = [shard["rows"] for shard in shards.read_manifest(folder)["shards"]]
    shards.write_manifest(folder, sizes[: -(-rows // SHARD_ROWS)])
    measured = run_stage("retrain", out)
    return {"rows": read_json(out / "data/weights/student/record.json")["pseudo_rows"], **measured}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="an empty folder to work in")
    parser.add_argument("--rows", type=int, default=SOLID_ROWS)
    parser.add_argument("--retrain-rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    out = arguments.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    write_params(out, None)
    for stage in ("configure", "fetch", "hydrate", "split", "normalise", "pool", "embed", "train"):
        run_stage(stage, out)
    run_stage("package teacher", out)
    texts = distinct_texts(sorted(out.glob("data/raw/pool/*/")))
    gold = set(map(near_duplicate_key, distinct_texts(list(out.glob("data/splits/*.parquet")))))

    write_params(out, out / "pool.tsv")
    for share in (10, 1):
        rows = arguments.rows // share
        write_pool(out / "pool.tsv", texts, rows, gold)
        result = {"rows": rows, "pool": run_stage("pool", out)}
        result["pseudo_label"] = label_with_a_kill(out, rows)
        result["retrain"] = retrain(out, arguments.retrain_rows // share)
        print(json.dumps(result, indent=2), flush=True)


if __name__ == "__main__":
    main()
