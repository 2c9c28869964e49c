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

from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError

T = TypeVar("T")
R = TypeVar("R")
_ATTEMPTS = 3


class WorkerLostError(Exception):
    """The worker's process or machine is gone."""


class Worker(Protocol):
    """A `Labeller` somewhere else. It loads its model while the first call waits."""

    def call(self, method: str, *arguments: object) -> Any: ...

    def stop(self) -> None: ...


class WorkerPool:
    """Calls go to whichever worker is idle. Any number of threads may make them."""

    def __init__(self, start: Callable[[int], Worker], size: int) -> None:
        self.size, self._start = size, start
        self._workers = [start(index) for index in range(size)]
        # The idle workers' indices, or an error that ends every call.
        self._idle: SimpleQueue[int | Exception] = SimpleQueue()
        self._stopped, self._lock = False, threading.Lock()

    def ready(self) -> Any:
        """Wait for the workers, and give the placement that they share."""
        hint = threading.Timer(120, log.info, ["still waiting for workers; is there room for all?"])
        hint.start()
        try:
            found = {self._placement(index) for index in range(self.size)}
        finally:
            hint.cancel()
        if len(found) > 1:
            raise LongtailError(
                f"the workers differ ({' and '.join(sorted(map(str, found)))}); name one "
                "precision, and install the same packages on each machine"
            )
        self._common_placement = found.pop()
        for index in range(self.size):
            self._idle.put(index)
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
            self._idle.put(index)
        except Exception as error:
            self._idle.put(error)

    def call(self, method: str, argument: object) -> Any:
        deaths = 0
        while deaths < _ATTEMPTS:
            index = self._idle.get()
            if isinstance(index, Exception):
                self._idle.put(index)  # for the other threads
                raise index
            try:
                self._workers[index].call("placement")  # a death while idle is not this task's
                deaths += 1
                result = self._workers[index].call(method, argument)
            except WorkerLostError:
                # The others carry on meanwhile, since a cluster may have no room for it.
                threading.Thread(target=self._replace, args=[index], daemon=True).start()
                continue
            except Exception:
                self._idle.put(index)
                raise
            self._idle.put(index)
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
