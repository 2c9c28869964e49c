"""The folder that a job writes to, on a disk or behind a URL: one run at a time, whole files."""

import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout
from fsspec.implementations.local import LocalFileSystem

from longtail import shards
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError
from longtail.runtime.partials import PARTIAL
from longtail.runtime.permissions import copy_permissions
from longtail.runtime.urls import Url

HEARTBEAT_SECONDS = 10.0
_LOCK, _LEASE = ".lock", ".lease"


class ShardFolder:
    def __init__(self, place: Path | Url) -> None:
        self.place = place
        self._system = place.system if isinstance(place, Url) else LocalFileSystem()
        self._path = place.path if isinstance(place, Url) else str(place.resolve())
        self._token: bytes | None = None

    def __str__(self) -> str:
        return str(self.place)

    @property
    def whole_name(self) -> str:
        return str(self._system.unstrip_protocol(self._path))

    def names(self, pattern: str) -> list[str]:
        try:
            listed = self._system.ls(self._path, detail=False)
        except FileNotFoundError:
            return []
        return sorted(n for path in listed if fnmatch(n := PurePosixPath(path).name, pattern))

    def read(self, name: str) -> bytes | None:
        try:
            return self._system.cat_file(f"{self._path}/{name}")
        except FileNotFoundError:
            return None

    def write(self, name: str, content: bytes) -> None:
        self._check_lease()
        self._replace(name, content)

    def remove(self, name: str) -> None:
        self._check_lease()
        self._delete(name)

    def _delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._system.rm_file(f"{self._path}/{name}")

    def _replace(self, name: str, content: bytes) -> None:
        partial = f".{name}{PARTIAL}{os.getpid()}"
        try:
            self._system.pipe_file(f"{self._path}/{partial}", content)
            if isinstance(self.place, Path):
                copy_permissions(Path(self._path, name), Path(self._path, partial))
            self._system.mv(f"{self._path}/{partial}", f"{self._path}/{name}")
        except OSError as error:
            self._delete(partial)
            raise LongtailError(
                f"cannot write {self}/{name} ({error.strerror or error}); mend that and run the "
                "same command, which keeps the finished shards"
            ) from None

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs out, and clear what a killed one left half written."""
        self._system.makedirs(self._path, exist_ok=True)
        with self._leased() if isinstance(self.place, Url) else self._locked():
            for own in (shards.PATTERN, "_*"):  # any other may be a live run's, such as predict's
                for name in self.names(f".{own}{PARTIAL}*"):
                    self.remove(name)
            yield

    def _in_use(self) -> LongtailError:
        return LongtailError(f"another run is writing to {self}; wait, or use another")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            lock = FileLock(Path(self._path, _LOCK)).acquire(timeout=0)
        except Timeout:
            raise self._in_use() from None
        with lock:
            yield

    @contextmanager
    def _leased(self) -> Iterator[None]:
        """An object store has no locks, so the owner keeps rewriting a file while it lives.

        No clocks are compared. Should two runs start at once, or one wake after it was taken for
        dead, the one whose name is not in the file stops at its next write.
        """
        if (found := self.read(_LEASE)) is not None:
            log.info("%s was in use; waiting to see whether that run still lives", self)
            for _ in range(6):
                time.sleep(HEARTBEAT_SECONDS / 2)
                if self.read(_LEASE) not in (found, None):
                    raise self._in_use()
        self._token = token = uuid.uuid4().hex.encode()
        self._replace(_LEASE, token)
        finished = threading.Event()

        def renew() -> None:
            while not finished.wait(HEARTBEAT_SECONDS):
                with suppress(OSError, LongtailError):  # the job's own next write reports it
                    self.write(_LEASE, b"%s %d" % (token, time.monotonic_ns()))

        heartbeat = threading.Thread(target=renew, daemon=True)
        heartbeat.start()
        try:
            yield
        finally:
            finished.set()
            heartbeat.join()
            with suppress(LongtailError):
                self.remove(_LEASE)
            self._token = None

    def _check_lease(self) -> None:
        if self._token and not (self.read(_LEASE) or b"").startswith(self._token):
            raise self._in_use()
