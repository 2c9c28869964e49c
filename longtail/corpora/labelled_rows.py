"""Reading labelled rows from the catalogue's or the user's files, one row for each tweet."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from longtail.corpora.catalogue import NO_LABEL, DataSet, OfficialTest
from longtail.corpora.data_settings import label_file_name
from longtail.corpora.tables import columns
from longtail.corpora.tables.files import File, data_files, plain_name
from longtail.corpora.tables.ids import IdChecker, intact_tweet_id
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
    checker, tweets = IdChecker(str(file)), []
    for row in rows:
        values = row.values
        tweet_id, text = values.get("id", ""), values.get("text")
        if tweet_id and (text is None or (not text and intact_tweet_id(tweet_id))):
            tweet_id, text = str(checker.parse(tweet_id, row.place)), None
        elif text is None:
            text = ""
        label = next(labels, "") if labels else values.get("label", "")
        tweets.append(
            Tweet(tweet_id, text, label, values.get("author", ""), values.get("date", ""))
        )
    checker.finish()
    return tweets


def read_catalogue_training(data_set: DataSet, raw: Path) -> list[Tweet]:
    path, layout = raw / data_set.file, Layout({"label": data_set.label_column})
    rows = read_rows(path, layout, "text" if data_set.has_text else "id", ("id", "label"))
    classes = {**data_set.labels, NO_LABEL: ""}
    tweets = _tweets(path, rows)
    if unknown := [tweet.label for tweet in tweets if tweet.label not in classes]:
        raise LongtailError(
            f"{path} has the label {unknown[0]!r}; use {', '.join(data_set.labels)}"
        )
    return [tweet._replace(label=classes[tweet.label]) for tweet in tweets]


def read_catalogue_test(test: OfficialTest, raw: Path) -> list[Tweet]:
    lines = (raw / test.labels).read_text(encoding="utf-8").splitlines()
    labels = {tweet_id: label for tweet_id, label in csv.reader(lines)}  # noqa: C416
    rows = (row.values for row in read_rows(raw / test.tweets, Layout()))
    return [Tweet(row["id"], row["text"], labels[row["id"]]) for row in rows]


def read_user_files(paths: Sequence[Path], layout: Layout) -> list[list[Tweet]]:
    """Each file's rows, from the earliest file to the latest."""
    files = {str(file): file for file in data_files(paths)}
    label_files = {name: files.get(label_file_name(name)) for name in files}
    files = {name: file for name, file in files.items() if name not in map(label_file_name, files)}
    read = [_read_user_file(file, layout, label_files[name]) for name, file in files.items()]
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
    # The files count as one, so that no class's rows replace another's as a later file's would.
    return [
        [
            tweet._replace(label=plain_name(file).stem)
            for file, (tweets, _) in zip(files.values(), read, strict=True)
            for tweet in tweets
        ]
    ]


def _read_user_file(
    file: File, layout: Layout, label_file: File | None
) -> tuple[list[Tweet], list[str]]:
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


def _tweet_id(tweet: Tweet) -> int | None:
    """None if the row has text and a short or damaged ID, which different tweets may share."""
    return int(tweet.id) if tweet.text is None else intact_tweet_id(tweet.id)


def one_row_per_tweet(files: Sequence[Sequence[Tweet]], counts: Counter[str]) -> list[Tweet]:
    """A later file's row replaces those of earlier files that have its ID or its exact text.

    Within a file, an ID that is listed again is kept once if its labels agree, and dropped if they
    do not. `counts` gains the rows dropped, by reason, and the `ids_with_two_labels`.
    """
    texts = {_tweet_id(t): t.text for file in files for t in file if t.text and _tweet_id(t)}
    later: set[int | str | None] = set()
    kept: list[Tweet] = []
    for file in reversed(files):
        by_id: dict[object, list[Tweet]] = defaultdict(list)
        for number, tweet in enumerate(file):
            if _tweet_id(tweet) in later or tweet.text in later:
                counts["replaced_by_a_later_file"] += 1
            else:
                by_id[_tweet_id(tweet) or f"row {number}"].append(tweet)
        from_file = []
        for rows in by_id.values():
            first = rows[0]
            if len({row.label for row in rows}) > 1:
                counts.update(conflicting_labels=len(rows), ids_with_two_labels=1)
            else:
                counts["repeated_id"] += len(rows) - 1
                # A row that only relabels an ID takes its text from another file, not from the API.
                from_file.append(
                    first._replace(text=first.text or texts.get(_tweet_id(first), first.text))
                )
        kept = from_file + kept
        later |= {key for tweet in file for key in (_tweet_id(tweet), tweet.text) if key}
    return kept
