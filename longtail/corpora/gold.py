"""A catalogue set as labelled rows with text, and an account of the rows that were lost."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from longtail.corpora.archives import find_texts
from longtail.corpora.catalogue import BOTH, DATA_SETS, DataSet, DataSettings, OfficialTest
from longtail.corpora.splits import Splits
from longtail.corpora.tables.reader import Layout, read_rows
from longtail.runtime.errors import LongtailError


class Tweet(NamedTuple):
    id: str
    text: str
    label: str


def load_gold(
    settings: DataSettings, raw: Path, archives: Sequence[Path]
) -> tuple[Splits, dict[str, Any]]:
    """The set before splitting: every row outside its official tests is in `training`."""
    data_set = DATA_SETS[settings.name]
    listed = _read_training(data_set, raw)
    dropped: Counter[str] = Counter()

    tweets = _one_row_per_id(listed, dropped)
    dropped["class_both"] = 0 if settings.keep_both else sum(t.label == BOTH for t in tweets)
    tweets = [tweet for tweet in tweets if settings.keep_both or tweet.label != BOTH]
    if not data_set.has_text:
        texts = find_texts({tweet.id for tweet in tweets}, archives)
        if not texts:
            raise LongtailError(
                f"{settings.name} is published as tweet IDs, and no archive holds any of them; "
                "name your archives in hydrate.archives, or put them under a mirror's archives/"
            )
        dropped["not_in_archives"] = len(tweets) - len(texts)
        tweets = [tweet._replace(text=texts[tweet.id]) for tweet in tweets if tweet.id in texts]

    classes = list(dict.fromkeys(data_set.labels.values()))
    classes = [name for name in classes if name != BOTH or any(t.label == BOTH for t in tweets)]
    splits = Splits(
        name=settings.name,
        classes=classes,
        hate_classes=[name for name in classes if name in data_set.hate_classes],
        training=_table(tweets, classes),
        validation=_table([], classes),
        tests={name: _table(_read_test(t, raw), classes) for name, t in data_set.tests.items()},
    )
    return splits, {
        "listed": dict(sorted(Counter(tweet.label for tweet in listed).items())),
        "kept": dict(sorted(Counter(tweet.label for tweet in tweets).items())),
        "dropped": dict(+dropped),
    }


def _read_training(data_set: DataSet, raw: Path) -> list[Tweet]:
    path = raw / data_set.file
    needed = ("text" if data_set.has_text else "id", "label")
    tweets = []
    for number, row in enumerate(read_rows(path, Layout({"label": data_set.label_column}), needed)):
        if (label := row.values["label"]) not in data_set.labels:
            raise LongtailError(
                f"{path}: row {number + 1} has the label {label!r}; "
                f"use one of {', '.join(data_set.labels)}"
            )
        identity = row.values.get("id", str(number + 1))
        tweets.append(Tweet(identity, row.values.get("text", ""), data_set.labels[label]))
    return tweets


def _read_test(test: OfficialTest, raw: Path) -> list[Tweet]:
    lines = (raw / test.labels).read_text(encoding="utf-8").splitlines()
    labels = {identity: label for identity, label in csv.reader(lines)}  # noqa: C416
    rows = (row.values for row in read_rows(raw / test.tweets, Layout()))
    return [Tweet(row["id"], row["text"], labels[row["id"]]) for row in rows]


def _one_row_per_id(tweets: Iterable[Tweet], dropped: Counter[str]) -> list[Tweet]:
    """An ID listed twice is kept once if its labels agree, and dropped if they do not."""
    by_id = defaultdict(list)
    for tweet in tweets:
        by_id[tweet.id].append(tweet)
    kept = []
    for rows in by_id.values():
        if len({row.label for row in rows}) > 1:
            dropped["conflicting_labels"] += len(rows)
        else:
            dropped["repeated_id"] += len(rows) - 1
            kept.append(rows[0])
    return kept


def _table(tweets: Sequence[Tweet], classes: list[str]) -> pa.Table:
    return pa.table(
        {
            "id": pa.array([tweet.id for tweet in tweets], pa.string()),
            "text": pa.array([tweet.text for tweet in tweets], pa.string()),
            "label": pa.array([classes.index(tweet.label) for tweet in tweets], pa.int64()),
        }
    )
