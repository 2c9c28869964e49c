"""The one reader of tweets from files: for training, the pool, prediction and hydration."""

import codecs
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pyarrow as pa

from longtail.corpora.tables import columns
from longtail.corpora.tables.files import File, data_files, display_name
from longtail.corpora.tables.formats import read_records
from longtail.corpora.tables.header import SEARCHED_ROWS
from longtail.corpora.tables.ids import id_digits, looks_like_tweet_id
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.posts import DELETED
from longtail.runtime.errors import LongtailError, first_line
from longtail.text.markup import MAX_CHARACTERS

# What each row must have: its text, its tweet ID, or either of them.
Need = Literal["text", "id", "either"]
_ID_DIGITS = {"text": None, "id": 1, "either": 10}
_UNREADABLE = (
    *(LongtailError, LookupError, OSError, EOFError, SyntaxError, pa.ArrowException),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)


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
    """Stream a file's rows, each with what it must have and with any `wanted` roles that it has.

    An archive's notices of deletion are passed over unless `deletions` is set.
    """
    try:
        codecs.lookup(layout.encoding)
        records = read_records(file, layout, _ID_DIGITS[need], on_broken)
        if not deletions:
            records = (record for record in records if DELETED not in record[1])
        top = list(islice(records, SEARCHED_ROWS))
        names: tuple[str, ...] | None = None
        for place, cells in chain(top, records):
            if tuple(cells) != names:  # each JSON object has keys of its own
                names = tuple(cells)
                try:
                    roles = _roles(names, need, wanted, layout, [cells for _, cells in top])
                except LongtailError as error:
                    raise LongtailError(f"{place}: {error}") from None
            values = {role: columns.as_text(cells[name]).strip() for role, name in roles.items()}
            if "text" in roles:
                values["text"] = columns.as_text(cells[roles["text"]])
                if len(values["text"]) > MAX_CHARACTERS:
                    raise LongtailError(
                        f"{place} has a text over the limit of {MAX_CHARACTERS:,} characters; "
                        "cut it into parts"
                    )
            yield Row(place, values, cells, roles)
    except UnicodeError:
        raise LongtailError(
            f"{display_name(file)} is not {layout.encoding} text; save it as UTF-8, or name its "
            "encoding (such as cp1252 or utf-16) with --encoding, or with encoding in params.yaml"
        ) from None
    except _UNREADABLE as error:
        raise LongtailError(f"{display_name(file)}: {first_line(error)}") from None


def _roles(
    names: Sequence[str], need: Need, wanted: Sequence[str], layout: Layout, top: list[dict]
) -> dict[str, str]:
    given = layout.given
    texts = columns.matching(names, "text", given)
    if need != "text" and len(texts) == 1 and not given.keys() & {"text", "id"}:
        # A column called "tweet" may hold the tweets' IDs.
        cells = [text for row in top if (text := columns.as_text(row.get(texts[0])).strip())]
        lone = need == "id" and not columns.matching(names, "id", given)
        if cells and all(map(id_digits if lone else looks_like_tweet_id, cells)):
            others = [name for name in names if name != texts[0]]
            return columns.assign(others, [], set(wanted) - {"id"}, given) | {"id": texts[0]}
    if need == "either":
        by_id = not texts and "text" not in given and columns.matching(names, "id", given)
        need = "id" if by_id else "text"
    return columns.assign(names, [need], [role for role in wanted if role != need], given)


def read_tweets(
    paths: Iterable[Path], layout: Layout, size: int, keep_columns: bool = False
) -> Iterator[pa.Table]:
    """Tables of up to `size` rows with `id` and `text`. A row without an ID gets its number.

    With `keep_columns`, a struct column `kept` holds the input's other columns, its text included.
    """
    files = data_files(paths)  # not in the generator, so that a wrong path fails at once
    rows = (row for file in files for row in read_rows(file, layout))
    return _tables(enumerate(rows, start=1), size, keep_columns)


def _tables(rows: Iterator[tuple[int, Row]], size: int, keep_columns: bool) -> Iterator[pa.Table]:
    def slim(number: int, row: Row) -> tuple[str, str, dict[str, str]]:
        cells = row.cells.items() if keep_columns else ()
        others = {
            columns.as_text(name): columns.as_text(cell)
            for name, cell in cells
            if name != row.roles.get("id")
        }
        return row.values.get("id", str(number)), row.values["text"], others

    kept: list[str] = []
    done = 0
    while chunk := [slim(*item) for item in islice(rows, size)]:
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
