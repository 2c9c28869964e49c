"""A job's output folder, local or remote: its lock, and the shards that it holds."""

import math
import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import NamedTuple, get_args

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout
from fsspec.implementations.local import LocalFileSystem

from longtail.core import shards
from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.core.files import PARTIAL, copy_permissions, fingerprint
from longtail.core.hardware import Precision
from longtail.core.paths import Url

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


_FINGERPRINT, _MODEL, _PRECISION = "longtail.fingerprint", "longtail.model", "longtail.precision"
_CHARACTERS = "longtail.shard_characters"


class JobIdentity(NamedTuple):
    """All that decides a row besides its tweet."""

    model: str  # the teacher's fingerprint
    precision: str
    engine: str | None  # the fitted engine's fingerprint

    def shard_fingerprint(self, tweets: pa.Table) -> str:
        return fingerprint(*filter(None, self), tweets.to_pydict())


def write_shard(
    folder: ShardFolder,
    name: str,
    rows: pa.Table,
    identity: JobIdentity,
    shard_fingerprint: str,
    characters: float = math.inf,
) -> None:
    metadata = {
        _FINGERPRINT: shard_fingerprint,
        _MODEL: identity.model,
        _PRECISION: identity.precision,
    }
    if characters < math.inf:
        metadata[_CHARACTERS] = str(int(characters))
    content = pa.BufferOutputStream()
    pq.write_table(rows.replace_schema_metadata(metadata), content, write_page_checksum=True)
    folder.remove(shards.MANIFEST)  # or an interrupted job would look finished
    folder.write(name, content.getvalue().to_pybytes())


def read_shard(folder: ShardFolder, name: str) -> pa.Table | None:
    """A shard, or None if it is missing or any part of it is damaged."""
    if (content := folder.read(name)) is None:
        return None
    try:
        return pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True).read()
    except (OSError, ValueError):
        return None


def stored_fingerprint(shard: pa.Table) -> str:
    return _metadata(shard, _FINGERPRINT)


def stored_precision(shard: pa.Table) -> str:
    return _metadata(shard, _PRECISION)


def model_begun_with(folder: ShardFolder) -> str | None:
    """The teacher's fingerprint in the first undamaged shard, if there is one."""
    for name in folder.names(shards.PATTERN):
        if (shard := read_shard(folder, name)) is not None:
            return _metadata(shard, _MODEL)
    return None


def characters_begun_with(folder: ShardFolder) -> float | None:
    """The characters at which the job's shards end: infinite if rows alone end them.

    Release 0.1.0 had no such limit. Its shards may lie among newer ones, after `--overwrite`.
    """
    found = None
    for name in folder.names(shards.PATTERN):
        if (shard := read_shard(folder, name)) is not None:
            if (stored := _metadata(shard, _CHARACTERS)).isdecimal():
                return int(stored)
            found = math.inf
    return found


def precision_begun_in(folder: ShardFolder, model: str) -> str | None:
    """The precision of the first shard, if the teacher with the fingerprint `model` labelled it."""
    shard = read_shard(folder, shards.shard_name(0))
    if shard is None or _metadata(shard, _MODEL) != model:
        return None
    return found if (found := stored_precision(shard)) in get_args(Precision) else None


def foreign_shard_error(folder: ShardFolder, name: str) -> LongtailError:
    return LongtailError(
        f"{folder}/{name} comes from another model, input or setting; choose a folder other "
        f"than {folder}, or pass --overwrite to replace its shards"
    )


def check_shard_names(folder: ShardFolder) -> None:
    """Stop, before any work, at shards that another program wrote under names of its own."""
    for name in folder.names(shards.PATTERN):
        number = name.removeprefix("part-").removesuffix(".parquet")
        if not (number.isdecimal() and name == shards.shard_name(int(number))):
            raise foreign_shard_error(folder, name)


def _metadata(shard: pa.Table, key: str) -> str:
    return (shard.schema.metadata or {}).get(key.encode(), b"").decode(errors="replace")
