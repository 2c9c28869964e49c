"""Reading the files of a catalogue set, with their labels mapped to its classes."""

from collections.abc import Mapping
from pathlib import Path

from longtail.corpora.catalogue import NO_LABEL, DataSet, OfficialTest
from longtail.corpora.labelled_rows import as_tweets
from longtail.corpora.tables.delimited import split_line
from longtail.corpora.tables.files import read_lines
from longtail.corpora.tables.header import find_header
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.reader import read_rows
from longtail.corpora.tweets import Tweet
from longtail.runtime.errors import LongtailError


def read_catalogue_training(data_set: DataSet, raw: Path) -> list[Tweet]:
    """The rows of the set's main files. With a split column, each says which part it is in."""
    columns = {"text": data_set.text_column, "label": data_set.label_column}
    columns |= {"split": data_set.split_column, "subclass": data_set.subclass_column}
    return [
        tweet
        for path in (raw / name for name in (data_set.file, *data_set.more_files))
        for tweet in _in_classes(_read(path, data_set, columns), data_set, path)
    ]


def read_catalogue_test(
    test: OfficialTest, raw: Path, data_set: DataSet | None = None
) -> list[Tweet]:
    """Without the `data_set`, the labels stay as the files give them."""
    columns = {"text": test.text_column or (data_set and data_set.text_column) or None}
    labels = raw / (test.labels or test.tweets)
    if labels == raw / test.tweets:
        columns["label"] = test.label_column or (data_set and data_set.label_column) or None
        tweets = _read(labels, data_set, columns)
    else:
        tweets = _with_labels(_read(raw / test.tweets, data_set, columns), labels, test)
    return _in_classes(tweets, data_set, labels) if data_set else tweets


def _read(path: Path, data_set: DataSet | None, columns: Mapping[str, str | None]) -> list[Tweet]:
    layout = Layout(columns)
    wanted = ["id", *(role for role in columns if role == "label" or role in layout.given)]
    rows = read_rows(path, layout, "id" if data_set and not data_set.has_text else "text", wanted)
    return as_tweets(path, rows)


def _with_labels(tweets: list[Tweet], path: Path, test: OfficialTest) -> list[Tweet]:
    """The file is a table with a header, or has `id,label` or just a label on each line."""
    layout = Layout({"label": test.label_column})
    lines = [text for _, text in read_lines(path, layout.encoding) if text.strip()]
    if (header := find_header(lines[:1], layout.given)) and header.roles > 1:
        rows = read_rows(path, layout, "id", ("label",))
        pairs = [[row.values["id"], row.values.get("label", "")] for row in rows]
    else:
        pairs = [split_line(text, "\t" if "\t" in text else ",") for text in lines]
    if len(pairs) == len(tweets) and all(len(cells) == 1 for cells in pairs):
        return [t._replace(label=label.strip()) for t, (label,) in zip(tweets, pairs, strict=True)]
    labels = {cells[0].strip(): cells[1].strip() for cells in pairs if len(cells) == 2}
    if missing := [tweet.id for tweet in tweets if tweet.id not in labels]:
        raise LongtailError(
            f"{path} has no label for the ID {missing[0]!r} of {test.tweets}; give each test "
            "tweet a row of its ID and its label"
        )
    return [tweet._replace(label=labels[tweet.id]) for tweet in tweets]


def _in_classes(tweets: list[Tweet], data_set: DataSet, path: Path) -> list[Tweet]:
    # A test file may give the classes' names where the main file has codes.
    classes = {name: name for name in data_set.classes} | {NO_LABEL: "", "": ""}
    classes |= data_set.labels
    if unknown := [tweet.label for tweet in tweets if tweet.label not in classes]:
        raise LongtailError(
            f"{path} has the label {unknown[0]!r}; use {', '.join(data_set.labels)}"
        )
    if not any(tweet.label for tweet in tweets):
        raise LongtailError(f"{path} has no labels; name their column in the set's catalogue entry")
    return [tweet._replace(label=classes[tweet.label]) for tweet in tweets]
