"""Reading a user's labelled files, with the splits that they state."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from longtail.corpora.id_labels import has_labels, joined_by_id
from longtail.corpora.label_cells import JoinLabels, labelled
from longtail.corpora.labelled_rows import as_tweets
from longtail.corpora.line_files import companions, paired_rows, with_label
from longtail.corpora.own_splits import (
    in_name,
    marked_splits,
    split_column,
    split_named,
    splits_by_name,
)
from longtail.corpora.prodigy import with_answers
from longtail.corpora.round_trips import are_corrections, as_written, is_ours
from longtail.corpora.tables import columns
from longtail.corpora.tables.counting import refuse_oversized
from longtail.corpora.tables.files import File, data_files, plain_name
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.nested import path_hint
from longtail.corpora.tables.reader import Row, read_labelled_rows, read_rows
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
    paths: Sequence[Path],
    layout: Layout,
    join: JoinLabels = "any",
    own_split: bool | None = None,
    cutoff: float | None = None,
) -> list[UserFile]:
    """If `own_split` is false, a split that the files state gets a warning. None does not look.

    A row whose file states no split has an empty one.
    """
    files = {str(file): file for file in data_files(paths)}
    rows = with_answers(_rows_by_file(files, layout))
    files = {name: files[name] for name in rows}
    one_class_each = _label_by_file_name(files, rows)
    corrections = {name for name in files if are_corrections(files[name].name, rows[name])}
    named = [name for name in files if not (name in corrections and is_ours(rows[name]))]
    by_name = dict(zip(named, splits_by_name([files[name] for name in named]), strict=True))
    read, numbers = [], count(1)
    for name, file in files.items():
        tweets = as_tweets(file, (row._replace(values=_no_split(row)) for row in rows[name]))
        roles = {role: column for row in rows[name] for role, column in row.roles.items()}
        try:
            column, splits = _stated(tweets, rows[name], own_split)
            roles |= {"split": column} if column else {}
            splits = splits if column else [by_name.get(name, "")] * len(tweets)
            source = "" if one_class_each else name  # so that no class's rows replace another's
            written = zip(as_written(tweets, rows[name], name in corrections), splits, strict=True)
            tweets = [
                tweet._replace(row=next(numbers), file=source, split=split if own_split else "")
                for tweet, split in written
            ]
            tweets = labelled(tweets, rows[name], join, None if is_ours(rows[name]) else cutoff)
            read.append(UserFile(name, roles, tweets))
        except LongtailError as error:
            raise LongtailError(f"{name}: {error}") from None
    held_out = set(by_name.values()) - {"", "training"}
    if own_split and len(named) > 1 and "test" not in held_out:
        _warn_of_test_names([f.name for f in read if "split" not in f.columns and f.name in named])
    if own_split is False and (held_out or any("split" in f.columns for f in read)):
        log.warning(
            "warning: your files say which rows are for testing, but data.own_split is false, so "
            "those may be trained on. Set it to true to use them as the test set."
        )
    if one_class_each:
        tweets = [tweet for file in read for tweet in file.tweets]
        return [UserFile(", ".join(files), {"text": "text"}, tweets)]
    return read


def _warn_of_test_names(names: list[str]) -> None:
    for name in [name for name in names if in_name(Path(name).name) == "test"][:1]:
        log.warning(
            "warning: %s is trained on, since no file is named for training. If it is your test "
            "set, rename it to start with `test`, or give it as the test data.",
            name,
        )


def _rows_by_file(files: dict[str, File], layout: Layout) -> dict[str, list[Row]]:
    """A file that only holds another's labels is joined to that one, and has no entry itself."""
    refuse_oversized(files.values())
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
    if layout.given and str(file) != "-":
        with suppress(LongtailError):  # `audit` and `suggest` write their own columns
            top = list(islice(read_rows(file, Layout(), "text", ["id", "label"]), 1))
            if is_ours(top) and has_labels(top) and {*layout.given.values()} - {*top[0].cells}:
                layout, named = Layout(), []
    return read_labelled_rows(file, layout, ["id", "label", "author", "date", *named])


def _no_split(row: Row) -> dict[str, str]:
    return {role: value for role, value in row.values.items() if role != "split"}


def _stated(tweets: list[Tweet], rows: list[Row], own_split: bool | None) -> tuple[str, list[str]]:
    """The column that states the split, if any does, and each row's split."""
    if own_split is None:
        return "", []
    try:
        column, (marks, splits) = split_column(rows) or "", marked_splits(rows)
        if marks and column in ("", marks):
            return marks, [split or "training" for split in splits]
        return column, [
            split_named(columns.as_text(row.cells.get(column)).strip(), row.place)
            if column and own_split and tweet.label
            else ""
            for tweet, row in zip(tweets, rows, strict=True)
        ]
    except LongtailError as error:
        if own_split:
            raise LongtailError(f"{error}, or set data.own_split to false") from None
        return "", []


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
