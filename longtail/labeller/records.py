"""What a job keeps beside its shards: its fitted engine, its teacher's identity and its input.

A job knows its teacher by a digest of what scoring reads. One that release 0.1.0 began has a digest
of the whole model folder in its shards and its fitted engine, and goes on under that one. It cannot
be computed again once the model's card is edited, so a file in the folder pairs the two digests.
"""

import hashlib
import io
import json
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from longtail.core import shards
from longtail.core.console import progress
from longtail.core.errors import LongtailError
from longtail.core.files import files_fingerprint, fingerprint
from longtail.core.paths import files_under
from longtail.labeller.folder import ShardFolder, stamps
from longtail.models.folder import scoring_fingerprint

RECORD, MODELS = "_engine.json", "_engine.zip"
SAMPLE_SCORES = "_sample-*.safetensors"  # the teacher's, kept only until the fit is done
_SAMPLE_NAMES = SAMPLE_SCORES.replace("*", "[0-9a-f]" * 20)
_ALIAS = "_model.json"
# Keys that every release has written.
_KEYS = {
    shards.MANIFEST: {"format_version", "rows", "shards"},
    RECORD: {"purpose", "models"},
    _ALIAS: {"scoring", "whole_folder"},
}


class EngineRecord(BaseModel):
    format_version: int = shards.FORMAT_VERSION
    purpose: str  # a fingerprint of the teacher, the settings and the sample
    models: str  # the SHA-256 of MODELS
    steps: list[str]
    device: str  # the kind that the steps were made for
    agreement: dict[str, Any]
    fit_seconds: float
    engine: str | None = None  # its name, which release 0.1.0 did not record

    @property
    def digest(self) -> str:
        return fingerprint(self.purpose, self.models)


def pack(folder: Path) -> bytes:
    """A zip without times, so that the same files give the same bytes."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for file in files_under(folder):
            archive.writestr(zipfile.ZipInfo(str(file.relative_to(folder))), file.read_bytes())
    return content.getvalue()


def unpack(content: bytes, folder: Path) -> Path:
    zipfile.ZipFile(io.BytesIO(content)).extractall(folder)
    return folder


def read_record(folder: ShardFolder) -> EngineRecord | None:
    return folder.read_as(RECORD, EngineRecord)


def restore_models(folder: ShardFolder, record: EngineRecord, target: Path) -> bool:
    """Unpack the models into `target` if they are undamaged, and say whether they were."""
    models = folder.read(MODELS) or b""
    if hashlib.sha256(models).hexdigest() != record.models:
        return False
    unpack(models, target)
    return True


def save_engine(folder: ShardFolder, record: EngineRecord, models: bytes) -> None:
    # The record comes first and goes last, since it shows that the models are not a user's file.
    folder.write(RECORD, record.model_dump_json(indent=2).encode())
    folder.write(MODELS, models)
    for name in folder.names(_SAMPLE_NAMES):
        folder.remove(name)


def discard_engine(folder: ShardFolder) -> None:
    for name in (*folder.names(_SAMPLE_NAMES), MODELS, RECORD):
        folder.remove(name)


class _Alias(BaseModel):
    scoring: str
    whole_folder: str


def teacher_fingerprint(
    folder: ShardFolder, model: Path, engine_purpose: Callable[[str], str] | None
) -> str:
    """The fingerprint of `model` that the job in `folder` was begun with, or else a new job's.

    A fitted engine with no shards yet names its teacher only within its `purpose`.
    `engine_purpose` gives this job's for a teacher's fingerprint, and is None if it fits nothing.
    """
    scoring, stamp = scoring_fingerprint(model), next(stamps(folder), None)
    record = read_record(folder) if engine_purpose else None

    def begun_with(teacher: str) -> bool:
        if stamp:
            return teacher == stamp.model
        return bool(engine_purpose and record and engine_purpose(teacher) == record.purpose)

    if not (stamp or record) or begun_with(scoring):
        return scoring
    alias = folder.read_as(_ALIAS, _Alias)
    if alias and alias.scoring == scoring and begun_with(alias.whole_folder):
        return alias.whole_folder
    if begun_with(whole_folder := files_fingerprint(model)):
        alias = _Alias(scoring=scoring, whole_folder=whole_folder)
        folder.write(_ALIAS, alias.model_dump_json(indent=2).encode())
        return whole_folder
    return scoring


def discard_unused_alias(folder: ShardFolder, teacher: str) -> None:
    """Remove the pair that an overwritten job left."""
    if (alias := folder.read_as(_ALIAS, _Alias)) is None or alias.whole_folder != teacher:
        folder.remove(_ALIAS)


class _Versioned(BaseModel):
    format_version: int


def check_records(folder: ShardFolder) -> None:
    """Stop, before any work, at a newer release's file or a user's that the job would replace."""
    for name in (shards.MANIFEST, RECORD):
        if record := folder.read_as(name, _Versioned):  # a damaged one is written again
            shards.check_version(str(folder), record.format_version)
    for name in folder.names("_*"):
        if name in (*_KEYS, MODELS) and not _written_by_a_job(folder, name):
            raise LongtailError(
                f"{folder}/{name} was not written by longtail, which needs that name; move the "
                "file, or choose another folder"
            )


def _written_by_a_job(folder: ShardFolder, name: str) -> bool:
    if name in _KEYS:
        try:
            content = json.loads(folder.read(name) or b"")
        except ValueError:
            pass  # beside a job's other files, it is the job's own and is damaged
        else:
            return isinstance(content, dict) and content.keys() >= _KEYS[name]
    return bool(read_record(folder) or ((stamp := next(stamps(folder), None)) and stamp.model))


class DiskBuffer:
    """The whole input, so that it can be counted and sampled before it is labelled."""

    def __init__(
        self, tables: Iterable[pa.Table], file: IO[bytes], longest: int | None = None
    ) -> None:
        """Texts in a sample are cut to their first `longest` characters."""
        self._longest = longest
        self._file, self._sizes, self.rows = file, [], 0
        options = pa.ipc.IpcWriteOptions(compression="zstd")
        with progress("reading", "tweets") as bar:
            for table in tables:
                content = pa.BufferOutputStream()
                with pa.ipc.new_stream(content, table.schema, options=options) as writer:
                    writer.write_table(table)
                self._sizes.append(file.write(content.getvalue()))
                self.rows += len(table)
                bar.update(len(table))

    def __iter__(self) -> Iterator[pa.Table]:
        self._file.seek(0)
        for size in self._sizes:
            yield pa.ipc.open_stream(self._file.read(size)).read_all()

    def sample(self, size: int) -> list[str]:
        """The texts of a uniform sample of the rows, in random order, and the same every time."""
        chosen = np.random.default_rng(0).choice(self.rows, size, replace=False)
        texts, start = np.empty(size, object), 0
        for table in self:
            here = (chosen >= start) & (chosen < start + len(table))
            whole = table["text"].take(chosen[here] - start).to_pylist()
            texts[here] = [text[: self._longest] for text in whole]
            start += len(table)
        return texts.tolist()


@contextmanager
def buffered(
    tables: Iterable[pa.Table], folder: Path, longest: int | None = None
) -> Iterator[DiskBuffer]:
    with tempfile.TemporaryFile(dir=folder) as file:  # nameless, so not even a kill leaves it
        yield DiskBuffer(tables, file, longest)
