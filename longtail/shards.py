"""A folder of Parquet shards: `part-*.parquet`, and a manifest that is written last."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from longtail.runtime.errors import LongtailError
from longtail.runtime.outputs import read_json, write_json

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
