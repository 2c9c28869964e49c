"""Loading the gold (labelled) data set, and counting the rows that are dropped on the way."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from longtail.corpora import labelled_rows
from longtail.corpora.catalogue import BOTH, DATA_SETS
from longtail.corpora.classes import check_classes, class_of_label, hate_classes
from longtail.corpora.data_settings import DataSettings
from longtail.corpora.decay import hydrate_rows
from longtail.corpora.hydration.settings import Sources
from longtail.corpora.labelled_rows import Tweet, one_row_per_tweet
from longtail.corpora.splits import Splits
from longtail.runtime.errors import LongtailError

_TRAINING = ""  # the key of the rows outside any test set; a test set's key is its name


def load_gold(
    settings: DataSettings, raw: Path, sources: Sources, min_coverage: float
) -> tuple[Splits, dict[str, Any]]:
    """The set before splitting: every row outside its official tests is in `training`.

    Also returns the counts of rows listed, kept and dropped. Every check that needs no text runs
    before hydration, which may cost money.
    """
    listed = _read_parts(settings, raw)
    data_set = DATA_SETS.get(settings.name)
    labels = (t.label for files in listed.values() for file in files for t in file)
    class_of = class_of_label(labels, settings.label_map)
    dropped: Counter[str] = Counter()

    def reason_to_drop(tweet: Tweet) -> str | None:
        if not tweet.label:
            return "left_out_by_label_map"
        return "class_both" if data_set and tweet.label == BOTH and not settings.keep_both else None

    parts = {}
    for part, files in listed.items():
        dropped["no_label"] += sum(not tweet.label for file in files for tweet in file)
        files = [[t._replace(label=class_of[t.label]) for t in file if t.label] for file in files]
        official = data_set and part in data_set.tests
        tweets = files[0] if official else one_row_per_tweet(files, dropped)
        dropped.update(filter(None, map(reason_to_drop, tweets)))
        parts[part] = [tweet for tweet in tweets if not reason_to_drop(tweet)]
    two_labels = dropped.pop("ids_with_two_labels", 0)

    present = {tweet.label for tweet in parts[_TRAINING]}
    order = [class_of.get(name, name) for name in data_set.labels.values()] if data_set else []
    classes = [name for name in dict.fromkeys([*order, *sorted(present)]) if name in present]
    check_classes(classes, settings.path or settings.name)
    if unseen := {tweet.label for tweet in chain(*parts.values())} - present:
        raise LongtailError(
            f"the test set has the class {min(unseen)!r}, which training lacks; "
            "merge it or leave it out with data.label_map"
        )
    usual = [class_of.get(name, name) for name in data_set.hate_classes] if data_set else []
    hateful = hate_classes(classes, settings.hate_classes, present.intersection(usual))

    found, hydration = hydrate_rows(parts, sources, min_coverage, dropped)
    tables = {part: _table(tweets, classes) for part, tweets in found.items()}
    if any(not len(table) for table in tables.values()):
        raise LongtailError(f"{settings.test_path} has no labelled tweet; check data.test_path")
    training = tables.pop(_TRAINING)
    listed_counts = Counter(
        class_of[t.label] or t.label for t in chain(*listed[_TRAINING]) if t.label
    )
    return Splits(settings.name, classes, hateful, training, _table([], classes), tables), {
        "listed": dict(sorted(listed_counts.items())),
        "kept": dict(sorted(Counter(tweet.label for tweet in found[_TRAINING]).items())),
        "dropped": dict(sorted((+dropped).items())),
        "ids_with_two_labels": two_labels,
        **hydration,
    }


def _read_parts(settings: DataSettings, raw: Path) -> dict[str, list[list[Tweet]]]:
    """For training and for each test set, the rows of each of its files."""
    user_paths, layout = settings.own_paths(), settings.layout()
    if data_set := DATA_SETS.get(settings.name):
        parts = {_TRAINING: [labelled_rows.read_catalogue_training(data_set, raw)]}
        parts |= {
            name: [labelled_rows.read_catalogue_test(t, raw)] for name, t in data_set.tests.items()
        }
    else:
        parts = {_TRAINING: labelled_rows.read_user_files(user_paths["training"], layout)}
    if user_paths["test"]:
        parts[settings.name] = labelled_rows.read_user_files(user_paths["test"], layout)
    return parts


def _table(tweets: Sequence[Tweet], classes: list[str]) -> pa.Table:
    rows = [
        tweet._asdict() | {"id": tweet.id or str(number), "label": classes.index(tweet.label)}
        for number, tweet in enumerate(tweets, start=1)
    ]
    schema = {name: pa.int64() if name == "label" else pa.string() for name in Tweet._fields}
    return pa.Table.from_pylist(rows, pa.schema(schema))
