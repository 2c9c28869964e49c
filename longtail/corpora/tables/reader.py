"""The one reader of tweets from files."""

import codecs
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from longtail.corpora.tables import columns
from longtail.corpora.tables.formats import STDIN, Format, read_records
from longtail.runtime.errors import LongtailError, first_line
from longtail.runtime.locations import files_under
from longtail.text.markup import MAX_CHARACTERS


@dataclass(frozen=True)
class Layout:
    """What the user says of a file. The defaults find it out."""

    columns: Mapping[str, str | None] = field(default_factory=dict)  # by role: text, id or label
    file_format: Format = "auto"
    encoding: str = "utf-8"


class Row(NamedTuple):
    values: dict[str, str]  # by role
    cells: dict[str, str]  # by column name
    roles: dict[str, str]  # each role's column name


def read_rows(
    path: Path, layout: Layout, needed: Sequence[str] = ("text",), wanted: Sequence[str] = ("id",)
) -> Iterator[Row]:
    """Stream a file's rows, each with its `needed` roles and any `wanted` ones that it has."""
    given = {role: name for role, name in layout.columns.items() if name}
    names: tuple[str, ...] | None = None
    try:
        codecs.lookup(layout.encoding)
        for place, cells in read_records(path, layout.file_format, layout.encoding, given):
            if tuple(cells) != names:  # each JSON object has keys of its own
                names = tuple(cells)
                try:
                    roles = columns.assign(names, needed, wanted, given)
                except LongtailError as error:
                    raise LongtailError(f"{place}: {error}") from None
            values = {
                role: cells[name] if role == "text" else cells[name].strip()
                for role, name in roles.items()
            }
            if len(values.get("text", "")) > MAX_CHARACTERS:
                raise LongtailError(
                    f"{place} has a text over the limit of {MAX_CHARACTERS:,} characters; "
                    "cut it into parts"
                )
            yield Row(values, cells, roles)
    except UnicodeError:
        raise LongtailError(
            f"{_name(path)} is not {layout.encoding} text; save it as UTF-8, or name its encoding "
            "(such as cp1252 or utf-16) with --encoding, or with encoding in params.yaml"
        ) from None
    except FileNotFoundError:
        raise LongtailError(f"{path} does not exist; check the path") from None
    except (LongtailError, LookupError, OSError, pa.ArrowException) as error:
        raise LongtailError(f"{_name(path)}: {first_line(error)}") from None


def _name(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def data_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and those in the folders named, less manifests such as `_manifest.json`."""
    files = []
    for path in paths:
        if path != STDIN and not path.exists():
            raise LongtailError(f"{path} does not exist; check the path")
        found = [file for file in files_under(path) if file == path or file.name[0] != "_"]
        if not found:
            raise LongtailError(f"{path} holds no files; check the path")
        files += found
    return files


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
    kept: list[str] = []
    while chunk := list(islice(rows, size)):
        table = {
            "id": [row.values.get("id", str(number)) for number, row in chunk],
            "text": [row.values["text"] for _, row in chunk],
        }
        if not keep_columns:
            yield pa.table(table)
            continue
        others = [
            {name: cell for name, cell in row.cells.items() if name != row.roles.get("id")}
            for _, row in chunk
        ]
        names = list(dict.fromkeys(name for cells in others for name in cells))
        kept = kept or names
        if late := [name for name in names if name not in kept]:
            raise LongtailError(
                f"column {late[0]!r} first appears after row {chunk[0][0] - 1}, too late to be "
                "kept; give every row the same columns, or leave out --keep-columns"
            )
        struct = pa.struct([(name, pa.string()) for name in kept])
        yield pa.table({**table, "kept": pa.array(others, struct)})
