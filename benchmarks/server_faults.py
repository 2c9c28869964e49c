"""Time a good client of `longtail serve` while other clients misbehave, and then time SIGTERM.

    python -m benchmarks.server_faults models/student data/pool

The server listens on loopback, and may open 256 files, as after `ulimit -n 256`. During each fault
the good client sends short posts, and now and then a post of 3,000 characters, each on a new
connection. SIGTERM comes while all the faults are going on at once.
"""

import argparse
import asyncio
import json
import resource
import time
from collections import Counter
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks.http_load import Caller, Reply
from benchmarks.tweets import distinct_texts
from benchmarks.web_server import milliseconds, server
from longtail.server.app import MAX_BODY
from longtail.server.perspective import ROUTE


class Fault(NamedTuple):
    clients: int
    sent: bytes
    seconds: float = 3600  # after which each client leaves, and another comes


def _post(route: str, body: str, missing: int = 0) -> bytes:
    head = f"POST {route} HTTP/1.1\r\nHost: a\r\nContent-Length: {len(body) + missing}\r\n"
    return f"{head}Content-Type: multipart/mixed; boundary=b\r\n\r\n{body}".encode()


def faults(texts: list[str]) -> dict[str, Fault]:
    text = " ".join(islice(cycle(texts), 50_000)).encode("ascii", "ignore").decode()
    posts = [text[start : start + 18_000] for start in range(0, 1_800_000, 18_000)]
    comments = (
        json.dumps({"comment": {"text": text}, "requestedAttributes": {"TOXICITY": {}}})
        for text in islice(cycle(texts), 1000)
    )
    batch = "".join(f"--b\n\nPOST {ROUTE} HTTP/1.1\n\n{each}\n" for each in comments) + "--b--"
    script = b"GET /static-offline-docs/swagger-ui-bundle.js HTTP/1.1\r\nHost: a\r\n\r\n"
    return {
        "none": Fault(0, b""),
        "silent": Fault(260, b""),
        "silent_and_returning": Fault(260, b"", 0.5),
        "stalled_uploads": Fault(32, _post("/predict", " " * (MAX_BODY - 1), missing=1)),
        "gone": Fault(8, _post("/predict", json.dumps({"text": text[:100_000]})), 0.2),
        "longest_request": Fault(
            1, _post("/predict", json.dumps({"texts": posts, "explain": True}))
        ),
        "batches": Fault(4, _post("/batch", batch), 5),
        "not_reading": Fault(4, script * 20),
    }


async def _misbehave(port: int, fault: Fault) -> None:
    while True:
        with suppress(OSError):
            _, writer = await asyncio.open_connection("127.0.0.1", port)
            try:
                writer.write(fault.sent)
                await asyncio.sleep(fault.seconds)
            finally:
                writer.transport.abort()
        await asyncio.sleep(0.01)


def _start(port: int, *faults: Fault) -> list[asyncio.Task]:
    return [asyncio.create_task(_misbehave(port, f)) for f in faults for _ in range(f.clients)]


async def _behave(port: int, texts: list[str], seconds: int) -> dict[str, Any]:
    short, long, end = list[Reply](), list[Reply](), time.perf_counter() + seconds
    while time.perf_counter() < end:
        short += [await Caller(port).call(text) for text in texts[len(short) :][:20]]
        long.append(await Caller(port).call(" ".join(texts[len(short) :][:200])[:3000]))
    statuses = Counter(reply.status for reply in short + long)
    return {"by_status": statuses, "short_ms": milliseconds(short), "long_ms": milliseconds(long)}


async def beside(port: int, fault: Fault, texts: list[str], seconds: int) -> dict[str, Any]:
    others = _start(port, fault)
    # On a loop of its own, so that only the server can hold it up.
    result = await asyncio.to_thread(lambda: asyncio.run(_behave(port, texts, seconds)))
    for task in others:
        task.cancel()
    return result


async def seconds_to_exit(port: int, process: psutil.Process, *faults: Fault) -> float:
    others = _start(port, *faults)
    await asyncio.sleep(2)
    start = time.perf_counter()
    process.terminate()
    await asyncio.to_thread(process.wait)
    for task in others:
        task.cancel()
    return round(time.perf_counter() - start, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model folder")
    parser.add_argument("tweets", type=Path, nargs="+", help="files or folders of tweets")
    parser.add_argument("--seconds", type=int, default=10, help="for each fault")
    arguments = parser.parse_args()
    texts = list(islice(cycle(distinct_texts(arguments.tweets)), 100_000))
    every, result = faults(texts), dict[str, Any]()
    with server("longtail", "serve", arguments.model, "--device", "cpu") as (port, process):
        process.rlimit(resource.RLIMIT_NOFILE, (256, 256))
        for name, fault in every.items():
            result[name] = asyncio.run(beside(port, fault, texts, arguments.seconds))
        result["seconds_to_exit"] = asyncio.run(seconds_to_exit(port, process, *every.values()))
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
