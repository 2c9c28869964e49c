"""Reading a user's labelled files, with those of `audit` and `suggest` and any of labels alone."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice
from pathlib import Path, PurePath
from typing import NamedTuple

from longtail.core.console import as_text, log, unescape_formula
from longtail.core.errors import LongtailError
from longtail.core.labels import label_key
from longtail.datasets.annotations import JoinLabels, Tweet, labelled, with_answers
from longtail.datasets.multi_label import answered
from longtail.datasets.rows import CHANGED, as_tweets, splits_by_column, splits_by_name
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

SELECTION, RANDOM, UNCERTAIN = "selection", "random", "uncertain"
SUGGESTED, WAS = "suggested", "was"
_CORRECTIONS = re.compile(r"(?<![a-z])(corrections?|fixes)(?![a-z])", re.IGNORECASE)
_MAPPING = "mapping.txt"  # TweetEval's names for its numbered labels
_SEVERAL = ". If each label has a column, name them all, and set data.join_labels to separate"
_ONLY_LABELLED = ". If it is not a file of labelled posts, name only those that are"


class UserFile(NamedTuple):
    name: str
    columns: dict[str, str]  # by role
    tweets: list[Tweet]


def read_labelled(
    paths: Sequence[Path],
    layout: Layout,
    join: JoinLabels = "any",
    own_split: bool | None = None,
    cutoff: float | None = None,
    ordered: bool = True,
) -> list[UserFile]:
    """If `own_split` is false, a split that the files state gets a warning. None does not look.

    A row whose file states no split has an empty one. If `ordered`, later paths overrule.
    """
    listed = [(entry, file) for entry, path in enumerate(paths) for file in data_files([path])]
    files = {str(file): file for _, file in listed}
    entries = {str(file): entry if ordered else 0 for entry, file in listed}
    rows = _rows_by_file(files, replace(layout, gaps=join == "separate"))
    rows = rows if join == "separate" else with_answers(rows)
    files = {name: files[name] for name in rows}
    one_class_each = _label_by_file_name(files, rows)
    corrections = {name for name in files if _are_corrections(files[name].name, rows[name])}
    named = [name for name in files if not (name in corrections and _is_ours(rows[name]))]
    by_name = splits_by_name(named)
    read, numbers = [], count(1)
    for name, file in files.items():
        tweets = as_tweets(file, rows[name])
        roles = {role: column for row in rows[name] for role, column in row.roles.items()}
        try:
            column, splits = _stated(rows[name], by_name.get(name, ""), own_split)
            roles |= {"split": column} if column else {}
            # Files that hold a class each count as one, so that no class's rows replace another's.
            source, entry = ("", 0) if one_class_each else (name, entries[name])
            written = _as_written(tweets, rows[name], name in corrections)
            tweets = [
                tweet._replace(row=next(numbers), file=source, entry=entry, split=split)
                for tweet, split in zip(written, splits, strict=True)
            ]
            ours = _is_ours(rows[name])
            if join == "separate":
                given = [n for role, n in layout.given.items() if role.startswith("label")]
                tweets = answered(tweets, rows[name], *(([], None) if ours else (given, cutoff)))
            else:
                tweets = labelled(tweets, rows[name], join, None if ours else cutoff)
            read.append(UserFile(name, roles, tweets))
        except LongtailError as error:
            raise LongtailError(f"{name}: {error}") from None
    held_out = set(by_name.values()) & {"validation", "test"}
    if own_split is False and (held_out or any("split" in f.columns for f in read)):
        log.warning(
            "warning: your files say which rows are for testing, but data.own_split is false, so "
            "those may be trained on. Set it to true to use them as the test set."
        )
    if one_class_each:
        tweets = [tweet for file in read for tweet in file.tweets]
        return [UserFile(", ".join(files), {"text": "text"}, tweets)]
    return read


def _is_ours(rows: Sequence[Row]) -> bool:
    return any(name.casefold() in (SELECTION, SUGGESTED) for row in rows[:1] for name in row.cells)


def _are_corrections(name: str, rows: Sequence[Row]) -> bool:
    """Whether the file is an audit, or has a name such as corrections.csv."""
    is_audit = any(SUGGESTED in map(str.casefold, row.cells) for row in rows[:1])
    return is_audit or bool(_CORRECTIONS.search(name))


def _as_written(tweets: Sequence[Tweet], rows: Sequence[Row], corrections: bool) -> Iterator[Tweet]:
    """A post that a model picked is no fair test, so it is marked as only for training.

    The apostrophe that kept a spreadsheet from running a post as a formula is taken off again.
    """
    ours = _is_ours(rows)
    for tweet, row in zip(tweets, rows, strict=True):
        if ours or corrections:
            tweet = tweet._replace(text=tweet.text and unescape_formula(tweet.text))
        if not ours:
            yield tweet._replace(corrects=CHANGED) if corrections else tweet
            continue
        cells = {name.casefold(): label_key(as_text(cell)) for name, cell in row.cells.items()}
        # An audit lists a post with its suggested label only for the sake of a conflict.
        accepted = cells.get(SUGGESTED) == label_key(tweet.label) and not cells.get(
            "conflicts_with"
        )
        yield tweet._replace(
            training_only=cells.get(SELECTION) == UNCERTAIN,
            corrects=cells.get(WAS, CHANGED if accepted else "") if corrections else None,
        )


def _rows_by_file(files: dict[str, File], layout: Layout) -> dict[str, list[Row]]:
    """A file that only holds another's labels is joined to that one, and has no entry itself."""
    refuse_oversized(files.values())
    paired = {name: _companions(name, files) for name in files}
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
        return _paired_rows(file, others, layout.encoding)
    named = [role for role in layout.given if role == "split" or role.startswith("label_")]
    if (layout.given or layout.gaps) and str(file) != "-":
        with suppress(LongtailError):  # `audit` and `suggest` write their own columns
            top = list(islice(read_rows(file, Layout(), "text", ["id", "label"]), 1))
            ours = _is_ours(top)
            if ours and layout.gaps and (labels := _to_fill_in(top[0]))[1:]:
                roles = {"label": labels[0]} | {f"label_{name}": name for name in labels[1:]}
                layout, named = Layout(roles), list(roles)[1:]
            elif ours and _has_labels(top) and {*layout.given.values()} - {*top[0].cells}:
                layout, named = Layout(), []
    return read_labelled_rows(file, layout, ["id", "label", "author", "date", *named])


def _to_fill_in(row: Row) -> list[str]:
    """The columns that `suggest` gives the labels of a multi-label model."""
    names = list(row.cells)
    end = names.index(SELECTION) if SELECTION in names else 0
    return names[names.index(row.roles["text"]) + 1 : end]


def _stated(rows: list[Row], by_name: str | None, own_split: bool | None) -> tuple[str, list[str]]:
    """The column that states the split, if any does, and the split that each row is to have."""
    try:
        column, splits = ("", ()) if own_split is None else splits_by_column(rows)
        if own_split and column:
            return column, list(splits)
        if own_split and by_name is None:
            raise LongtailError(
                "it may be your test set; if so, start its name with `test`, and if not, take "
                "that word out of its name"
            )
        return column, [by_name if own_split and by_name else ""] * len(rows)
    except LongtailError as error:
        if own_split:
            raise LongtailError(f"{error}, or set data.own_split to false") from None
        return "", [""] * len(rows)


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
            f"{columns.remedy('label')}{_SEVERAL if len(cells) > 3 else ''}{path_hint([cells])}"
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


def _label_file_name(name: str) -> str:
    """The labels of x_text.txt may be the lines of x_labels.txt, as in TweetEval."""
    return f"{name.removesuffix('text.txt')}labels.txt" if name.endswith("text.txt") else ""


def with_label_file(path: Path) -> list[Path]:
    labels = Path(_label_file_name(str(path)))
    return [path, *([labels] if labels.is_file() else [])]


def _companions(name: str, files: Mapping[str, File]) -> list[File]:
    """The file of labels that belongs to the file `name`, and then the nearest mapping, if any."""
    if _label_file_name(name) not in files:
        return []
    mappings = (str(folder / _MAPPING) for folder in PurePath(name).parents)
    return [files[_label_file_name(name)], *[files[m] for m in mappings if m in files][:1]]


def _paired_rows(file: File, others: list[File], encoding: str) -> list[Row]:
    """The lines of `file`, with the labels that its `_companions` give."""
    lines = Layout(file_format="lines", encoding=encoding)
    labels = [row.values["text"] for row in read_rows(others[0], lines)]
    rows = list(read_rows(file, lines))
    if any(labels[len(rows) :]) or any(row.values["text"] for row in rows[len(labels) :]):
        raise LongtailError(
            f"{file} has {len(rows)} lines and {others[0]} has {len(labels)}; "
            "give each tweet one label"
        )
    if others[1:]:
        pairs = (text.split(maxsplit=1) for _, text in read_lines(others[1], encoding))
        names = {"": ""} | {pair[0]: pair[-1].strip() for pair in pairs if pair}
        if unknown := [label for label in labels if label not in names]:
            raise LongtailError(
                f"{others[1]} has no name for the label {unknown[0][:40]!r}; add it"
            )
        labels = [names[label] for label in labels]
    return [
        with_label(row, label, others[0].name) for row, label in zip(rows, labels, strict=False)
    ]
