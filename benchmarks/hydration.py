"""Time `longtail hydrate` joining synthetic IDs against a gzipped archive that holds them all.

    python benchmarks/hydration.py --rows 9000000

The IDs and the archive are in different random orders. It fails past 15 minutes or 2 GB.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

import numpy as np

TARGET_SECONDS, TARGET_BYTES = 15 * 60, 2e9
_FILLER = "a synthetic tweet of about the usual length, with a comma and an emoji 😀 @USER URL"


def write_inputs(folder: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    ids = 1_150_000_000_000_000_000 + np.cumsum(random.integers(1, 10**9, rows))
    with (folder / "ids.tsv").open("w") as stream:
        stream.write("id\taverage\tstd\n")
        stream.writelines(f"{i}\t0.25\t0.125\n" for i in random.permutation(ids).tolist())
    with gzip.open(folder / "archive.jsonl.gz", "wt", compresslevel=1, encoding="utf-8") as stream:
        for identity in random.permutation(ids).tolist():
            stream.write(f'{{"id": "{identity}", "text": "{identity} {_FILLER}"}}\n')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=9_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since a child's peak memory starts from its parent's.
        with get_context("spawn").Pool(1) as pool:
            pool.apply(write_inputs, (folder, rows))
        command = ["hydrate", "ids.tsv", "-o", "out.jsonl", "--archive", "archive.jsonl.gz"]
        environment = os.environ | {"XDG_CACHE_HOME": name}
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "longtail", *command], cwd=folder, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            raise SystemExit("longtail hydrate failed")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        with (folder / "ids.tsv").open() as ids, (folder / "out.jsonl").open("rb") as output:
            next(ids)
            right = sum(
                json.loads(line)["text"].split()[0] == listed.split()[0]
                for listed, line in zip(ids, output, strict=True)
            )
    result = {"rows": rows, "right": right, "seconds": round(seconds), "gigabytes": peak / 1e9}
    print(json.dumps(result, indent=2))
    raise SystemExit(right != rows or seconds > TARGET_SECONDS or peak > TARGET_BYTES)


if __name__ == "__main__":
    main()
