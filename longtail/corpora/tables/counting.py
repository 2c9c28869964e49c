"""A quick guess at how much some files hold, for a progress bar and the limit on labels."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow.parquet as pq

from longtail.corpora.tables.files import DAMAGED, File, display_name, file_format, open_binary
from longtail.runtime.errors import LongtailError
from longtail.runtime.urls import Url

_BLOCK = 2**20
# Labelled rows are held in memory. Civil Comments, the largest public set, has 2 million in 1 GB.
MAX_LABELLED_ROWS, MAX_LABELLED_BYTES = 10_000_000, 4 * 10**9


def _sizes(file: File) -> Iterator[tuple[int, int] | None]:
    """The lines, or Parquet's rows, and the unpacked bytes of each part. None if it is unknown."""
    kind = file_format(file, "auto")
    is_pipe = str(file) == "-" or (isinstance(file, Path) and not file.is_file())
    if is_pipe or kind == "excel" or (isinstance(file, Url) and kind != "parquet"):
        yield None
        return
    try:
        with open_binary(file) as stream:
            if kind == "parquet":
                metadata = pq.ParquetFile(stream).metadata
                groups = map(metadata.row_group, range(metadata.num_row_groups))
                yield from ((group.num_rows, group.total_byte_size) for group in groups)
                return
            for block in iter(partial(stream.read, _BLOCK), b""):
                yield block.count(b"\n"), len(block)
    except (ValueError, *DAMAGED):
        yield None  # the reader says what is wrong


def estimate_rows(files: Iterable[File]) -> int | None:
    """The rows of Parquet files plus the lines of others. None if there is no cheap way to tell."""
    total = 0
    for size in chain.from_iterable(map(_sizes, files)):
        if size is None or size == (0, _BLOCK):  # the second is a JSON array on one line
            return None
        total += size[0]
    return total


def refuse_oversized(files: Iterable[File]) -> None:
    """Refuse files that are together too large to hold, before any row is parsed."""
    rows = size = 0
    for file in files:
        for more_rows, more_bytes in filter(None, _sizes(file)):
            check_labelled_size(file, rows := rows + more_rows, size := size + more_bytes)


def check_labelled_size(file: File, rows: int, size: int) -> None:
    if rows > MAX_LABELLED_ROWS or size > MAX_LABELLED_BYTES:
        raise LongtailError(
            f"{display_name(file)} takes the labelled input over its limit of "
            f"{MAX_LABELLED_ROWS:,} lines or {MAX_LABELLED_BYTES / 1e9:g} GB unpacked, since it is "
            "held in memory; give a sample of its rows, with only the columns that are needed"
        )
