"""Reading any user's table as rows, each with its text, ID, label and place."""

import codecs
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice, starmap
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from longtail.core.console import log, without_surrogates
from longtail.core.errors import LongtailError, first_line
from longtail.core.paths import Url
from longtail.datasets.tables import columns, formats
from longtail.datasets.tables.columns import (
    ANNOTATED,
    Need,
    assign,
    check_width,
    choose_roles,
    matching,
    predicted,
    remedy,
)
from longtail.datasets.tables.files import (
    DAMAGED,
    File,
    Layout,
    data_files,
    display_name,
    file_format,
    open_binary,
)
from longtail.datasets.tables.formats import read_records
from longtail.datasets.tables.header import SEARCHED_ROWS
from longtail.datasets.tables.ids import TWEET_ID_DIGITS, looks_like_tweet_id
from longtail.datasets.tables.json_rows import DELETED, joined_pieces, path_hint, with_paths
from longtail.text.markup import MAX_CHARACTERS

_BLOCK = 2**20
# Labelled rows are held in memory. Civil Comments, the largest public set, has 2 million in 1 GB.
MAX_LABELLED_ROWS, MAX_LABELLED_BYTES = 10_000_000, 4 * 10**9
_ID_DIGITS = {"text": None, "id": 1, "either": TWEET_ID_DIGITS}
_NO_FULL_TEXT = {"", "NA", "nan", "NaN", "None", "null"}
_UNREADABLE = (LongtailError, LookupError, SyntaxError, OverflowError, pa.ArrowException, *DAMAGED)


class Row(NamedTuple):
    place: str
    values: dict[str, str]  # by role
    cells: dict[str, Any]  # by column name
    roles: dict[str, str]  # each role's column name


def read_rows(
    file: File,
    layout: Layout,
    need: Need = "text",
    wanted: Sequence[str] = ("id",),
    *,
    on_broken: Callable[[int], object] | None = None,
    deletions: bool = False,
) -> Iterator[Row]:
    """Stream a file's rows, with the roles that `need` requires and any `wanted` ones.

    An archive's notices of deletion are skipped unless `deletions` is set.
    """
    with _explaining_faults(file, layout):
        records = read_records(file, layout, _ID_DIGITS[need], on_broken)
        if not deletions:
            records = (record for record in records if DELETED not in record[1])
        if any("." in name for name in layout.given.values()):
            records = (
                (place, row) for place, cells in records for row in with_paths(cells, layout.given)
            )
        top = list(islice(records, SEARCHED_ROWS))
        names: tuple[str, ...] | None = None
        chooser = _RoleChooser(need, wanted, layout.given, [cells for _, cells in top])
        for place, cells in chain(top, records):
            if tuple(cells) != names:  # each JSON object has keys of its own
                names = tuple(cells)
                roles = chooser.roles(names, place)
                shorter = None if "text" in layout.given else columns.shorter_text(names, roles)
            values = {role: columns.as_text(cells[name]).strip() for role, name in roles.items()}
            if shorter and values["text"] in _NO_FULL_TEXT:
                values["text"] = columns.as_text(cells[shorter]).strip()
            if "text" in roles and not isinstance(cells[roles["text"]], str):
                values["text"] = columns.as_text(_other_text(cells, roles["text"], place)).strip()
            if len(values.get("text", "")) > MAX_CHARACTERS:
                raise _too_long_error(place)
            yield Row(place, values, cells, roles)
        chooser.finish(layout.gaps)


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
            check_labelled_size(str(file), rows := rows + more_rows, size := size + more_bytes)


def check_labelled_size(name: str, rows: int, size: int) -> None:
    if rows > MAX_LABELLED_ROWS or size > MAX_LABELLED_BYTES:
        raise LongtailError(
            f"{name} takes the labelled input over its limit of "
            f"{MAX_LABELLED_ROWS:,} lines or {MAX_LABELLED_BYTES / 1e9:g} GB unpacked, since it is "
            "held in memory; give a sample of its rows, with only the columns that are needed"
        )


class _RoleChooser:
    """An object that lacks the label's key is unlabelled, as long as some other object has it."""

    def __init__(
        self,
        need: Need,
        wanted: Sequence[str],
        given: Mapping[str, str],
        top: Sequence[Mapping[str, Any]],
    ) -> None:
        self._need, self._wanted, self._given, self._top = need, wanted, given, top
        self._labels = [role for role in wanted if role.startswith("label")]
        # A model's predictions are the truth only if the user names their column.
        self._predicted = predicted(top) if self._labels and "label" not in given else set()
        self._names = dict.fromkeys(n for cells in top for n in cells if n not in self._predicted)

    def roles(self, names: Sequence[str], place: str) -> dict[str, str]:
        try:
            check_width(names)
            wanted = [role for role in self._wanted if role not in self._labels]
            roles = choose_roles(names, self._need, wanted, self._given, self._top)
            labels = self._label_roles([name for name in names if name not in self._predicted])
            if self._predicted and not labels and not matching(list(self._names), "label", {}):
                raise LongtailError(
                    "'label' holds a model's predictions, as the p_ columns show; for the true "
                    f"labels, {remedy('label')}"
                )
            return roles | labels
        except LongtailError as error:
            raise LongtailError(f"{place}: {error}{path_hint(self._top)}") from None

    def _label_roles(self, names: Sequence[str]) -> dict[str, str]:
        roles: dict[str, str] = {}
        for role in self._labels:
            self._names |= dict.fromkeys(matching(names, role, self._given))
            # Another key, such as "category", must not stand in for an absent "label".
            candidates = matching(list(self._names), role, self._given)
            if not set(candidates).isdisjoint(names):
                # Unlike two spellings of a key, two of Label Studio's questions are two labels.
                among = list(self._names) if candidates[0].startswith(ANNOTATED) else names
                roles |= assign(among, [], [role], self._given)
        return roles

    def finish(self, gaps: bool) -> None:
        """Refuse a label column that the user named and that no row had."""
        names = list(self._names)
        absent = [role for role in self._labels if not matching(names, role, self._given)]
        if gaps and len(absent) < len(self._labels):
            return
        try:
            assign(names, [], absent if names else [], self._given)
        except LongtailError as error:
            raise LongtailError(f"{error}{path_hint(self._top)}") from None


def read_labelled_rows(file: File, layout: Layout, wanted: Sequence[str]) -> list[Row]:
    """All of a labelled file. A row needs its text, or an ID by which to find that."""
    rows, size, name = [], 0, display_name(file)
    for row in read_rows(file, layout, "either", wanted):
        rows.append(row)
        size += len(row.values.get("text", ""))
        check_labelled_size(name, len(rows), size)  # a pipe's size is not known beforehand
    roles = rows[0].roles if rows else {}
    ids = (row.values.get("id", "") for row in rows)
    if "text" in roles and not size and not any(map(looks_like_tweet_id, ids)):
        raise LongtailError(
            f"{name}: no row has text in {roles['text']!r}; fill it in, or "
            + columns.remedy("text")
        )
    if roles.get("label") in columns.predicted([row.cells for row in rows[:SEARCHED_ROWS]]):
        log.warning("warning: %s: %r holds a model's predictions", file, roles["label"])
    return rows


def _too_long_error(place: str) -> LongtailError:
    return LongtailError(
        f"{place} has a text over the limit of {MAX_CHARACTERS:,} characters; cut it into parts"
    )


@contextmanager
def _explaining_faults(file: File, layout: Layout) -> Iterator[None]:
    try:
        codecs.lookup(layout.encoding)
        yield
    except UnicodeError:
        raise LongtailError(
            f"{display_name(file)} is not {layout.encoding} text; save it as UTF-8, or name its "
            "encoding (such as cp1252 or utf-16) with --encoding, or with encoding in params.yaml"
        ) from None
    except _UNREADABLE as error:
        raise LongtailError(f"{display_name(file)}: {first_line(error)}") from None


def _other_text(cells: dict[str, Any], name: str, place: str) -> object:
    """Check a cell that is no string. A list of tokens, or of styled pieces, gives its text."""
    if (text := joined_pieces(cells[name])) is not None:
        return text
    if "token" in name.casefold() and isinstance(cells[name], list):
        return " ".join(map(columns.as_text, cells[name]))
    if isinstance(cells[name], bytes):
        cells[name].decode()
    if isinstance(cells[name], dict | list):
        raise LongtailError(
            f"{place}: {name!r} holds a list or object, not a text; save one object for each "
            f"tweet (in pandas, with orient='records'){path_hint([cells])}"
        )
    return cells[name]


def read_tweets(
    paths: Iterable[Path | Url],
    layout: Layout,
    size: int,
    keep_columns: bool = False,
    *,
    characters: float = math.inf,
) -> Iterator[pa.Table]:
    """Tables of up to `size` rows with `id` and `text`. A row without an ID gets its number.

    With `keep_columns`, a struct column `kept` holds the input's other columns, its text included.
    A table also ends once its texts have `characters` between them.
    """
    files = data_files(paths)  # not in the generator, so that a wrong path fails at once
    if not keep_columns and all(file_format(f, layout.file_format) == "parquet" for f in files):
        return formats.recut(_parquet_batches(files, layout), size, characters)
    rows = (row for file in files for row in read_rows(file, layout))
    return _tables(enumerate(rows, start=1), size, keep_columns, characters)


def _parquet_batches(files: Iterable[File], layout: Layout) -> Iterator[pa.Table]:
    first = 1
    for file in files:
        if roles := formats.plain_columns(file, layout):
            batches = _by_column(file, layout, roles, first)
        else:
            batches = _tables(enumerate(read_rows(file, layout), first), 1024, False, math.inf)
        for batch in batches:
            first += len(batch)
            yield batch


def _by_column(file: File, layout: Layout, roles: dict[str, str], first: int) -> Iterator[pa.Table]:
    done = 0
    with _explaining_faults(file, layout):
        for batch in formats.read_batches(file, roles, first):
            too_long = pc.greater(pc.utf8_length(batch["text"]), MAX_CHARACTERS)
            if (index := pc.index(too_long, True).as_py()) >= 0:
                yield batch[:index]
                raise _too_long_error(f"row {done + index + 1}")
            done += len(batch)
            yield batch


def given_tweets(texts: Sequence[str], keep_columns: bool) -> pa.Table:
    """The table that `read_tweets` would give for a file of these texts."""
    column = pa.array([without_surrogates(text.strip()) for text in texts], pa.string())
    numbers = pa.array([str(number) for number in range(1, len(texts) + 1)], pa.string())
    kept = {"kept": pa.StructArray.from_arrays([column], ["text"])} if keep_columns else {}
    return pa.table({"id": numbers, "text": column, **kept})


def chunks(rows: Iterable[Any], size: int, characters: float) -> Iterator[list[Any]]:
    """Rows of (ID, text, ...), in lists that end at `size` rows or at `characters` of text."""
    chunk, room = [], characters
    for row in rows:
        chunk.append(row)
        if (room := room - len(row[1])) <= 0 or len(chunk) == size:
            yield chunk
            chunk, room = [], characters
    if chunk:
        yield chunk


def _tables(
    rows: Iterator[tuple[int, Row]], size: int, keep_columns: bool, characters: float
) -> Iterator[pa.Table]:
    def fields(number: int, row: Row) -> tuple[str, str, dict[str, str]]:
        cells = row.cells.items() if keep_columns else ()
        others = {
            columns.as_text(name): columns.as_text(joined_pieces(cell) or cell)
            for name, cell in cells
            if name != row.roles.get("id")
        }
        return row.values.get("id", str(number)), row.values["text"], others

    kept: list[str] = []
    done = 0
    for chunk in chunks(starmap(fields, rows), size, characters):
        ids, texts, others = zip(*chunk, strict=True)
        table = {"id": ids, "text": texts}
        if keep_columns:
            names = list(dict.fromkeys(name for cells in others for name in cells))
            kept = kept or names
            if late := [name for name in names if name not in kept]:
                raise LongtailError(
                    f"column {late[0]!r} first appears after row {done}, too late to be kept; "
                    "give every row the same columns, or leave out --keep-columns"
                )
            table["kept"] = pa.array(others, pa.struct([(name, pa.string()) for name in kept]))
        done += len(chunk)
        yield pa.table(table)


def with_label(row: Row, label: str, source: str = "") -> Row:
    """`source` says where the label is from, if not from the row's own column."""
    column = source or row.roles.get("label", "label")
    values, roles = row.values | {"label": label}, row.roles | {"label": column}
    return Row(row.place, values, row.cells | {column: label}, roles)
