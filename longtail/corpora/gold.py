"""Loading the gold (labelled) data set as tables, with the counts of its rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from longtail.corpora.catalogue import DATA_SETS
from longtail.corpora.classified_rows import ClassifiedRows
from longtail.corpora.data_settings import DataSettings
from longtail.corpora.decay import hydrate_rows
from longtail.corpora.hydration.settings import Sources
from longtail.corpora.label_cells import YES
from longtail.corpora.listed_parts import TRAINING, TRAINING_ONLY, VALIDATION, Listed, read_parts
from longtail.corpora.splits import Splits
from longtail.corpora.tweets import Tweet
from longtail.corpora.votes import vote_shares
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
    rows = ClassifiedRows.of(listed, settings)
    classes, hateful, dropped = rows.classes, rows.hate_classes(), rows.dropped
    found, hydration = hydrate_rows(rows.posts(rows.parts, hateful), sources, min_coverage, dropped)
    if hydration:  # different IDs may have turned out to have the same text
        found = rows.posts(dict(found), hateful)
    two_labels = dropped.pop("ids_with_two_labels", 0)

    voted = any(t.votes or t.score is not None for t in chain(*found.values()))
    high = rows.class_of.get(YES, YES) if voted else None
    extra = [tweet._replace(training_only=True) for tweet in found.get(TRAINING_ONLY, [])]
    parts = {part: found[part] for part in found if part != TRAINING_ONLY}
    parts[TRAINING] = parts[TRAINING] + extra
    tables = {part: _table(tweets, classes, subclasses, high) for part, tweets in parts.items()}
    training = tables.pop(TRAINING)
    validation = tables.pop(VALIDATION, _table([], classes, False, high))
    if any(marks := [tweet.training_only for tweet in parts[TRAINING]]):
        training = training.append_column("training_only", [marks])
    if any(not len(table) for table in tables.values()):
        raise LongtailError(
            f"the test set of {settings.source} has no labelled tweet; check data.test_path"
        )
    data_set = DATA_SETS.get(settings.name)
    only_test = data_set and data_set.test_only
    main = [settings.name] if only_test else [TRAINING, VALIDATION, TRAINING_ONLY]
    labels = (t.label for part in main for file in listed.get(part, []) for t in file if t.label)
    listed_counts = Counter(rows.class_of[label] or label for label in labels)
    kept_counts = Counter(tweet.label for part in main for tweet in found.get(part, []))
    stated = {t.split for t in chain(*found.values()) if not data_set} - {"training"}
    return Splits(settings.name, classes, hateful, training, validation, tables), {
        "listed": dict(sorted(listed_counts.items())),
        "kept": dict(sorted(kept_counts.items())),
        "dropped": dict(sorted((+dropped).items())),
        "ids_with_two_labels": two_labels,
        **hydration,
        **({"own_split": _sizes(found, stated)} if stated else {}),
        **({"cutoff": settings.cutoff} if rows.has_scores else {}),
    }


def _sizes(parts: Mapping[str, list[Tweet]], splits: set[str]) -> dict[str, int]:
    sizes = Counter(tweet.split for tweet in chain(*parts.values()))
    return {split: sizes[split] for split in sorted(splits, reverse=True)}


def _table(
    tweets: Sequence[Tweet], classes: list[str], subclasses: bool, high: str | None
) -> pa.Table:
    """With `high`, the class of a high score, each row also has its `shares` of its `votes`."""
    names = [*COLUMNS, "subclass"] if subclasses and any(t.subclass for t in tweets) else COLUMNS
    columns = {name: pa.array([getattr(t, name) for t in tweets], pa.string()) for name in names}
    ids = [tweet.id or str(number) for number, tweet in enumerate(tweets, start=1)]
    columns["id"] = pa.array(ids, pa.string())
    columns["label"] = pa.array([classes.index(tweet.label) for tweet in tweets], pa.int64())
    if high is not None:
        shares = [vote_shares(tweet, classes, high) for tweet in tweets]
        columns["shares"] = pa.array(shares, pa.list_(pa.float64()))
        counts = [sum(tweet.votes.values()) if tweet.votes else 1 for tweet in tweets]
        columns["votes"] = pa.array(counts, pa.int64())
    return pa.table(columns)
