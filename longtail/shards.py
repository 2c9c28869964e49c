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


def write_manifest(folder: Path, sizes: Sequence[int], **facts: Any) -> None:
    shards = [{"file": shard_name(number), "rows": rows} for number, rows in enumerate(sizes)]
    content = {"format_version": FORMAT_VERSION, "rows": sum(sizes), **facts, "shards": shards}
    write_json(folder / MANIFEST, content)


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise LongtailError(f"{folder} has no {MANIFEST}; finish the job that writes it")
    manifest = read_json(folder / MANIFEST)
    if manifest["format_version"] > FORMAT_VERSION:
        raise LongtailError(
            f"{folder} has shard format {manifest['format_version']}, and this longtail reads up "
            f"to {FORMAT_VERSION}; upgrade longtail"
        )
    return manifest


def read_shards(folder: Path, columns: list[str] | None = None) -> Iterator[pa.Table]:
    """Each shard in turn."""
    for shard in read_manifest(folder)["shards"]:
        yield pq.ParquetFile(folder / shard["file"]).read(columns)
