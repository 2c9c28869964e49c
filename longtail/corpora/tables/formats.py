"""Each file format as a stream of records: a place in the file, and text cells by column name."""

import io
import json
import sys
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from longtail.corpora.tables import columns, delimited
from longtail.corpora.tables.delimited import Line
from longtail.corpora.tables.header import SEARCHED_ROWS, find_header, unmistakable
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError
from longtail.text.markup import without_surrogates

Format = Literal["auto", "csv", "jsonl", "parquet", "lines"]
Record = tuple[str, dict[str, str]]

STDIN = Path("-")
MAX_LINE = 64 * 2**20  # characters
_COMPRESSED = (".gz", ".bz2", ".zst")
_BY_SUFFIX: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
}


def read_records(
    path: Path, file_format: Format, encoding: str, given: Mapping[str, str]
) -> Iterator[Record]:
    """`given` maps roles to the column names that the user chose; it helps to find the header."""
    if file_format == "auto":
        inner = path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path
        file_format = _BY_SUFFIX.get(inner.suffix.lower(), "auto")
    if file_format == "parquet":
        return _parquet(path)

    lines = _lines(path, encoding)
    top = list(islice(lines, SEARCHED_ROWS))
    first = next((text.strip() for _, text in top if text.strip()), "")
    if file_format == "jsonl" or (file_format == "auto" and first.startswith('{"')):
        return _json_lines(chain(top, lines))
    header = None if file_format == "lines" else find_header([text for _, text in top], given)
    if header and (file_format == "csv" or given or unmistakable(header, piped=path == STDIN)):
        if any(text.strip() for _, text in top[: header.index]):
            log.info("%s: the header is line %d; those above are skipped", path, header.index + 1)
        rest = chain(top[header.index + 1 :], lines)
        return named(delimited.records(rest, header.delimiter, len(header.names)), header.names)
    if first and (file_format == "csv" or given):
        raise LongtailError(
            f"no header names a column for the text (the first line is {first[:40]!r}); "
            f"{columns.remedy('text')}, or choose the format 'lines' if each line is a tweet"
        )
    return ((f"line {number}", {"text": text}) for number, text in chain(top, lines))


def named(rows: Iterator[tuple[int, list[str]]], header: list[str]) -> Iterator[Record]:
    names = columns.distinct_names(header)
    for number, cells in rows:
        if len(cells) == 1 or cells != header:  # files joined end to end repeat their header
            yield f"line {number}", dict(zip(names, cells, strict=True))


def _lines(path: Path, encoding: str) -> Iterator[Line]:
    if path == STDIN:
        raw = sys.stdin.buffer
    elif path.suffix in _COMPRESSED:
        raw = pa.input_stream(path)
    else:
        raw = path.open("rb")
    with io.TextIOWrapper(raw, encoding=encoding) as stream:
        for number, text in enumerate(iter(lambda: stream.readline(MAX_LINE + 1), ""), start=1):
            if len(text) > MAX_LINE:
                raise LongtailError(f"line {number} is over the limit of {MAX_LINE:,} characters")
            if "\0" in text:
                raise LongtailError(
                    f"line {number} holds a NUL, so this is not {encoding} text; save it as UTF-8 "
                    "CSV, JSON Lines or Parquet, or name its encoding"
                )
            yield number, text.removesuffix("\n").removeprefix("\ufeff")


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return without_surrogates(value)
    if isinstance(value, dict | list | bool):
        return without_surrogates(json.dumps(value, ensure_ascii=False, default=str))
    return "" if value is None else str(value)


def _json_lines(lines: Iterator[Line]) -> Iterator[Record]:
    for number, text in lines:
        if not text.strip():
            continue
        try:
            content = json.loads(text, parse_float=str)
        except (ValueError, RecursionError):
            content = None
        if not isinstance(content, dict):
            raise LongtailError(
                f"line {number} is not a whole JSON object; write one object on each line"
            )
        yield f"line {number}", {as_text(key): as_text(value) for key, value in content.items()}


def _parquet(path: Path) -> Iterator[Record]:
    rows = chain.from_iterable(b.to_pylist() for b in pq.ParquetFile(path).iter_batches(4096))
    for number, row in enumerate(rows, start=1):
        yield f"row {number}", {name: as_text(value) for name, value in row.items()}
