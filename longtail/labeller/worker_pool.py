"""Sharing tasks among workers in other processes, and replacing those that die.

The libraries' own pools do not do this. One death breaks a whole `ProcessPoolExecutor`, and
`multiprocessing.Pool` loses the dead worker's task. Ray's `max_task_retries` sends a task to the
same actor again, so it would wait for a lost machine while other workers are idle.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, Protocol, TypeVar

from longtail.core.console import log
from longtail.core.errors import LongtailError

T = TypeVar("T")
R = TypeVar("R")
_ATTEMPTS = 3


class WorkerLostError(Exception):
    """The worker's process or machine is gone."""


class Worker(Protocol):
    """A `Labeller` somewhere else. It loads its model while the first call waits.

    Several threads may call it at once, and it answers them in turn.
    """

    def call(self, method: str, *arguments: object) -> Any: ...

    def stop(self) -> None: ...


class WorkerPool:
    """Calls go to whichever worker is idle. Any number of threads may make them.

    Each worker takes `depth` calls at once, so that the next can arrive while it works on one.
    """

    def __init__(self, start: Callable[[int], Worker], size: int, depth: int = 1) -> None:
        self.size, self._start, self._depth = size, start, depth
        self._workers = [start(index) for index in range(size)]
        # An index and its worker for each free place, or an error that ends every call.
        self._idle: SimpleQueue[tuple[int, Worker] | Exception] = SimpleQueue()
        self._lost: list[Worker] = []
        self._stopped, self._lock = False, threading.Lock()

    def ready(self) -> Any:
        """Wait for the workers, and give the placement that they share."""
        hint = threading.Timer(120, log.info, ["still waiting for workers; is there room for all?"])
        hint.start()
        try:
            placements = {self._placement(index) for index in range(self.size)}
        finally:
            hint.cancel()
        if len(placements) > 1:
            raise LongtailError(
                f"the workers differ ({' and '.join(sorted(map(str, placements)))}); name one "
                "precision, and install the same packages on each machine"
            )
        self._common_placement = placements.pop()
        for slot in list(enumerate(self._workers)) * self._depth:
            self._idle.put(slot)
        return self._common_placement

    def _placement(self, index: int) -> Any:
        for _ in range(_ATTEMPTS):
            try:
                return self._workers[index].call("placement")
            except WorkerLostError as error:
                cause = error
                self._restart(index)
        raise LongtailError(
            f"a worker keeps dying as it starts ({cause}); check its machine's memory, and that "
            "longtail is installed there"
        )

    def _restart(self, index: int) -> None:
        with self._lock:
            if self._stopped:
                raise LongtailError("the job has stopped")
            log.info("a worker was lost; starting another")
            self._workers[index].stop()
            self._workers[index] = self._start(index)

    def _replace(self, index: int) -> None:
        try:
            self._restart(index)
            if self._placement(index) != self._common_placement:
                raise LongtailError("a new worker differs from the rest; name one precision")
            for _ in range(self._depth):
                self._idle.put((index, self._workers[index]))
        except Exception as error:
            self._idle.put(error)

    def _lose(self, index: int, worker: Worker) -> None:
        with self._lock:
            if worker in self._lost:  # its other call found that out first
                return
            self._lost.append(worker)
        # The others carry on meanwhile, since a cluster may have no room for a new one.
        threading.Thread(target=self._replace, args=[index], daemon=True).start()

    def call(self, method: str, argument: object) -> Any:
        deaths = 0
        while deaths < _ATTEMPTS:
            slot = self._idle.get()
            if isinstance(slot, Exception):
                self._idle.put(slot)  # for the other threads
                raise slot
            index, worker = slot
            try:
                # A death while idle is not this task's. The check waits for the worker's other
                # call, so a first attempt goes without it.
                if deaths:
                    worker.call("placement")
                deaths += 1
                result = worker.call(method, argument)
            except WorkerLostError:
                self._lose(index, worker)
                continue
            except Exception:
                self._idle.put(slot)
                raise
            self._idle.put(slot)
            return result
        raise LongtailError(
            f"{_ATTEMPTS} workers died on the same tweets; check memory, or use fewer workers, and "
            "run the same command, which keeps the finished shards"
        )

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            self._idle.put(LongtailError("the job has stopped"))
            for worker in self._workers:
                worker.stop()


def ordered_map(function: Callable[[T], R], tasks: Iterable[T], threads: int) -> Iterator[R]:
    """`map`, on threads that keep a few tasks ahead of the consumer and no more.

    `ThreadPoolExecutor.map` would read every task into memory first.
    """
    pool, waiting = ThreadPoolExecutor(threads), deque[Future[R]]()
    source, failure = iter(tasks), None
    try:
        while True:
            try:
                waiting.append(pool.submit(function, next(source)))
            except StopIteration:
                break
            except Exception as error:  # what was read before bad input is still worth keeping
                failure = error
                break
            if len(waiting) >= 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if failure:
        raise failure
