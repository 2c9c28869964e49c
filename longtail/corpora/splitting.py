"""Drawing a seeded split that keeps twins on one side."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.corpora import sides as rules
from longtail.corpora.dates import tweet_date
from longtail.corpora.near_duplicates import near_duplicate_key, seeded_rank
from longtail.corpora.sides import SIDES
from longtail.corpora.split_settings import SplitSettings
from longtail.corpora.splits import Splits
from longtail.runtime.errors import LongtailError


def draw_split(
    whole: Splits, settings: SplitSettings, *, growing: bool = False
) -> tuple[Splits, dict[str, Any]]:
    """Split `whole.training`. A test set is drawn where there is no official one, or if asked for.

    The split is stratified, unless the set is `growing` or split by date: then a tweet's side
    depends on that tweet alone.
    """
    official = {
        near_duplicate_key(text) for t in whole.tests.values() for text in t["text"].to_pylist()
    }
    dropped = Counter(empty_text=0, twin_of_test=0)
    keys = {}
    for row, text in enumerate(whole.training["text"].to_pylist()):
        if not text.strip():
            dropped["empty_text"] += 1
        elif (key := near_duplicate_key(text)) in official:
            dropped["twin_of_test"] += 1
        else:
            keys[row] = key
    usable = whole.training.take(pa.array(list(keys), pa.int64()))
    drawn_test = settings.draw_test or not whole.tests
    sides = _sides(usable, list(keys.values()), settings, growing, drawn_test)

    # Authors and dates can part twins. They stay on the most held-out side that has one.
    home = dict(sorted(zip(keys.values(), sides, strict=True), key=lambda p: SIDES.index(p[1])))
    sides = [side if side == home[k] else "" for k, side in zip(keys.values(), sides, strict=True)]
    dropped.update("twin_on_another_side" for side in sides if not side)
    tables = {
        name: usable.filter(pa.array([side == name for side in sides], pa.bool_()))
        for name in (SIDES if drawn_test else SIDES[:2])
    }

    counts = {side: _class_counts(table, whole.classes) for side, table in tables.items()}
    for name in whole.classes:
        if empty := [side for side in counts if not counts[side][name]]:
            cause = "has too few authors" if settings.by_author else "is too small"
            raise LongtailError(
                f"class {name!r} of {whole.name} {cause} to split: its "
                f"{sum(side[name] for side in counts.values())} tweets leave none for {empty[0]}; "
                "add tweets, merge or drop the class with data.label_map, or change the split block"
            )
    tests = whole.tests | ({whole.name: tables["test"]} if drawn_test else {})
    splits = replace(
        whole, training=tables["training"], validation=tables["validation"], tests=tests
    )
    return splits, {
        "training": counts["training"],
        "validation": counts["validation"],
        "test": {name: _class_counts(table, whole.classes) for name, table in tests.items()},
        "dropped": dict(dropped),
        "rows_with_a_twin": sum(size for size in Counter(keys.values()).values() if size > 1),
        "by_author": settings.by_author,
        "authors": _authors(usable, whole.classes),
    }


def _sides(
    table: pa.Table, keys: list[bytes], settings: SplitSettings, growing: bool, drawn_test: bool
) -> list[str]:
    if settings.test_from and not drawn_test:
        raise LongtailError("the set has a test of its own; leave split.test_from empty")
    if settings.by_author:
        authors = table["author"].to_pylist()
        if not any(authors):
            raise LongtailError(
                "split.by_author is set, but no tweet's author is known; name the column in "
                "data.author_column, or hydrate from archives that have author_id"
            )
        keys = [
            author.casefold().encode() or key for author, key in zip(authors, keys, strict=True)
        ]
    ranks = [seeded_rank(key, settings.seed) for key in keys]

    dates = {"validation": settings.validation_from, "test": settings.test_from}
    starts = {side: day for side, day in dates.items() if day}
    shares = {"validation": settings.validation} | ({"test": settings.test} if drawn_test else {})
    if not starts and not growing:
        return rules.by_class(ranks, table["label"].to_numpy(), shares)
    shares = {side: share for side, share in shares.items() if side not in starts}
    sides = [rules.by_rank(rank, shares) for rank in ranks]
    if not starts:
        return sides
    return [
        rules.by_date(tweet_date(row["date"], row["id"], settings.day_first), starts, side)
        for row, side in zip(table.select(["id", "date"]).to_pylist(), sides, strict=True)
    ]


def _class_counts(table: pa.Table, classes: list[str]) -> dict[str, int]:
    counts = np.bincount(table["label"].to_numpy(), minlength=len(classes))
    return dict(zip(classes, counts.tolist(), strict=True))


def _authors(table: pa.Table, classes: list[str]) -> dict[str, dict[str, float]]:
    """For each class with known authors: how many, and the share that the busiest few wrote."""
    written: dict[str, Counter[str]] = {name: Counter() for name in classes}
    for row in table.select(["label", "author"]).to_pylist():
        if row["author"]:
            written[classes[row["label"]]][row["author"]] += 1
    return {
        name: {
            "authors": len(tweets),
            "tweets": tweets.total(),
            "share_of_top_5": round(
                sum(count for _, count in tweets.most_common(5)) / tweets.total(), 4
            ),
        }
        for name, tweets in written.items()
        if tweets
    }
