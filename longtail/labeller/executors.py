"""Starting a job's workers, as local processes or Ray actors, and running tasks on them."""

import logging
import multiprocessing
import os
import signal
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from typing import Any
from unittest.mock import patch

from longtail.core.console import log
from longtail.core.errors import LongtailError, first_line
from longtail.core.shards import chunks
from longtail.labeller.records import pack, unpack
from longtail.labeller.settings import LabellingSettings
from longtail.labeller.worker import (
    Labeller,
    Placement,
    Scores,
    WorkerConfig,
    WorkerLayout,
    local_layout,
    ray_layout,
)
from longtail.labeller.worker_pool import Worker, WorkerLostError, WorkerPool, ordered_map
from longtail.models.windows import WINDOW

# Tweets in a task: enough for batches of equal length, few enough to show progress.
TASK_ROWS = {"cpu": 2048, "cuda": 16_384}
_START_METHOD = "spawn"  # CUDA and OpenMP do not survive a fork


@dataclass(frozen=True)
class Executor:
    placement: Placement
    score: Callable[[Iterable[list[str]]], Iterator[Scores]]  # a result for each task, in order

    def task_slices(self, lengths: Iterable[int]) -> Iterator[slice]:
        """Where to cut texts of these lengths into tasks, which hold fewer of them if long."""
        rows = TASK_ROWS[self.placement.device]
        return chunks(lengths, rows, rows * WINDOW)


@contextmanager
def laid_out(
    settings: LabellingSettings, config: WorkerConfig, rows: int | None
) -> Iterator[WorkerLayout]:
    """The layout for about `rows` tweets. Ray, if it is used, is connected during the block."""
    if settings.executor == "ray":
        with _connected(settings.address) as machines:
            yield ray_layout(settings, config, machines)
    else:
        yield local_layout(settings, config, rows)


@contextmanager
def executor(
    settings: LabellingSettings, config: WorkerConfig, rows: int | None
) -> Iterator[Executor]:
    """Workers for about `rows` tweets. The device in `config` may be `auto`."""
    with laid_out(settings, config, rows) as layout, ExitStack() as stack:
        start: Callable[[WorkerConfig], Worker] = _ProcessWorker
        if settings.executor == "ray":
            start = partial(_RayWorker, models=_send_models(config))
        elif len(layout.devices) == 1 and not layout.readers:
            yield _in_this_process(Labeller(replace(config, device=layout.devices[0])))
            return
        configs = [replace(config, device=d, threads=layout.threads) for d in layout.devices]
        # A GPU would be idle while its next task is sent. A CPU's tasks take far longer than that.
        depth = 2 if layout.readers else 1
        workers = WorkerPool(lambda index: start(configs[index]), len(configs), depth)
        stack.callback(workers.stop)
        reader_config = replace(config, device="cpu", precision="fp32", threads=1)
        readers = WorkerPool(lambda _: start(reader_config), layout.readers)
        stack.callback(readers.stop)
        log.info("starting %d workers", workers.size)
        placement = workers.ready()
        if readers.size:
            readers.ready()

        def score(texts: list[str]) -> Scores:
            if readers.size:
                return workers.call("run", readers.call("prepare", texts))
            return workers.call("label", texts)

        threads = depth * workers.size + readers.size
        yield Executor(placement, lambda tasks: ordered_map(score, tasks, threads))


def _in_this_process(labeller: Labeller) -> Executor:
    def score(tasks: Iterable[list[str]]) -> Iterator[Scores]:
        return map(labeller.run, ordered_map(labeller.prepare, tasks, 1))

    return Executor(labeller.placement(), score)


class _ProcessWorker:
    """A process of this machine, with a pipe of its own.

    A `ProcessPoolExecutor`, even of one process, waits for ever if that process is killed while it
    sends a result, and before Python 3.14 it cannot stop a busy one.
    """

    def __init__(self, config: WorkerConfig) -> None:
        context: Any = multiprocessing.get_context(_START_METHOD)
        self._pipe, child_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(config, child_end), daemon=True)
        self._process.start()
        child_end.close()
        self._sending, self._receiving = threading.Lock(), threading.Lock()

    def call(self, method: str, *arguments: object) -> Any:
        try:
            with self._sending:
                self._pipe.send((method, arguments))
                self._receiving.acquire()  # before the next call is sent, to keep their order
            try:
                answer = self._pipe.recv()
            finally:
                self._receiving.release()
        except (EOFError, OSError):
            raise WorkerLostError("its process ended") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def stop(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(config: WorkerConfig, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the job stops its workers itself
    threading.Thread(target=_die_with_parent, daemon=True).start()
    calls: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_receive, args=(pipe, calls), daemon=True).start()
    labeller = None
    for method, arguments in iter(calls.get, None):
        try:
            labeller = labeller or Labeller(config)
            pipe.send(getattr(labeller, method)(*arguments))
        except (LongtailError, OSError) as error:
            pipe.send(error)
        except Exception:
            pipe.send(RuntimeError(f"a worker failed:\n{traceback.format_exc()}"))


def _receive(pipe: Connection, calls: SimpleQueue[Any]) -> None:
    """Take in the next call while the last one runs."""
    try:
        with suppress(EOFError, OSError):
            while True:
                calls.put(pipe.recv())
    finally:
        calls.put(None)


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


@contextmanager
def _connected(address: str) -> Iterator[list[dict[str, float]]]:
    """Join the cluster at `address`, or start a `local` one, and give each machine's resources."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # or a late thread could start a Ray of its own
    if address == "local":
        # Despite its name, this keeps Ray to loopback on any system. It is read on import.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray

    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address == "local":
            # Ray 2.61 has no setting that stops this process, which actors do not need. Even with
            # the dashboard and usage reports off, it runs `UsageStatsHead`, and that queries three
            # clouds' metadata services before it looks at whether reports are wanted.
            with patch("ray._private.node.Node.start_api_server"):
                ray.init(address, include_dashboard=False, **options)
        else:
            ray.init(address, **options)
    except (OSError, ValueError, RuntimeError) as error:
        raise LongtailError(
            f"cannot reach Ray at {address} ({first_line(error)}); start it with `ray start`, or "
            "set the address to local"
        ) from None
    try:
        yield [node["Resources"] for node in ray.nodes() if node["Alive"]]
    finally:
        ray.shutdown()


def _send_models(config: WorkerConfig) -> list[Any]:
    """References to the teacher's folder and the engine's, which every worker will fetch."""
    import ray

    return [folder and ray.put(pack(folder)) for folder in (config.model, config.engine)]


class _Actor:
    def __init__(self, config: WorkerConfig, models: list[Any]) -> None:
        self._config, self._models = config, models
        self._labeller: Labeller | None = None

    def call(self, method: str, *arguments: object) -> Any:
        try:
            self._labeller = self._labeller or self._load()
            return getattr(self._labeller, method)(*arguments)
        except (LongtailError, OSError) as error:
            return error  # raised, it would arrive wrapped in a traceback

    def _load(self) -> Labeller:
        import ray

        with tempfile.TemporaryDirectory() as scratch:
            model, engine = (
                packed and unpack(ray.get(packed), Path(scratch, str(number)))
                for number, packed in enumerate(self._models)
            )
            return Labeller(replace(self._config, model=model, engine=engine))


class _RayWorker:
    def __init__(self, config: WorkerConfig, models: list[Any]) -> None:
        import ray

        needs = {"num_cpus": config.threads, "num_gpus": int(config.device == "cuda")}
        self._actor: Any = ray.remote(_Actor).options(**needs).remote(config, models)

    def call(self, method: str, *arguments: object) -> Any:
        import ray
        from ray.exceptions import OutOfMemoryError, RayActorError

        try:
            answer = ray.get(self._actor.call.remote(method, *arguments))
        except (RayActorError, OutOfMemoryError) as error:
            raise WorkerLostError(str(error).strip().splitlines()[-1]) from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def stop(self) -> None:
        import ray

        ray.kill(self._actor)
