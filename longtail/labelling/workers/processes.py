"""Workers that are processes of this machine.

Each has a pipe of its own. A `ProcessPoolExecutor`, even of one process, waits for ever if that
process is killed while it sends a result, and before Python 3.14 it cannot stop a busy one.
"""

import multiprocessing
import os
import signal
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from longtail.labelling.workers.labeller import Labeller, WorkerConfig
from longtail.labelling.workers.pool import WorkerLostError
from longtail.runtime.errors import LongtailError

_START_METHOD = "spawn"  # CUDA and OpenMP do not survive a fork


class ProcessWorker:
    def __init__(self, assignment: WorkerConfig) -> None:
        context: Any = multiprocessing.get_context(_START_METHOD)
        self._pipe, child_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(assignment, child_end), daemon=True)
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
