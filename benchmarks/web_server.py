"""Measure `longtail serve` beside the library and a plain handler round `transformers.pipeline`.

    python -m benchmarks.web_server models/detector data/pool

Each request holds one real tweet, and the clients run on the server's own cores. The plain handler
is timed both in FastAPI's threads and one request at a time, and the faster counts. Run it on an
idle machine.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

import longtail
from benchmarks.http_load import Caller, Reply
from benchmarks.tweets import distinct_texts
from longtail.core import hardware

CLIENTS = 32
_LONG_POST = 100_000  # characters, which is the limit


def _answering_port(process: psutil.Process) -> int | None:
    with suppress(psutil.NoSuchProcess):
        for connection in process.net_connections("tcp"):
            if connection.status == psutil.CONN_LISTEN:
                port = connection.laddr.port
                return port if asyncio.run(Caller(port).call("ready?")).status == 200 else None
    return None


@contextmanager
def server(*arguments: object) -> Iterator[tuple[int, psutil.Process]]:
    """Run a module on a port of the system's choice, and wait until it answers."""
    with psutil.Popen([sys.executable, "-m", *map(str, arguments), "--port", "0"]) as process:
        try:
            while not (port := _answering_port(process)):
                if process.poll() is not None:
                    raise SystemExit("the server has stopped")
                time.sleep(0.2)
            yield port, process
        finally:
            if process.poll() is None:
                process.terminate()


def milliseconds(replies: list[Reply]) -> dict[str, float]:
    found = np.percentile([1000 * reply.seconds for reply in replies], [50, 95, 100]).round(1)
    return dict(zip(("median", "p95", "longest"), found.tolist(), strict=True))


def against_predict(model: Path, texts: list[str], replies: list[Reply]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        source, target = f"{scratch}/in.parquet", f"{scratch}/out.parquet"
        pq.write_table(pa.table({"text": texts}), source)
        command = ["longtail", "predict", str(model), source, "-o", target, "--device", "cpu"]
        subprocess.run([sys.executable, "-m", *command], check=True)
        wanted = pq.read_table(target).to_pylist()
    found = [json.loads(reply.body)["predictions"][0] for reply in replies]
    pairs = list(zip(found, wanted, strict=True))
    gaps = (abs(p - row[f"p_{c}"]) for own, row in pairs for c, p in own["probabilities"].items())
    same = sum(own["label"] == row["label"] for own, row in pairs)
    return {"tweets": len(pairs), "same_labels": same, "largest_difference": max(gaps)}


async def beside_a_long_post(port: int, texts: list[str]) -> dict[str, Any]:
    caller, replies = Caller(port), []
    long = asyncio.create_task(caller.call(" ".join(texts)[:_LONG_POST]))
    for text in cycle(texts):
        if long.done():
            break
        replies.append(await caller.call(text))
    return {"long_post_seconds": round(long.result().seconds, 1), "ms": milliseconds(replies)}


async def overload(
    port: int, process: psutil.Process, texts: list[str], rate: float, seconds: int
) -> dict[str, Any]:
    start, sent, memory = time.perf_counter(), int(rate * seconds), []
    sending = asyncio.create_task(Caller(port).at_rate(rate, islice(cycle(texts), sent)))
    while not sending.done():
        await asyncio.wait([sending], timeout=seconds / 10)
        memory.append(round(process.memory_info().rss / 1e6))
    replies = sending.result()
    return {
        "sent": sent,
        "seconds": round(time.perf_counter() - start),
        "by_status": Counter(reply.status for reply in replies),
        "with_retry_after": sum(reply.has_retry_after for reply in replies),
        "ms_when_answered": milliseconds([reply for reply in replies if reply.status == 200]),
        "megabytes": memory,
    }


def library_rate(folder: Path, texts: list[str]) -> float:
    model = longtail.load(folder, device="cpu")
    model.predict_proba(texts[-200:])
    start = time.perf_counter()
    model.predict_proba(texts)
    return len(texts) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model folder of the BERT family")
    parser.add_argument("tweets", type=Path, nargs="+", help="files or folders of tweets")
    parser.add_argument("--sample", type=int, default=6000, help="tweets for each rate")
    parser.add_argument("--overload", type=int, default=300, help="seconds at twice its capacity")
    arguments = parser.parse_args()
    model, every = arguments.model, distinct_texts(arguments.tweets)
    texts, others = every[: arguments.sample], every[arguments.sample :] or every
    library = library_rate(model, texts)
    with server("benchmarks.pipeline_server", model) as (port, _):
        plain = {
            route: asyncio.run(Caller(port, route).with_clients(CLIENTS, texts[:1000]))[1]
            for route in ("/predict", "/predict-in-turn")
        }
    with server("longtail", "serve", model, "--device", "cpu") as (port, process):
        alone, _ = asyncio.run(Caller(port).with_clients(1, others[:1000]))
        replies, rate = asyncio.run(Caller(port).with_clients(CLIENTS, texts))
        result = {
            "device": hardware.device_model("cpu"),
            "ms_alone": milliseconds(alone),
            "ms_under_load": milliseconds(replies),
            "per_second": {"server": round(rate), "library": round(library)},
            "plain_handler_per_second": {route: round(own) for route, own in plain.items()},
            "share_of_library": round(rate / library, 2),
            "times_the_plain_handler": round(rate / max(plain.values()), 2),
            "against_predict": against_predict(model, texts, replies),
            "beside_a_long_post": asyncio.run(beside_a_long_post(port, others)),
            "overload": asyncio.run(overload(port, process, every, 2 * rate, arguments.overload)),
        }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
