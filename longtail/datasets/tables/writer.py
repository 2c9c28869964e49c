"""Writing a stream of tables as CSV, TSV, JSON Lines, Parquet or Excel."""

import csv
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from longtail.core.console import escape_formula, escaping_on_terminal
from longtail.core.errors import LongtailError
from longtail.core.files import atomic_file

_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")


def check_target(target: Path | None) -> None:
    if target and target.is_dir():
        raise LongtailError(f"{target} is a folder; name a file")
    if target and target.suffix.lower() not in ("", ".txt", *_SUFFIXES):
        raise LongtailError(f"cannot write {target}; end its name with {', '.join(_SUFFIXES)}")


def write_tables(tables: Iterator[pa.Table], empty: pa.Table, target: Path | None) -> None:
    """Write to `target` in the format that its suffix names, or as CSV to stdout.

    `empty` gives the columns if there are no tables.
    """
    first = next(tables, empty)
    tables = chain([first], tables)
    if target is None:
        _write_delimited(_rows(first.column_names, tables), sys.stdout, ",")
        return
    suffix = target.suffix.lower()
    with atomic_file(target) as path:
        if suffix == ".parquet":
            with pq.ParquetWriter(path, first.schema) as writer:
                for table in tables:
                    writer.write_table(table)
            return
        if suffix == ".xlsx":
            from longtail.datasets.tables.excel import write_sheet

            write_sheet(path, _rows(first.column_names, tables))
            return
        with path.open("w", encoding="utf-8", newline="") as stream:
            if suffix == ".jsonl":
                for row in chain.from_iterable(table.to_pylist() for table in tables):
                    stream.write(json.dumps(row, ensure_ascii=False) + "\n")
            else:
                delimiter = "\t" if suffix == ".tsv" else ","
                _write_delimited(_rows(first.column_names, tables), stream, delimiter)


def _rows(header: list[str], tables: Iterable[pa.Table]) -> Iterator[Sequence[object]]:
    yield header
    for table in tables:
        yield from zip(*table.to_pydict().values(), strict=True)


def _write_delimited(rows: Iterable[Sequence[object]], stream: TextIO, delimiter: str) -> None:
    writer = csv.writer(escaping_on_terminal(stream), delimiter=delimiter, lineterminator="\n")
    writer.writerows(map(escape_formula, row) for row in rows)
    stream.flush()
