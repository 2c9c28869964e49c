"""Workers that are processes of this machine.

Each has a pipe of its own. A `ProcessPoolExecutor`, even of one process, waits for ever if that
process is killed while it sends a result, and before Python 3.14 it cannot stop a busy one.
"""

import multiprocessing
import os
import signal
import threading
import traceback
from multiprocessing.connection import Connection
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

    def call(self, method: str, *arguments: object) -> Any:
        try:
            self._pipe.send((method, arguments))
            answer = self._pipe.recv()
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
    labeller = None
    while True:
        try:
            method, arguments = pipe.recv()
        except EOFError:
            return
        try:
            labeller = labeller or Labeller(config)
            pipe.send(getattr(labeller, method)(*arguments))
        except (LongtailError, OSError) as error:
            pipe.send(error)
        except Exception:
            pipe.send(RuntimeError(f"a worker failed:\n{traceback.format_exc()}"))


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
