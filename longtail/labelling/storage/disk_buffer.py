"""Holding the input on disk, so that it can be sampled and then read again, even from a pipe."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from longtail.runtime.console import progress


class DiskBuffer:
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
