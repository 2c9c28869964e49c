"""Telling a file's format, and reading its records."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.datasets.tables import columns, delimited, header
from longtail.datasets.tables.delimited import rejoin_cells
from longtail.datasets.tables.files import File, Layout, Line, file_format, open_binary, read_lines
from longtail.datasets.tables.header import Header
from longtail.datasets.tables.ids import TWEET_ID_DIGITS
from longtail.datasets.tables.json_rows import ARCHIVE_SCRIPT, DELETED, json_records

Record = tuple[str, dict[str, Any]]

_BLANK = ' \t\r,;|"'  # all that an empty row of a table holds
_BATCH_ROWS = 4096
_WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))  # all that str.strip removes
# The filled cells, with tabs between, of a row of sums and of a row of units or types. Where one
# digit follows, "Total" may be a post with its label.
_SUMS = re.compile(r"(?!\w+\t[01]$)(Grand )?(Total|TOTAL|Sum)s?:?(\t([\d.,% ]+|=[^\t]+))*")
_UNIT = r"\([^()\t]{1,20}\)|\[(?!deleted|removed)[\w /-]{1,20}\]|str(ing)?|int(eger|64)?|:?--+:?"
_UNITS = re.compile(rf"({_UNIT})(\t({_UNIT}))+")


def read_records(
    file: File,
    layout: Layout,
    id_digits: int | None,
    on_broken: Callable[[int], object] | None,
) -> Iterator[Record]:
    """A table needs no header if it has a column of IDs with at least `id_digits` digits."""
    kind = file_format(file, layout.file_format)
    if kind == "parquet":
        return _parquet(file)
    if kind == "excel":
        return _excel(file, layout, id_digits)

    marked = read_lines(file, layout.encoding, keep_lone_cr=True)
    marked_top = header.top_rows(marked, lambda line: line[1].strip(_BLANK))
    if kind != "lines" and header.has_row_names([text for _, text in marked_top]):
        kind, marked = "csv", header.without_row_names(marked)
        marked_top = list(header.without_row_names(iter(marked_top)))
    marked = chain(marked_top, marked)
    lines: Iterator[Line] = ((number, text.removesuffix("\r")) for number, text in marked)
    top = [text.removesuffix("\r") for _, text in marked_top]
    first = next((text.strip() for text in top if text.strip()), "")
    is_json = first.startswith(('{"', '[{"')) or ARCHIVE_SCRIPT.match(first)
    if kind == "jsonl" or (kind == "auto" and is_json):
        return json_records(lines, on_broken, layout.given.get("text", ""))
    if kind != "lines" and first:
        is_table = kind == "csv" or bool(layout.given) or id_digits == 1
        if heading := _delimited_header(top, layout, id_digits, is_table, piped=str(file) == "-"):
            _log_skipped_lines(file, heading, any(map(str.strip, top[: max(0, heading.index)])))
            rows = delimited.split_lines(top[max(0, heading.index) :], heading.delimiter)
            second = next((index for index, cells in enumerate(rows) if index and cells), len(rows))
            if marked_top[max(0, heading.index) + second - 1][1].endswith("\r"):  # its line end
                body: Iterator[Line] = islice(lines, heading.index + 1, None)
            else:
                body = islice(marked, heading.index + 1, None)
                body = rejoin_cells(body, heading.delimiter, len(heading.names))
            least = header.fewest_cells(heading, rows[second:], layout.given)
            records = delimited.records(body, heading.delimiter, least, len(heading.names))
            return _named(file, records, heading)
        if is_table or header.is_tabulated(top):
            raise _no_header_error(first, id_digits)
    return ((f"line {number}", {"text": text}) for number, text in lines)


def _delimited_header(
    top: list[str], layout: Layout, id_digits: int | None, is_table: bool, piped: bool
) -> Header | None:
    heading = header.find_header(top, layout.given)
    if heading and not (is_table or header.is_clearly_header(heading, piped)):
        heading = None
    if not heading and header.positions(layout.given):
        by_ids = header.find_id_header(top, TWEET_ID_DIGITS)
        delimiter = by_ids.delimiter if by_ids else header.likeliest_delimiter(top)
        return header.by_position(delimited.split_lines(top, delimiter), layout.given, delimiter)
    if not layout.given and (heading is None or heading.roles == 1):
        by_ids = header.find_id_header(top, id_digits or TWEET_ID_DIGITS)
        # Prefer a header with one usual name, unless it is only a title above a table of IDs.
        fits = by_ids and (heading is None or len(heading.names) == 1 < len(by_ids.names))
        if by_ids and fits and (id_digits or "text" in by_ids.names):
            return by_ids
    return heading


def _log_skipped_lines(file: File, heading: Header, skipped: bool) -> None:
    if skipped:
        log.info("%s: the rows start after line %d", file, heading.index + 1)


def _no_header_error(first: str, id_digits: int | None) -> LongtailError:
    role = "id" if id_digits == 1 else "text"
    other = "" if role == "id" else ", or choose the format 'lines' if each line is a tweet"
    return LongtailError(
        f"no header names a column for the {role} (the first line is {first[:40]!r}); add one, "
        f"or {columns.remedy(role)} (without a header, the columns are column_1, column_2 and so "
        f"on){other}"
    )


def _named(file: File, rows: Iterator[tuple[int, list[str]]], heading: Header) -> Iterator[Record]:
    names = columns.distinct_names(heading.names)
    # twarc-csv, known by its column names, writes a line break as a backslash and an n.
    escaped = "text" in names and any(n.startswith(("__twarc", "author.")) for n in names)
    # Where tweets are the only column, a blank row is an empty tweet, unless no tweet follows it.
    only_text = len(names) == 1 and not columns.matching(names, "id", {})
    blanks: list[int] = []
    is_top = True
    for number, cells in rows:
        if not (first := next(filter(None, map(str.strip, cells)), "")):
            blanks += [number] if only_text else []
            continue
        if not only_text and (is_top or first.startswith(("Tot", "TOT", "Sum", "Grand"))):
            filled = "\t".join(filter(None, map(str.strip, cells)))
            if _SUMS.fullmatch(filled) or (is_top and _UNITS.fullmatch(filled)):
                log.warning("warning: %s: line %d is skipped, as totals or units", file, number)
                continue
            is_top = False
        if cells == heading.names and not only_text:  # files joined end to end repeat their header
            continue
        yield from ((f"line {blank}", {names[0]: ""}) for blank in blanks)
        blanks = []
        record = dict(zip(names, cells, strict=True))
        if escaped:
            record["text"] = record["text"].replace("\\n", "\n")
        yield f"line {number}", record


def _parquet(file: File) -> Iterator[Record]:
    with open_binary(file) as stream:
        start = stream.read(4)
        stream.seek(0)
        if start == b"\xff" * 4:  # Arrow's stream format
            batches = pa.ipc.open_stream(stream)
        elif start == b"ARRO":
            arrow = pa.ipc.open_file(stream)
            batches = map(arrow.get_batch, range(arrow.num_record_batches))
        else:
            batches = pq.ParquetFile(stream).iter_batches(_BATCH_ROWS)
        for number, row in enumerate(chain.from_iterable(map(_rows_of, batches)), start=1):
            yield f"row {number}", row


def _rows_of(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    columns.check_width(batch.schema.names)
    features = {}
    with suppress(KeyError, TypeError, ValueError):  # most files have none
        features = json.loads(batch.schema.metadata[b"huggingface"])["info"]["features"]
    for index, column in enumerate(batch.schema):
        if (readable := _times_as_text(column.type)) != column.type:
            batch = batch.set_column(index, column.name, batch[index].cast(readable))
    rows = batch.to_pylist()
    return _with_class_names(rows, features) if "ClassLabel" in str(features) else rows


def _with_class_names(value: Any, feature: Any) -> Any:
    """Hugging Face's `datasets` stores a class as its place among the names, and none as -1."""
    if isinstance(feature, list) and feature:
        return _with_class_names(value, feature[0])
    if not isinstance(feature, dict):
        return value
    if "_type" in feature and "feature" in feature:  # it describes a list's items
        return _with_class_names(value, feature["feature"])
    if isinstance(value, list):
        return [_with_class_names(item, feature) for item in value]
    if isinstance(value, dict):
        return {key: _with_class_names(cell, feature.get(key)) for key, cell in value.items()}
    if isinstance(value, int) and value < len(names := feature.get("names") or ()):
        return names[value] if value >= 0 else None
    return value


def _times_as_text(kind: pa.DataType) -> pa.DataType:
    """Python's own times and durations cannot hold nanoseconds."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_times_as_text(field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        inner = _times_as_text(kind.value_type)
        return kind if inner == kind.value_type else pa.large_list(inner)
    if pa.types.is_map(kind) and (inner := _times_as_text(kind.item_type)) != kind.item_type:
        return pa.map_(kind.key_type, inner)
    return pa.string() if pa.types.is_temporal(kind) else kind


def _excel(file: File, layout: Layout, id_digits: int | None) -> Iterator[Record]:
    from longtail.datasets.tables.excel import read_sheet  # openpyxl is slow to import

    with open_binary(file) as stream:
        rows = read_sheet(stream, layout)
        top = header.top_rows(rows, any)
        heading = header.header_among(top, layout.given)
        if heading is None and id_digits and not layout.given:
            heading = header.id_header(top, id_digits)
        if heading is None and header.positions(layout.given) and any(map(any, top)):
            widest = max(map(len, top))
            padded = [cells + [""] * (widest - len(cells)) for cells in top]
            heading = header.by_position(padded, layout.given)
        if heading is None:
            if first := next((cell for cells in top for cell in cells if cell), ""):
                raise _no_header_error(first, id_digits)
            return
        _log_skipped_lines(file, heading, any(map(any, top[: max(0, heading.index)])))
        width = len(heading.names)
        body = islice(enumerate(chain(top, rows), start=1), heading.index + 1, None)
        yield from _named(file, ((n, (row + [""] * width)[:width]) for n, row in body), heading)


def plain_columns(file: File, layout: Layout) -> dict[str, str] | None:
    """The columns of the text and any ID, or None if some cell needs the row reader's closer look.

    Reading Parquet a column at a time gives the same tables, and is far quicker.
    """
    if file_format(file, layout.file_format) != "parquet" or str(file) == "-":
        return None
    try:
        with open_binary(file) as stream:
            schema = pq.ParquetFile(stream).schema_arrow
        columns.check_width(schema.names)
        roles = columns.assign(schema.names, ["text"], ["id"], layout.given)
    except (LongtailError, OSError, ValueError, pa.ArrowException):
        return None  # the row reader says what is wrong
    if DELETED in schema.names or columns.shorter_text(schema.names, roles):
        return None
    kinds = {role: schema.field(name).type for role, name in roles.items()}
    texts = (pa.string(), pa.large_string(), pa.string_view())
    plain = (k in texts or (role == "id" and pa.types.is_integer(k)) for role, k in kinds.items())
    return roles if all(plain) else None


def read_batches(file: File, roles: dict[str, str], first: int) -> Iterator[pa.Table]:
    """Tables of `id` and `text`. Without a column of IDs, the rows are numbered from `first`."""
    with open_binary(file) as stream:
        for batch in pq.ParquetFile(stream).iter_batches(_BATCH_ROWS, columns=[*roles.values()]):
            batch.validate(full=True)  # Parquet does not check that its strings are UTF-8
            numbers = pa.array(np.arange(first, first + len(batch)))
            ids = batch[roles["id"]] if "id" in roles else numbers
            yield pa.table({"id": _stripped(ids), "text": _stripped(batch[roles["text"]])})
            first += len(batch)


def _stripped(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells.cast(pa.string()).fill_null(""), _WHITE_SPACE)


def recut(batches: Iterable[pa.Table], size: int, characters: float) -> Iterator[pa.Table]:
    """The same rows, in tables that end at `size` rows or once their texts have `characters`."""
    held: list[pa.Table] = []
    rows, room = size, characters
    for batch in batches:
        while len(batch):
            totals = np.cumsum(pc.utf8_length(batch["text"][:rows]).to_numpy())
            count = min(len(totals), int(np.searchsorted(totals, room)) + 1)
            held.append(batch[:count])
            batch, rows, room = batch[count:], rows - count, room - totals[count - 1]
            if not rows or room <= 0:
                yield pa.concat_tables(held).combine_chunks()
                held, rows, room = [], size, characters
    if held:
        yield pa.concat_tables(held).combine_chunks()
