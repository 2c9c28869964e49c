"""The one reader of tweets from files: for training, the pool, prediction and hydration."""

import codecs
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from longtail.corpora.tables import columns, parquet_tweets
from longtail.corpora.tables.columns import Need
from longtail.corpora.tables.counting import check_labelled_size
from longtail.corpora.tables.files import DAMAGED, File, data_files, display_name, file_format
from longtail.corpora.tables.formats import read_records
from longtail.corpora.tables.header import SEARCHED_ROWS
from longtail.corpora.tables.ids import TWEET_ID_DIGITS, looks_like_tweet_id
from longtail.corpora.tables.json_formats import DELETED
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.nested import joined_pieces, path_hint, with_paths
from longtail.corpora.tables.row_roles import RoleChooser
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError, first_line
from longtail.runtime.urls import Url
from longtail.text.markup import MAX_CHARACTERS, without_surrogates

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
        chooser = RoleChooser(need, wanted, layout.given, [cells for _, cells in top])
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
        chooser.finish()


def read_labelled_rows(file: File, layout: Layout, wanted: Sequence[str]) -> list[Row]:
    """All of a labelled file. A row needs its text, or an ID by which to find that."""
    rows, size = [], 0
    for row in read_rows(file, layout, "either", wanted):
        rows.append(row)
        size += len(row.values.get("text", ""))
        check_labelled_size(file, len(rows), size)  # a pipe's size is not known beforehand
    roles = rows[0].roles if rows else {}
    ids = (row.values.get("id", "") for row in rows)
    if "text" in roles and not size and not any(map(looks_like_tweet_id, ids)):
        raise LongtailError(
            f"{display_name(file)}: no row has text in {roles['text']!r}; fill it in, or "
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
        return parquet_tweets.recut(_parquet_batches(files, layout), size, characters)
    rows = (row for file in files for row in read_rows(file, layout))
    return _tables(enumerate(rows, start=1), size, keep_columns, characters)


def _parquet_batches(files: Iterable[File], layout: Layout) -> Iterator[pa.Table]:
    first = 1
    for file in files:
        if roles := parquet_tweets.plain_columns(file, layout):
            batches = _by_column(file, layout, roles, first)
        else:
            batches = _tables(enumerate(read_rows(file, layout), first), 1024, False, math.inf)
        for batch in batches:
            first += len(batch)
            yield batch


def _by_column(file: File, layout: Layout, roles: dict[str, str], first: int) -> Iterator[pa.Table]:
    done = 0
    with _explaining_faults(file, layout):
        for batch in parquet_tweets.read_batches(file, roles, first):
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

    def next_rows() -> Iterator[tuple[str, str, dict[str, str]]]:
        room = characters
        for number, row in islice(rows, size):
            yield fields(number, row)
            if (room := room - len(row.values["text"])) <= 0:
                return

    kept: list[str] = []
    done = 0
    while chunk := list(next_rows()):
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
