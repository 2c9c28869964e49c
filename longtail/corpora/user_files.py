"""Reading a user's labelled files, with the splits that they state."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from longtail.corpora.id_labels import has_labels, joined_by_id
from longtail.corpora.label_cells import JoinLabels, labelled
from longtail.corpora.labelled_rows import as_tweets
from longtail.corpora.line_files import companions, paired_rows, with_label
from longtail.corpora.own_splits import in_name, split_column, split_named, splits_by_name
from longtail.corpora.prodigy import with_answers
from longtail.corpora.round_trips import as_written
from longtail.corpora.tables import columns
from longtail.corpora.tables.files import File, data_files, plain_name
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.nested import path_hint
from longtail.corpora.tables.reader import Row, read_rows
from longtail.corpora.tweets import Tweet
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError

_ONLY_LABELLED = ". If it is not a file of labelled posts, name only those that are"


@dataclass(frozen=True)
class UserFile:
    name: str
    columns: dict[str, str]  # by role
    tweets: list[Tweet]


def read_user_files(paths: Sequence[Path], layout: Layout) -> list[list[Tweet]]:
    """Each file's rows, from the earliest file to the latest."""
    return [file.tweets for file in read_labelled(paths, layout)]


def read_labelled(
    paths: Sequence[Path], layout: Layout, join: JoinLabels = "any", own_split: bool | None = None
) -> list[UserFile]:
    """If `own_split` is false, a split that the files state gets a warning. None does not look."""
    files = {str(file): file for file in data_files(paths)}
    rows = with_answers(_rows_by_file(files, layout))
    files = {name: files[name] for name in rows}
    one_class_each = _label_by_file_name(files, rows)
    by_name = splits_by_name(list(files.values()))
    read, numbers = [], count(1)
    for (name, file), split in zip(files.items(), by_name, strict=True):
        tweets = as_tweets(file, (row._replace(values=_no_split(row)) for row in rows[name]))
        tweets = [t._replace(row=next(numbers)) for t in as_written(tweets, rows[name])]
        roles = {role: column for row in rows[name] for role, column in row.roles.items()}
        try:
            if own_split is not None and (column := _stated(rows[name], own_split)):
                roles["split"] = column
            if own_split:
                tweets = _in_splits(tweets, rows[name], roles.get("split"), split)
            read.append(UserFile(name, roles, labelled(tweets, rows[name], join)))
        except LongtailError as error:
            raise LongtailError(f"{name}: {error}") from None
    if own_split:
        _warn_of_test_names([file.name for file in read if "split" not in file.columns], by_name)
    if own_split is False and (len(set(by_name)) > 1 or any("split" in f.columns for f in read)):
        log.warning(
            "warning: your files say which rows are for testing, but data.own_split is false, so "
            "those may be trained on. Set it to true to use them as the test set."
        )
    if one_class_each:  # they count as one, so that no class's rows replace another's
        tweets = [tweet for file in read for tweet in file.tweets]
        return [UserFile(", ".join(files), {"text": "text"}, tweets)]
    return read


def _warn_of_test_names(names: list[str], splits: list[str]) -> None:
    if len(splits) > 1 and "test" not in splits:
        for name in [name for name in names if in_name(Path(name).name) == "test"][:1]:
            log.warning(
                "warning: %s is trained on, since no file is named for training. If it is your "
                "test set, rename it to start with `test.`, or give it as the test data.",
                name,
            )


def _rows_by_file(files: dict[str, File], layout: Layout) -> dict[str, list[Row]]:
    """A file that only holds another's labels is joined to that one, and has no entry itself."""
    paired = {name: companions(name, files) for name in files}
    used = {str(other) for others in paired.values() for other in others}
    rows: dict[str, list[Row]] = {}
    errors = {}
    for name in [name for name in files if name not in used]:
        try:
            rows[name] = _rows(files[name], layout, paired[name])
        except LongtailError as error:
            rows[name], errors[name] = [], error
    for name, joined, other in list(joined_by_id(files, rows, layout)):
        log.info("%s: the labels are from %s", name, other)
        rows[name] = joined
        used.add(other)
        errors.pop(name, None)
    if failed := [error for name, error in errors.items() if name not in used]:
        raise LongtailError(f"{failed[0]}{_ONLY_LABELLED * (len(rows) > 1)}")
    return {name: own for name, own in rows.items() if name not in used}


def _rows(file: File, layout: Layout, others: list[File]) -> list[Row]:
    if others:
        return paired_rows(file, others, layout.encoding)
    named = [role for role in layout.given if role == "split" or role.startswith("label_")]
    return list(read_rows(file, layout, "either", ["id", "label", "author", "date", *named]))


def _no_split(row: Row) -> dict[str, str]:
    return {role: value for role, value in row.values.items() if role != "split"}


def _stated(rows: list[Row], own_split: bool) -> str | None:
    try:
        return split_column(rows)
    except LongtailError:
        if own_split:
            raise
        return None


def _in_splits(tweets: list[Tweet], rows: list[Row], column: str | None, split: str) -> list[Tweet]:
    """A column counts for more than the file's name."""
    if not column:
        return [tweet._replace(split=split) for tweet in tweets]
    cells = (columns.as_text(row.cells.get(column)).strip() for row in rows)
    try:
        return [
            tweet._replace(split=split_named(cell, row.place)) if tweet.label else tweet
            for tweet, row, cell in zip(tweets, rows, cells, strict=True)
        ]
    except LongtailError as error:
        raise LongtailError(f"{error}, or set data.own_split to false") from None


def _label_by_file_name(files: dict[str, File], rows: dict[str, list[Row]]) -> bool:
    """Plain lines in hate.txt and neither.txt take those names. Any other file needs labels."""
    unlabelled = [name for name, own in rows.items() if own and not has_labels(own)]
    if not unlabelled:
        return False
    names = {name: plain_name(file) for name, file in files.items()}
    plain = all(
        names[n].suffix.lower() == ".txt" and len(rows[n][0].cells) == 1 for n in unlabelled
    )
    if not (plain and len(unlabelled) == len(files) > 1):
        cells = rows[unlabelled[0]][0].cells
        raise LongtailError(
            f"{unlabelled[0]}: no column for the label among {columns.listing(list(cells))}; "
            f"{columns.remedy('label')}{path_hint([cells])}{_ONLY_LABELLED * (len(rows) > 1)}"
        )
    for name in files:
        rows[name] = [with_label(row, names[name].stem) for row in rows[name]]
    return True
