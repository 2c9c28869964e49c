"""Splitting a data set so that no two splits share a near-duplicate."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.corpora.annotator_agreement import annotator_agreement
from longtail.corpora.near_duplicates import near_duplicate_key
from longtail.corpora.split_assignment import SPLIT_NAMES, assign_splits
from longtail.corpora.split_settings import SplitSettings
from longtail.corpora.splits import Splits
from longtail.runtime.errors import LongtailError


def draw_split(
    whole: Splits,
    settings: SplitSettings,
    *,
    growing: bool = False,
    merged: Mapping[str, str] | None = None,
    with_test: bool = True,
) -> tuple[Splits, dict[str, Any]]:
    """Split `whole.training`. A test set is drawn where there is no official one, or if asked for.

    The split is stratified, unless the set is `growing` (rows may be added later) or is split by
    date. Then a tweet's split depends on that tweet alone. Also returns the split's metrics.

    An official validation set is kept. Every split must have each class, or with `merged`, each of
    the classes that it maps them to.
    """
    official = {
        near_duplicate_key(text) for t in whole.tests.values() for text in t["text"].to_pylist()
    }
    dropped = Counter(empty_text=0, twin_of_test=0)
    keys = {}
    listed = whole.training
    if len(whole.validation):
        listed = pa.concat_tables([listed, whole.validation], promote_options="default")
    for row, text in enumerate(listed["text"].to_pylist()):
        if not text.strip():
            dropped["empty_text"] += 1
        elif (key := near_duplicate_key(text)) in official:
            dropped["twin_of_test"] += 1
        else:
            keys[row] = key
    usable = listed.take(pa.array(list(keys), pa.int64()))
    if marked := "training_only" in whole.training.column_names:
        usable = usable.drop_columns("training_only")
    drawn_test = with_test and (settings.draw_test or not whole.tests)
    marks = whole.training["training_only"].to_pylist() if marked else [False] * len(whole.training)
    drawn = [row for row in keys if row < len(marks) and not marks[row]]
    to_draw = listed.take(pa.array(drawn, pa.int64())), [keys[row] for row in drawn]
    splits_drawn = assign_splits(*to_draw, settings, growing, drawn_test, not len(whole.validation))
    chosen = dict(zip(drawn, splits_drawn, strict=True))
    assigned = [chosen.get(row, "training" if row < len(marks) else "validation") for row in keys]

    # An official split, or one by author or date, can separate near-duplicates. Only the most
    # held-out ones stay.
    pairs = list(zip(keys.values(), assigned, strict=True))
    most_held_out = dict(sorted(pairs, key=lambda pair: SPLIT_NAMES.index(pair[1])))
    assigned = [split if split == most_held_out[key] else "" for key, split in pairs]
    dropped.update("twin_on_another_side" for split in assigned if not split)
    tables = {
        name: usable.filter(pa.array([split == name for split in assigned], pa.bool_()))
        for name in (SPLIT_NAMES if drawn_test else SPLIT_NAMES[:2])
    }

    counts = {split: class_counts(table, whole.classes) for split, table in tables.items()}
    _check_sizes(counts, merged or {name: name for name in whole.classes}, whole.name, settings)
    tests = whole.tests | ({whole.name: tables["test"]} if drawn_test else {})
    splits = replace(
        whole, training=tables["training"], validation=tables["validation"], tests=tests
    )
    agreement = {name: found for name in tests if (found := annotator_agreement(tests[name]))}
    return splits, {
        "training": counts["training"],
        "validation": counts["validation"],
        "test": {name: class_counts(table, whole.classes) for name, table in tests.items()},
        "dropped": dict(dropped),
        "rows_with_a_twin": sum(size for size in Counter(keys.values()).values() if size > 1),
        "by_author": settings.by_author,
        "authors": _author_statistics(usable, whole.classes),
        **({"training_only": sum(marks)} if marked else {}),
        **({"annotators": agreement} if agreement else {}),
    }


def _check_sizes(
    counts: dict[str, dict[str, int]], merged: Mapping[str, str], name: str, settings: SplitSettings
) -> None:
    for label in dict.fromkeys(merged.values()):
        sizes = {
            split: sum(count for own, count in by_class.items() if merged[own] == label)
            for split, by_class in counts.items()
        }
        if empty := [split for split in sizes if not sizes[split]]:
            cause = "has too few authors" if settings.by_author else "is too small"
            raise LongtailError(
                f"class {label!r} of {name} {cause} to split: its {sum(sizes.values())} tweets "
                f"leave none for {empty[0]}; add tweets, merge or drop the class with "
                "data.label_map, or change the split block"
            )


def class_counts(table: pa.Table, classes: list[str]) -> dict[str, int]:
    counts = np.bincount(table["label"].to_numpy(), minlength=len(classes))
    return dict(zip(classes, counts.tolist(), strict=True))


def _author_statistics(table: pa.Table, classes: list[str]) -> dict[str, dict[str, float]]:
    """For each class with known authors: their number, and the share that the top five wrote."""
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
