"""Reading and writing labelled shards, whose metadata says which job they belong to."""

import math
from typing import NamedTuple, get_args

import pyarrow as pa
import pyarrow.parquet as pq

from longtail import shards
from longtail.hardware import Precision
from longtail.labelling.storage.folder import ShardFolder
from longtail.runtime.errors import LongtailError
from longtail.runtime.fingerprints import fingerprint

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
