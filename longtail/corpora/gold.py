"""Loading the gold (labelled) data set, and counting the rows that are dropped on the way."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from longtail.corpora.catalogue import BOTH, DATA_SETS
from longtail.corpora.classes import check_classes, class_of_label, hate_classes
from longtail.corpora.data_settings import DataSettings
from longtail.corpora.decay import hydrate_rows
from longtail.corpora.hydration.settings import Sources
from longtail.corpora.labelled_rows import Tweet, one_row_per_tweet
from longtail.corpora.listed_parts import TRAINING, VALIDATION, Listed, read_parts
from longtail.corpora.repeated_texts import distinct_rows
from longtail.corpora.splits import Splits
from longtail.runtime.errors import LongtailError

COLUMNS = ("id", "text", "label", "author", "date")


def load_gold(
    settings: DataSettings, raw: Path, sources: Sources, min_coverage: float
) -> tuple[Splits, dict[str, Any]]:
    """The set before splitting: every row outside its official parts is in `training`.

    Also returns the counts of rows listed, kept and dropped. Every check that needs no text runs
    before hydration, which may cost money.
    """
    listed = read_parts(settings, raw, settings.layout())
    return build_gold(listed, settings, sources, min_coverage, subclasses=False)


def build_gold(
    listed: Listed,
    settings: DataSettings,
    sources: Sources,
    min_coverage: float,
    *,
    subclasses: bool = True,
) -> tuple[Splits, dict[str, Any]]:
    """As `load_gold`, for rows that are already read. Their `subclasses` become a column."""
    data_set = DATA_SETS.get(settings.name)
    labels = (t.label for files in listed.values() for file in files for t in file)
    class_of = class_of_label(labels, settings.label_map)
    dropped: Counter[str] = Counter()
    parts = _kept_rows(listed, settings, class_of, dropped)
    two_labels = dropped.pop("ids_with_two_labels", 0)

    main = [settings.name] if data_set and data_set.test_only else [TRAINING, VALIDATION]
    present = {tweet.label for tweet in parts[main[0]]}
    order = [class_of.get(name, name) for name in data_set.classes] if data_set else []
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
    tables = {part: _table(tweets, classes, subclasses) for part, tweets in found.items()}
    training, validation = tables.pop(TRAINING), tables.pop(VALIDATION, _table([], classes, False))
    if any(not len(table) for table in tables.values()):
        raise LongtailError(
            f"the test set in {settings.test_path or settings.path} has no labelled tweet; "
            "check data.test_path"
        )
    rows = (tweet for part in main for file in listed.get(part, []) for tweet in file)
    listed_counts = Counter(class_of[t.label] or t.label for t in rows if t.label)
    kept_counts = Counter(tweet.label for part in main for tweet in found.get(part, []))
    return Splits(settings.name, classes, hateful, training, validation, tables), {
        "listed": dict(sorted(listed_counts.items())),
        "kept": dict(sorted(kept_counts.items())),
        "dropped": dict(sorted((+dropped).items())),
        "ids_with_two_labels": two_labels,
        **hydration,
    }


def _kept_rows(
    listed: Listed, settings: DataSettings, class_of: dict[str, str], dropped: Counter[str]
) -> dict[str, list[Tweet]]:
    """Each part's labelled rows, with their classes for labels, and each tweet once."""
    data_set = DATA_SETS.get(settings.name)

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
        if data_set and data_set.merges_repeats:
            rows = distinct_rows([t.text for t in tweets], [t.label for t in tweets], dropped)
            tweets = [tweets[row] for row in rows]
        dropped.update(filter(None, map(reason_to_drop, tweets)))
        parts[part] = [tweet for tweet in tweets if not reason_to_drop(tweet)]
    return parts


def _table(tweets: Sequence[Tweet], classes: list[str], subclasses: bool) -> pa.Table:
    rows = [
        tweet._asdict() | {"id": tweet.id or str(number), "label": classes.index(tweet.label)}
        for number, tweet in enumerate(tweets, start=1)
    ]
    names = [*COLUMNS, "subclass"] if subclasses and any(t.subclass for t in tweets) else COLUMNS
    schema = {name: pa.int64() if name == "label" else pa.string() for name in names}
    return pa.Table.from_pylist(rows, pa.schema(schema))
