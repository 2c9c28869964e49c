"""The files that `suggest` reads beside its pool, and those that it and `audit` write."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from longtail.corpora import seen_hashes
from longtail.corpora.near_duplicates import near_duplicate_key
from longtail.corpora.splits import Splits
from longtail.corpora.tables.files import File, data_files, refuse_overwriting
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.reader import read_rows
from longtail.corpora.tables.writer import check_target, write_tables
from longtail.runtime.errors import LongtailError
from longtail.runtime.escaping import unescape_formula
from longtail.runtime.outputs import write_json


def labelled_keys(model: Path, paths: Sequence[Path], layout: Layout) -> set[bytes]:
    """The near-duplicate keys of the model's and the project's posts, and of those in `paths`.

    Posts that still await their labels count too, so that none is suggested twice.
    """
    names = (seen_hashes.GOLD, seen_hashes.TEST)
    keys = {key for name in names for key in seen_hashes.read_hashes(model / name)}
    # The model may be another project's, or from a release that did not record its test posts.
    for project in (model.resolve().parent.parent, Path.cwd()):
        if (project / "data/splits/splits.json").is_file():
            for table in Splits.load(project / "data/splits").tables:
                keys.update(map(near_duplicate_key, table["text"].to_pylist()))
            break
    for file in data_files(paths):
        try:
            keys |= _keys(file, Layout())
        except LongtailError:  # it may be laid out as the pool is
            keys |= _keys(file, replace(layout, columns={"text": layout.given.get("text")}))
    return keys


def _keys(file: File, layout: Layout) -> set[bytes]:
    rows = read_rows(file, layout, wanted=())
    return {near_duplicate_key(unescape_formula(row.values["text"])) for row in rows}


def check_output(target: Path | None, inputs: Sequence[Path], *, tasks: bool = False) -> None:
    """People write labels into these files, so none is replaced. `tasks` allows Label Studio's."""
    if target is None:
        return
    refuse_overwriting(target, inputs)
    if target.is_file() and target.stat().st_size:
        raise LongtailError(
            f"{target} exists, and may hold labels; move it, or choose another name"
        )
    if target.is_dir() or not (tasks and _for_label_studio(target)):
        check_target(target)


def write_suggestions(posts: pa.Table, target: Path | None) -> None:
    if target and _for_label_studio(target):
        write_json(target, [{"data": row} for row in posts.drop_columns("label").to_pylist()])
    else:
        write_tables(iter([]), posts, target)


def _for_label_studio(target: Path) -> bool:
    return target.suffix.lower() == ".json"
