"""Time what `longtail label` does besides scoring, which limits how fast it can feed a GPU.

    python -m benchmarks.front_end models/teacher data/pool

"The job" is the command's own process, which reads Parquet, passes each task from a reader to a
worker, and writes the shards. Both of those answer at once here, with tokens of the usual size.
Its rate is rows for each second of that process's processor time. "A reader" normalises and
tokenises distinct tweets on one core, starting with an empty cache of words.
"""

import argparse
import json
import os
import random
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from longtail.cli.label import label
from longtail.core import hardware
from longtail.labeller import executors, worker
from longtail.models.tokens import Encoded

os.environ["TOKENIZERS_PARALLELISM"] = "false"
_TOKENS = 23
# Options of other engines, whose defaults only the command line looks up.
_UNUSED = {"agreement": 1, "class_agreement": 1, "small_encoder": "none"}


def _prepare_nothing(_: object, raw: list[str]) -> Any:
    lengths = np.full(len(raw), _TOKENS)
    tokens = Encoded.from_flat(np.zeros(lengths.sum(), np.int32), lengths)
    return worker.EncodedTask(raw, tokens, np.arange(len(raw)), None)


def _score_nothing(_: object, task: Any) -> Any:
    probabilities = np.random.default_rng(0).dirichlet([1, 1], len(task.rows))
    return worker.Scores(probabilities, np.zeros(len(task.rows), np.int8))


if __name__ == "__mp_main__":  # in the reader and the worker
    worker.Labeller.prepare = _prepare_nothing  # type: ignore[assignment]
    worker.Labeller.run = _score_nothing  # type: ignore[assignment]


def time_job(model: Path, texts: list[str], rows: int) -> int:
    executors.TASK_ROWS["cpu"] = executors.TASK_ROWS["cuda"]
    executors.local_layout = lambda *_: worker.WorkerLayout(["cpu"], 1, 1)
    posts = [f"{texts[row % len(texts)]} {row // len(texts)}" for row in range(rows)]
    with tempfile.TemporaryDirectory() as scratch:
        source = f"{scratch}/tweets.parquet"
        pq.write_table(pa.table({"id": np.arange(rows) + 10**18, "text": posts}), source)
        del posts
        start = time.process_time()
        label(model, [source], f"{scratch}/labelled", device="cpu", precision="fp32", **_UNUSED)
        return round(rows / (time.process_time() - start))


def time_reader(model: Path, texts: list[str]) -> dict[str, Any]:
    reader: Any = worker.Labeller(worker.WorkerConfig(model, "cpu", "fp32", threads=1))
    size = executors.TASK_ROWS["cuda"]
    start = time.perf_counter()
    tasks = [reader.prepare(texts[first : first + size]) for first in range(0, len(texts), size)]
    rate = round(len(texts) / (time.perf_counter() - start))
    tokenizer = reader._model.scorer.net.tokenizer
    wanted = (Encoded.of(tokenizer(task.texts, truncation=True)["input_ids"]) for task in tasks)
    pairs = zip(tasks, wanted, strict=True)
    same = all(np.array_equal(task.encoded.tokens, plain.tokens) for task, plain in pairs)
    return {"tweets": len(texts), "per_second": rate, "same_tokens_as_transformers": same}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a bert model of two classes")
    parser.add_argument("tweets", type=Path, help="Parquet with a column named text")
    parser.add_argument("--rows", type=int, default=2_000_000, help="for the job")
    arguments = parser.parse_args()
    texts = sorted(set(pq.read_table(arguments.tweets)["text"].to_pylist()))
    random.Random(0).shuffle(texts)
    result = {
        "device": hardware.device_model("cpu"),
        "reader": time_reader(arguments.model, texts),
        "job_rows_per_second": time_job(arguments.model, texts, arguments.rows),
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
