"""Folders of Parquet shards, taking a table's column, and cutting a run of texts into parts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from longtail.core.errors import LongtailError
from longtail.core.files import read_json, write_json

FORMAT_VERSION = 1
PATTERN = "part-*.parquet"
MANIFEST = "_manifest.json"  # Parquet readers pass over names that start with an underscore


def shard_name(number: int) -> str:
    return f"part-{number:06d}.parquet"


def manifest(sizes: Sequence[int], **facts: Any) -> dict[str, Any]:
    shards = [{"file": shard_name(number), "rows": rows} for number, rows in enumerate(sizes)]
    return {"format_version": FORMAT_VERSION, "rows": sum(sizes), **facts, "shards": shards}


def write_manifest(folder: Path, sizes: Sequence[int], **facts: Any) -> None:
    write_json(folder / MANIFEST, manifest(sizes, **facts))


def check_version(folder: str, version: int) -> None:
    if version > FORMAT_VERSION:
        raise LongtailError(
            f"{folder} has shard format {version}, and this longtail reads up to {FORMAT_VERSION}; "
            "upgrade longtail"
        )


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise LongtailError(f"{folder} has no {MANIFEST}; finish the job that writes it")
    content = read_json(folder / MANIFEST)
    check_version(str(folder), content["format_version"])
    return content


def read_shards(folder: Path, columns: list[str] | None = None) -> Iterator[pa.Table]:
    """Each shard in turn."""
    for shard in read_manifest(folder)["shards"]:
        path = folder / shard["file"]
        try:
            table = pq.ParquetFile(path, page_checksum_verification=True).read(columns)
        except (OSError, ValueError):
            table = None
        if table is None or len(table) != shard["rows"]:
            raise LongtailError(f"{path} is missing or damaged; rerun the job that writes it")
        yield table


def column_values(values: Any, role: str) -> list[Any]:
    """The values as a list. A table or dict gives its column named `role`, or else its only one."""
    names = getattr(values, "column_names", getattr(values, "columns", None))  # Arrow's; pandas's
    if names is not None or isinstance(values, Mapping):
        names = list(values if names is None else names)
        chosen = [name for name in names if str(name).casefold() == role] or names
        if len(chosen) != 1:
            shown = ", ".join(repr(name)[:30] for name in names[:8])
            shown += ", ..." if names[8:] else ""
            raise TypeError(
                f"expected a list of {role}s, and cannot tell which of [{shown}] holds them; pass "
                "one column, as in frame[NAME], or a dict's .values()"
            )
        values = values[chosen[0]]
        if isinstance(values, Mapping):
            raise TypeError(f"expected a list of {role}s, and got a dict of dicts; pass a list")
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"expected a list of {role}s; put a single one in a list")
    if len(shape := getattr(values, "shape", ())) > 1:
        if shape[1:] != (1,):
            raise TypeError(f"expected a list of {role}s, and got the shape {shape}; pass a column")
        values = np.asarray(values).ravel()
    return values.to_pylist() if hasattr(values, "to_pylist") else list(values)


def chunks(lengths: Iterable[int], rows: int, characters: int) -> Iterator[slice]:
    """Consecutive slices, each of which ends once it has `rows` texts or `characters` in all."""
    start = end = size = 0
    for end, length in enumerate(lengths, start=1):
        size += length
        if end - start == rows or size >= characters:
            yield slice(start, end)
            start, size = end, 0
    if end > start:
        yield slice(start, end)
