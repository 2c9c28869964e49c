"""A quick guess at how many tweets some files hold, for a progress bar."""

import lzma
import zipfile
import zlib
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from longtail.corpora.tables.files import File, open_binary, plain_name

_DAMAGED = (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def estimate_rows(files: Iterable[File]) -> int | None:
    """Parquet's own count, or the lines. None if one file is a pipe, a workbook or unreadable."""
    total = 0
    for file in files:
        suffix = plain_name(file).suffix.lower()
        is_pipe = str(file) == "-" or (isinstance(file, Path) and not file.is_file())
        if is_pipe or suffix in (".xlsx", ".xlsm"):
            return None
        try:
            with open_binary(file) as stream:
                if suffix == ".parquet":
                    total += pq.ParquetFile(stream).metadata.num_rows
                else:
                    total += sum(b.count(b"\n") for b in iter(partial(stream.read, 2**20), b""))
        except _DAMAGED:
            return None  # the reader says what is wrong
    return total
