"""Labelled rows as their files list them, from the catalogue or from the user."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from longtail.corpora.catalogue import NO_LABEL, DataSet, OfficialTest
from longtail.corpora.tables import columns
from longtail.corpora.tables.files import File, data_files, plain_name
from longtail.corpora.tables.ids import IdAudit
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
        if text is None and identity:
            identity = str(audit.parse(identity, row.place))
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
    files = data_files(paths)
    partners = {str(file): _label_file(file) for file in files}
    label_files = {str(partner) for partner in partners.values() if partner}
    files = [file for file in files if str(file) not in label_files]
    return [_own_file(file, layout, partners[str(file)], alone=len(files) == 1) for file in files]


def _label_file(file: File) -> File | None:
    """The labels of `x_text.txt` may be the lines of `x_labels.txt`, as in TweetEval."""
    if not file.name.endswith("text.txt"):
        return None
    partner = file.parent / f"{file.name.removesuffix('text.txt')}labels.txt"
    return partner if partner.is_file() else None


def _own_file(file: File, layout: Layout, label_file: File | None, alone: bool) -> list[Tweet]:
    if label_file:
        lines = Layout(file_format="lines", encoding=layout.encoding)
        labels = [row.values["text"].strip() for row in read_rows(label_file, lines)]
        rows = list(read_rows(file, lines))
        if any(labels[len(rows) :]) or any(row.values["text"] for row in rows[len(labels) :]):
            raise LongtailError(
                f"{file} has {len(rows)} lines and {label_file} has {len(labels)}; "
                "give each tweet one label"
            )
        return _tweets(file, iter(rows), iter(labels))

    rows = list(read_rows(file, layout, "either", ("id", "label", "author", "date")))
    tweets = _tweets(file, iter(rows))
    if not rows or any("label" in row.values for row in rows):
        return tweets
    name = plain_name(file)
    if not alone and name.suffix.lower() == ".txt" and len(rows[0].cells) == 1:
        return [tweet._replace(label=name.stem) for tweet in tweets]  # a file for each class
    raise LongtailError(
        f"{file}: no column for the label among {', '.join(map(repr, rows[0].cells))}; "
        f"{columns.remedy('label')}"
    )
