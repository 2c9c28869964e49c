"""A quick guess at how many tweets some files hold, for a progress bar."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from longtail.corpora.tables.files import DAMAGED, File, file_format, open_binary
from longtail.runtime.urls import Url

_BLOCK = 2**20


def estimate_rows(files: Iterable[File]) -> int | None:
    """The rows of Parquet files plus the lines of others. None if there is no cheap way to tell."""
    total = 0
    for file in files:
        kind = file_format(file, "auto")
        is_pipe = str(file) == "-" or (isinstance(file, Path) and not file.is_file())
        if is_pipe or kind == "excel" or (isinstance(file, Url) and kind != "parquet"):
            return None
        try:
            with open_binary(file) as stream:
                if kind == "parquet":
                    total += pq.ParquetFile(stream).metadata.num_rows
                    continue
                for block in iter(partial(stream.read, _BLOCK), b""):
                    lines = block.count(b"\n")
                    if not lines and len(block) == _BLOCK:
                        return None  # a JSON array on one line
                    total += lines
        except (ValueError, *DAMAGED):
            return None  # the reader says what is wrong
    return total
