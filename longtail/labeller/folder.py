"""A job's output folder, local or remote: its lock, and the shards that it holds.

Each shard's metadata says which job wrote it, so a job can tell its own from a stranger's.
"""

import math
import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout
from fsspec.implementations.local import LocalFileSystem
from pydantic import BaseModel, ValidationError

from longtail.core import shards
from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.core.files import PARTIAL, copy_permissions
from longtail.core.paths import Url
from longtail.models.windows import WINDOW

HEARTBEAT_SECONDS = 10.0
_LOCK, _LEASE = ".lock", ".lease"
_FEWEST_CHARACTERS = 50_000 * WINDOW
_KEY_PREFIX = "longtail."  # of a stamp's fields, in a shard's metadata

_Record = TypeVar("_Record", bound=BaseModel)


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

    def read_as(self, name: str, kind: type[_Record]) -> _Record | None:
        """A JSON file, or None if it is missing or damaged."""
        try:
            return kind.model_validate_json(self.read(name) or b"")
        except ValidationError:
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
            for pattern in (shards.PATTERN, "_*"):  # any other may be a live run's, like predict's
                for name in self.names(f".{pattern}{PARTIAL}*"):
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
        if (lease := self.read(_LEASE)) is not None:
            log.info("%s was in use; waiting to see whether that run still lives", self)
            for _ in range(6):
                time.sleep(HEARTBEAT_SECONDS / 2)
                if self.read(_LEASE) not in (lease, None):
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


class Stamp(NamedTuple):
    """What a shard's metadata says of its job. A field that it lacks is empty."""

    fingerprint: str  # of all that decides its rows
    model: str  # the teacher's fingerprint
    precision: str
    shard_characters: str  # at which the job's shards end early

    @classmethod
    def of(cls, shard: pa.Table) -> Self:
        metadata = shard.schema.metadata or {}
        values = (metadata.get((_KEY_PREFIX + key).encode(), b"") for key in cls._fields)
        return cls(*(value.decode(errors="replace") for value in values))


def write_shard(folder: ShardFolder, name: str, rows: pa.Table, stamp: Stamp) -> None:
    metadata = {_KEY_PREFIX + key: value for key, value in stamp._asdict().items() if value}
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


def stamps(folder: ShardFolder) -> Iterator[Stamp]:
    """Those of the undamaged shards, in order."""
    for name in folder.names(shards.PATTERN):
        if (shard := read_shard(folder, name)) is not None:
            yield Stamp.of(shard)


def shard_characters(folder: ShardFolder, rows: int, *, overwrite: bool) -> float:
    """The characters at which a shard of up to `rows` ends early. Posts of a tweet's length fit.

    A job resumes with the limit that it began with, so that its shards end where they did.
    Release 0.1.0 had none. Its shards may lie among newer ones, after `--overwrite`.
    """
    limit: float = max(rows * WINDOW, _FEWEST_CHARACTERS)
    if not overwrite:
        for stamp in stamps(folder):
            if stamp.shard_characters.isdecimal():
                return int(stamp.shard_characters)
            limit = math.inf
    return limit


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
