"""Workers that are processes of this machine."""

import multiprocessing
import os
import signal
import threading
import traceback
from multiprocessing.connection import Connection
from typing import Any

from longtail.labelling.crew import LostError
from longtail.labelling.labeller import Assignment, Labeller
from longtail.runtime.errors import LongtailError


class ProcessWorker:
    def __init__(self, assignment: Assignment) -> None:
        context = multiprocessing.get_context("spawn")  # CUDA and OpenMP do not survive a fork
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(assignment, theirs), daemon=True)
        self._process.start()
        theirs.close()

    def call(self, method: str, *arguments: object) -> Any:
        try:
            self._pipe.send((method, arguments))
            answer = self._pipe.recv()
        except (EOFError, OSError):
            raise LostError("its process ended") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def stop(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(assignment: Assignment, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the job stops its workers itself
    threading.Thread(target=_die_with_parent, daemon=True).start()
    labeller = None
    while True:
        try:
            method, arguments = pipe.recv()
        except EOFError:
            return
        try:
            labeller = labeller or Labeller(assignment)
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
