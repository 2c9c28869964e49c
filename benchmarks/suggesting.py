"""The time and the peak memory of `longtail suggest` on a large pool, and on a tenth of it.

    python -m benchmarks.suggesting models/baseline

The rows are not real tweets: each joins the start of one of OLID's to the end of another.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.labelled_sets import training_and_test
from benchmarks.scale import write_pool


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    texts = list(training_and_test("olid")[0].texts)
    for rows in (arguments.rows // 10, arguments.rows):
        with tempfile.TemporaryDirectory() as folder:
            write_pool(pool := Path(folder, "pool.tsv"), texts, rows, set())
            command = [sys.executable, "-m", "longtail", "suggest", arguments.model, str(pool)]
            command += ["-n", "200", "-o", f"{folder}/next.csv"]
            start = time.perf_counter()
            _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
        if status:
            raise SystemExit("longtail suggest failed")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        print(f"{rows:,} rows: {time.perf_counter() - start:.0f} s, {peak:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
