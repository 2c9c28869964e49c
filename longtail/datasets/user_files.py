"""Reading a user's labelled files, whose labels may lie in a file of their own."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.datasets.annotations import JoinLabels, Tweet, labelled, with_answers
from longtail.datasets.rows import (
    are_corrections,
    as_tweets,
    as_written,
    companions,
    in_name,
    is_ours,
    marked_splits,
    paired_rows,
    split_column,
    split_named,
    splits_by_name,
)
from longtail.datasets.tables import columns
from longtail.datasets.tables.delimited import split_line
from longtail.datasets.tables.files import File, Layout, data_files, plain_name, read_lines
from longtail.datasets.tables.header import likeliest_delimiter
from longtail.datasets.tables.json_rows import path_hint
from longtail.datasets.tables.reader import (
    Row,
    read_labelled_rows,
    read_rows,
    refuse_oversized,
    with_label,
)

_ONLY_LABELLED = ". If it is not a file of labelled posts, name only those that are"


@dataclass(frozen=True)
class UserFile:
    name: str
    columns: dict[str, str]  # by role
    tweets: list[Tweet]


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
    listed = [(entry, file) for entry, path in enumerate(paths) for file in data_files([path])]
    files = {str(file): file for _, file in listed}
    entries = {str(file): entry for entry, file in listed}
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
            # Files that hold a class each count as one, so that no class's rows replace another's.
            source, entry = ("", 0) if one_class_each else (name, entries[name])
            written = zip(as_written(tweets, rows[name], name in corrections), splits, strict=True)
            tweets = [
                tweet._replace(
                    row=next(numbers), file=source, entry=entry, split=split if own_split else ""
                )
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
    for name, joined, other in list(_joined_by_id(files, rows, layout)):
        log.info("%s: the labels are from %s", name, other)
        rows[name] = joined
        used.add(other)
        errors.pop(name, None)
    if failed := [error for name, error in errors.items() if name not in used]:
        raise LongtailError(f"{failed[0]}{_ONLY_LABELLED if len(rows) > 1 else ''}")
    return {name: rows[name] for name in rows if name not in used}


def _rows(file: File, layout: Layout, others: list[File]) -> list[Row]:
    if others:
        return paired_rows(file, others, layout.encoding)
    named = [role for role in layout.given if role == "split" or role.startswith("label_")]
    if layout.given and str(file) != "-":
        with suppress(LongtailError):  # `audit` and `suggest` write their own columns
            top = list(islice(read_rows(file, Layout(), "text", ["id", "label"]), 1))
            if is_ours(top) and _has_labels(top) and {*layout.given.values()} - {*top[0].cells}:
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
    unlabelled = [name for name in rows if rows[name] and not _has_labels(rows[name])]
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
            f"{columns.remedy('label')}{path_hint([cells])}"
            + (_ONLY_LABELLED if len(rows) > 1 else "")
        )
    for name in files:
        rows[name] = [with_label(row, names[name].stem) for row in rows[name]]
    return True


def _has_labels(rows: list[Row]) -> bool:
    return any(role.startswith("label") for row in rows for role in row.roles)


def _joined_by_id(
    files: Mapping[str, File], read: Mapping[str, list[Row]], layout: Layout
) -> Iterator[tuple[str, list[Row], str]]:
    """Each file that lacks labels, its rows with them, and the file that lists just its IDs.

    `read` has each file's rows as a labelled file, or none if it is not one.
    """
    posts = {}
    read = {name: rows for name, rows in read.items() if name != "-"}  # it cannot be read twice
    for name in [name for name in read if not _has_labels(read[name])]:
        with suppress(LongtailError):
            rows = list(read_rows(files[name], layout, "text", ["id", "author", "date"]))
            if len(ids := frozenset(row.values.get("id", "") for row in rows) - {""}) == len(rows):
                posts[ids] = name, rows
    for other in read if posts else ():
        labels = _label_rows(files[other], read[other], layout.encoding)
        # A file without a header that the reader knows may still have one.
        for ids in (frozenset(labels), frozenset(islice(labels, 1, None))):
            if ids and ids in posts and posts[ids][0] != other:
                name, rows = posts.pop(ids)
                yield name, [_joined(row, labels[row.values["id"]]) for row in rows], other
                break


def _label_rows(file: File, rows: list[Row], encoding: str) -> dict[str, Row]:
    """By ID, the rows of a file that has labels and no text."""
    if _has_labels(rows) or any(row.roles.keys() >= {"id", "text"} for row in rows[:1]):
        return {row.values.get("id", ""): row for row in rows if "text" not in row.roles}
    with suppress(LongtailError, UnicodeError, OSError):
        lines = [text for _, text in read_lines(file, encoding) if text.strip()]
        delimiter, blank = likeliest_delimiter(lines[:30]), Row("", {}, {}, {})
        pairs = [[cell.strip() for cell in split_line(line, delimiter)] for line in lines]
        if all(len(cells) == 2 for cells in pairs):
            return {identity: with_label(blank, label, file.name) for identity, label in pairs}
    return {}


def _joined(post: Row, labels: Row) -> Row:
    return Row(
        post.place,
        labels.values | post.values,
        labels.cells | post.cells,
        labels.roles | post.roles,
    )
