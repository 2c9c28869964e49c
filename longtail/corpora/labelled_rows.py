"""Reading labelled rows from files, one row for each tweet."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from longtail.corpora.classes import label_key
from longtail.corpora.data_settings import label_file_name
from longtail.corpora.tables import columns
from longtail.corpora.tables.files import File, data_files, plain_name
from longtail.corpora.tables.ids import IdChecker, intact_tweet_id
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.reader import Row, read_rows
from longtail.runtime.errors import LongtailError

_SPLITS = {
    **dict.fromkeys(("train", "training"), "training"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# How R, pandas, spreadsheets, databases and labelling tools write that a row has no label.
_NO_LABEL = {"na", "n/a", "#n/a", "<na>", "nan", "null", "[]"}


class Tweet(NamedTuple):
    id: str  # empty if the row has none
    text: str | None  # None until hydrated
    label: str  # empty if the row has none
    author: str = ""
    date: str = ""
    split: str = "training"  # or validation or test, if the file has a split column
    subclass: str = ""


def as_tweets(file: File, rows: Iterator[Row], labels: Iterator[str] | None = None) -> list[Tweet]:
    checker, tweets = IdChecker(str(file)), []
    for row in rows:
        values = row.values
        tweet_id, text = values.get("id", ""), values.get("text")
        if tweet_id and (text is None or (not text and intact_tweet_id(tweet_id))):
            tweet_id, text = str(checker.parse(tweet_id, row.place)), None
        elif text is None:
            text = ""
        label = next(labels, "") if labels else values.get("label", "")
        others = {role: values.get(role, "") for role in ("author", "date", "subclass")}
        tweets.append(Tweet(tweet_id, text, label, split=_split(file, row, label), **others))
    checker.finish()
    return tweets


def _split(file: File, row: Row, label: str) -> str:
    written = row.values.get("split", "train")
    if label and written.casefold() not in _SPLITS:
        raise LongtailError(
            f"{file}: {row.place} has the split {written[:40]!r}; write train, dev or test"
        )
    return _SPLITS.get(written.casefold(), "training")


def without_missing_labels(files: list[list[Tweet]], classes: Iterable[str]) -> list[list[Tweet]]:
    """Blank the labels such as NA, but for those that the user has named as `classes`."""
    missing = _NO_LABEL - set(map(label_key, classes))
    return [
        [tweet._replace(label="") if tweet.label.casefold() in missing else tweet for tweet in file]
        for file in files
    ]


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
        return as_tweets(file, iter(rows), iter(labels)), []

    wanted = ["id", "label", "author", "date", *(["split"] if "split" in layout.given else [])]
    rows = list(read_rows(file, layout, "either", wanted))
    labelled = not rows or any("label" in row.values for row in rows)
    return as_tweets(file, iter(rows)), [] if labelled else list(rows[0].cells)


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
