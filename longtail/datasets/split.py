"""Splitting a set by class, hash, author or date, so that no near-duplicate is shared."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.core.errors import LongtailError
from longtail.core.labels import gravest
from longtail.core.splits import Splits
from longtail.datasets.annotations import annotator_agreement
from longtail.datasets.catalogue import DATA_SETS
from longtail.datasets.multi_label import check_answered, label_counts
from longtail.datasets.settings import SplitSettings
from longtail.datasets.tables.dates import tweet_date
from longtail.text.duplicates import GOLD, near_duplicate_key, read_hashes, seeded_rank

_SPLIT_NAMES = ("training", "validation", "test")  # from the least held out to the most
_FEW_GROUPS = 50  # a class that occurs in fewer groups than this is assigned first
_ANY = "any hateful label"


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
    official = keys_of(whole.tests.values())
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
    strata = rarest_labels(whole.truth(to_draw[0])) if whole.multi_label else to_draw[0]["label"]
    splits_drawn = _assign_splits(
        *to_draw, strata, settings, growing, drawn_test, not len(whole.validation)
    )
    chosen = dict(zip(drawn, splits_drawn, strict=True))
    assigned = [chosen.get(row, "training" if row < len(marks) else "validation") for row in keys]

    # An official split, or one by author or date, can separate near-duplicates. Only the most
    # held-out ones stay.
    pairs = list(zip(keys.values(), assigned, strict=True))
    most_held_out = dict(sorted(pairs, key=lambda pair: _SPLIT_NAMES.index(pair[1])))
    assigned = [split if split == most_held_out[key] else "" for key, split in pairs]
    dropped.update("twin_on_another_side" for split in assigned if not split)
    tables = {
        name: usable.filter(pa.array([split == name for split in assigned], pa.bool_()))
        for name in (_SPLIT_NAMES if drawn_test else _SPLIT_NAMES[:2])
    }

    counts = {split: part_counts(table, whole) for split, table in tables.items()}
    if whole.multi_label:  # a held-out part may lack a rare label, which then cannot be judged
        check_answered(whole.truth(tables["training"]), whole.classes)
        merged = dict.fromkeys(whole.label_names, "") | dict.fromkeys(whole.hate_classes, _ANY)
    _check_sizes(counts, merged or {name: name for name in whole.classes}, whole.name, settings)
    tests = whole.tests | ({whole.name: tables["test"]} if drawn_test else {})
    splits = replace(
        whole, training=tables["training"], validation=tables["validation"], tests=tests
    )
    agreement = {name: score for name in tests if (score := annotator_agreement(tests[name]))}
    return splits, {
        "training": counts["training"],
        "validation": counts["validation"],
        "test": {name: part_counts(table, whole) for name, table in tests.items()},
        "dropped": dict(dropped),
        "rows_with_a_twin": sum(size for size in Counter(keys.values()).values() if size > 1),
        "by_author": settings.by_author,
        "authors": _author_statistics(usable, whole.label_names),
        **({"gaps": _gaps(splits)} if whole.multi_label else {}),
        **({"training_only": sum(marks)} if marked else {}),
        **({"annotators": agreement} if agreement else {}),
    }


def _assign_splits(
    table: pa.Table,
    keys: list[bytes],
    strata: np.ndarray | pa.ChunkedArray,
    settings: SplitSettings,
    growing: bool,
    drawn_test: bool,
    drawn_validation: bool = True,
) -> list[str]:
    """The name of each row's split. `keys` are the rows' near-duplicate keys."""
    if settings.test_from and not drawn_test:
        raise LongtailError(
            "split.test_from is set, but the data set has a test set of its own; "
            "set split.test_from to null, or if your files state it, data.own_split to false"
        )
    if settings.validation_from and not drawn_validation:
        raise LongtailError(
            "split.validation_from is set, but the data set has a validation set of its own; "
            "set split.validation_from to null"
        )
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
    starts = {split: day for split, day in dates.items() if day}
    shares = {"validation": settings.validation} if drawn_validation else {}
    shares |= {"test": settings.test} if drawn_test else {}
    if not shares:
        return ["training"] * len(keys)
    if not starts and not growing:
        return _by_class(ranks, np.asarray(strata), shares)
    shares = {split: share for split, share in shares.items() if split not in starts}
    assigned = [_by_rank(rank, shares) for rank in ranks]
    if not starts:
        return assigned
    return [
        _by_date(tweet_date(row["date"], row["id"], settings.day_first), starts, split)
        for row, split in zip(table.select(["id", "date"]).to_pylist(), assigned, strict=True)
    ]


def rarest_labels(truth: np.ndarray) -> np.ndarray:
    """Each post's rarest label, or the number of labels. To stratify by it spreads every label."""
    return gravest(truth == 1, np.argsort((truth == 1).sum(axis=0), kind="stable").tolist())


def _by_class(ranks: Sequence[bytes], labels: np.ndarray, shares: Mapping[str, float]) -> list[str]:
    """A stratified group split. Rows of equal rank form a group, and share a split.

    Each group, in order of rank, goes to a held-out split that has room for it in every class, or
    else to training. Groups that contain a rare class go first, while there is still room.
    """
    groups = defaultdict(list)
    for row, rank in enumerate(ranks):
        groups[rank].append(row)
    totals = np.bincount(labels)
    quotas = {split: np.round(share * totals) for split, share in shares.items()}
    filled = {split: np.zeros(len(totals)) for split in shares}
    assigned = ["training"] * len(ranks)
    class_groups = np.bincount([label for rows in groups.values() for label in set(labels[rows])])

    def priority(rank: bytes) -> tuple[int, bytes]:
        return min(_FEW_GROUPS, *class_groups[labels[groups[rank]]]), rank

    for rank in sorted(groups, key=priority):
        counts = np.bincount(labels[groups[rank]], minlength=len(totals))
        fitting = [split for split in shares if (filled[split] + counts <= quotas[split]).all()]
        if fitting:
            # Choosing the emptier split lets a rare class reach both validation and test.
            rarest = min(np.flatnonzero(counts), key=lambda label: totals[label])
            split = min(fitting, key=lambda name: filled[name][rarest] / quotas[name][rarest])
            filled[split] += counts
            for row in groups[rank]:
                assigned[row] = split
    return assigned


def _by_rank(rank: bytes, shares: Mapping[str, float]) -> str:
    """A split that depends on the row alone, so that adding rows never moves an old one.

    Test and validation take opposite ends of the range, so resizing one leaves the other as it is.
    """
    quantile = int.from_bytes(rank) / 256 ** len(rank)
    if quantile < shares.get("test", 0):
        return "test"
    return "validation" if quantile >= 1 - shares.get("validation", 0) else "training"


def _by_date(day: date, starts: Mapping[str, date], otherwise: str) -> str:
    """The most held-out split among `otherwise` and those that start on or before `day`."""
    started = (split for split in starts if day >= starts[split])
    return max([otherwise, *started], key=_SPLIT_NAMES.index)


def _check_sizes(
    counts: dict[str, dict[str, int]], merged: Mapping[str, str], name: str, settings: SplitSettings
) -> None:
    for label in filter(None, dict.fromkeys(merged.values())):
        sizes = {
            split: sum(count for part, count in by_class.items() if merged[part] == label)
            for split, by_class in counts.items()
        }
        if empty := [split for split in sizes if not sizes[split]]:
            cause = "has too few authors" if settings.by_author else "is too small"
            raise LongtailError(
                f"class {label!r} of {name} {cause} to split: its {sum(sizes.values())} tweets "
                f"leave none for {empty[0]}; add tweets, merge or drop the class with "
                "data.label_map, or change the split block"
            )


def keys_of(tables: Iterable[pa.Table]) -> set[bytes]:
    """The near-duplicate keys of every row."""
    return {near_duplicate_key(text) for table in tables for text in table["text"].to_pylist()}


def class_counts(table: pa.Table, classes: list[str]) -> dict[str, int]:
    counts = np.bincount(table["label"].to_numpy(), minlength=len(classes))
    return dict(zip(classes, counts.tolist(), strict=True))


def part_counts(table: pa.Table, splits: Splits) -> dict[str, int]:
    if splits.multi_label:
        return label_counts(splits.truth(table), splits.classes)
    return class_counts(table, splits.classes)


def _gaps(splits: Splits) -> dict[str, int]:
    """For each label, the posts of all parts that nobody judged for it."""
    gaps = sum(np.isnan(splits.truth(table)).sum(axis=0) for table in splits.tables)
    return dict(zip(splits.classes, np.asarray(gaps).tolist(), strict=True))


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


def unseen_tests(splits: Splits, model: Path) -> dict[str, pa.Table]:
    """The test sets without the posts that `model` has learnt from, if it is to be trained on."""
    seen, tests = set(read_hashes(model / GOLD)), {}
    for name, table in splits.tests.items():
        fresh = [near_duplicate_key(text) not in seen for text in table["text"].to_pylist()]
        tests[name] = table.filter(pa.array(fresh, pa.bool_()))
        official = any(name in data_set.tests for data_set in DATA_SETS.values())
        kinds, left = set(table["label"]), set(tests[name]["label"])
        too_few = len(left) < min(2, len(kinds)) if splits.multi_label else left != kinds
        if (official and not all(fresh)) or too_few:
            raise LongtailError(
                f"train.start_from: that model was trained on {fresh.count(False):,} of the "
                f"{len(fresh):,} posts in the test set {name}, which would flatter it; test on "
                "other posts, or start from another model"
            )
    return tests
