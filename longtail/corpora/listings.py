"""Labelled rows as their files list them, from the catalogue or from the user."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from longtail.corpora.catalogue import NO_LABEL, DataSet, OfficialTest
from longtail.corpora.data_settings import label_file_name
from longtail.corpora.tables import columns
from longtail.corpora.tables.files import File, data_files, plain_name
from longtail.corpora.tables.ids import IdAudit, sound_id
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.reader import Row, read_rows
from longtail.runtime.errors import LongtailError


class Tweet(NamedTuple):
    id: str  # empty if the row has none
    text: str | None  # None until hydrated
    label: str  # empty if the row has none
    author: str = ""
    date: str = ""


def _tweets(file: File, rows: Iterator[Row], labels: Iterator[str] | None = None) -> list[Tweet]:
    audit, tweets = IdAudit(str(file)), []
    for row in rows:
        values = row.values
        identity, text = values.get("id", ""), values.get("text")
        if identity and (text is None or (not text and sound_id(identity))):
            identity, text = str(audit.parse(identity, row.place)), None
        elif text is None:
            text = ""
        label = next(labels, "") if labels else values.get("label", "")
        tweets.append(
            Tweet(identity, text, label, values.get("author", ""), values.get("date", ""))
        )
    audit.finish()
    return tweets


def catalogue_training(data_set: DataSet, raw: Path) -> list[Tweet]:
    path, layout = raw / data_set.file, Layout({"label": data_set.label_column})
    rows = read_rows(path, layout, "text" if data_set.has_text else "id", ("id", "label"))
    classes = {**data_set.labels, NO_LABEL: ""}
    tweets = _tweets(path, rows)
    if odd := [tweet.label for tweet in tweets if tweet.label not in classes]:
        raise LongtailError(f"{path} has the label {odd[0]!r}; use {', '.join(data_set.labels)}")
    return [tweet._replace(label=classes[tweet.label]) for tweet in tweets]


def catalogue_test(test: OfficialTest, raw: Path) -> list[Tweet]:
    lines = (raw / test.labels).read_text(encoding="utf-8").splitlines()
    labels = {identity: label for identity, label in csv.reader(lines)}  # noqa: C416
    rows = (row.values for row in read_rows(raw / test.tweets, Layout()))
    return [Tweet(row["id"], row["text"], labels[row["id"]]) for row in rows]


def own_files(paths: Sequence[Path], layout: Layout) -> list[list[Tweet]]:
    """Each file's rows, from the earliest file to the latest."""
    files = {str(file): file for file in data_files(paths)}
    label_files = {name: files.get(label_file_name(name)) for name in files}
    files = {name: file for name, file in files.items() if name not in map(label_file_name, files)}
    read = [_own_file(file, layout, label_files[name]) for name, file in files.items()]
    unlabelled = [
        (file, names) for file, (_, names) in zip(files.values(), read, strict=True) if names
    ]
    if not unlabelled:
        return [tweets for tweets, _ in read]
    one_class_each = len(unlabelled) == len(files) > 1 and all(
        plain_name(file).suffix.lower() == ".txt" and len(names) == 1 for file, names in unlabelled
    )
    if not one_class_each:
        file, names = unlabelled[0]
        raise LongtailError(
            f"{file}: no column for the label among {', '.join(map(repr, names))}; "
            + columns.remedy("label")
        )
    # They are one listing: no class's file is later than another's.
    return [
        [
            tweet._replace(label=plain_name(file).stem)
            for file, (tweets, _) in zip(files.values(), read, strict=True)
            for tweet in tweets
        ]
    ]


def _own_file(file: File, layout: Layout, label_file: File | None) -> tuple[list[Tweet], list[str]]:
    """The file's rows and, if it has no labels, its column names."""
    if label_file:
        lines = Layout(file_format="lines", encoding=layout.encoding)
        labels = [row.values["text"] for row in read_rows(label_file, lines)]
        rows = list(read_rows(file, lines))
        if any(labels[len(rows) :]) or any(row.values["text"] for row in rows[len(labels) :]):
            raise LongtailError(
                f"{file} has {len(rows)} lines and {label_file} has {len(labels)}; "
                "give each tweet one label"
            )
        return _tweets(file, iter(rows), iter(labels)), []

    rows = list(read_rows(file, layout, "either", ("id", "label", "author", "date")))
    labelled = not rows or any("label" in row.values for row in rows)
    return _tweets(file, iter(rows)), [] if labelled else list(rows[0].cells)
