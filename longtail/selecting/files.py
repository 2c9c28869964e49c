"""The files that `longtail suggest` reads beside its pool, and the one that it writes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from longtail.corpora import seen_hashes
from longtail.corpora.near_duplicates import near_duplicate_key
from longtail.corpora.tables.files import File, data_files
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.reader import read_rows
from longtail.corpora.tables.writer import check_target, write_tables
from longtail.runtime.errors import LongtailError
from longtail.runtime.escaping import unescape_formula
from longtail.runtime.outputs import write_json


def labelled_keys(model: Path, paths: Sequence[Path], layout: Layout) -> set[bytes]:
    """The near-duplicate keys of what the model learnt from, and of every post in `paths`.

    Posts that still await their labels count too, so that none is suggested twice.
    """
    keys = set(seen_hashes.read_hashes(model / seen_hashes.GOLD))
    for file in data_files(paths):
        try:
            keys |= _keys(file, Layout())
        except LongtailError:  # it may be laid out as the pool is
            keys |= _keys(file, replace(layout, columns={"text": layout.given.get("text")}))
    return keys


def _keys(file: File, layout: Layout) -> set[bytes]:
    rows = read_rows(file, layout, wanted=())
    return {near_duplicate_key(unescape_formula(row.values["text"])) for row in rows}


def check_output(target: Path | None) -> None:
    if target and target.is_file():
        raise LongtailError(
            f"{target} exists, and may hold labels; remove it, or choose another name"
        )
    check_target(target.with_suffix(".csv") if target and _for_label_studio(target) else target)


def write_suggestions(posts: pa.Table, target: Path | None) -> None:
    if target and _for_label_studio(target):
        write_json(target, [{"data": row} for row in posts.drop_columns("label").to_pylist()])
    else:
        write_tables(iter([]), posts, target)


def _for_label_studio(target: Path) -> bool:
    return target.suffix.lower() == ".json"
