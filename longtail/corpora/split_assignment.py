"""Assigning each row to a split: stratified by class, by a hash of the row, or by date."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np
import pyarrow as pa

from longtail.corpora.dates import tweet_date
from longtail.corpora.near_duplicates import seeded_rank
from longtail.corpora.split_settings import SplitSettings
from longtail.runtime.errors import LongtailError

SPLIT_NAMES = ("training", "validation", "test")  # from the least held out to the most
_FEW_GROUPS = 50  # a class that occurs in fewer groups than this is assigned first


def assign_splits(
    table: pa.Table,
    keys: list[bytes],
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
        return by_class(ranks, table["label"].to_numpy(), shares)
    shares = {split: share for split, share in shares.items() if split not in starts}
    assigned = [by_rank(rank, shares) for rank in ranks]
    if not starts:
        return assigned
    return [
        by_date(tweet_date(row["date"], row["id"], settings.day_first), starts, split)
        for row, split in zip(table.select(["id", "date"]).to_pylist(), assigned, strict=True)
    ]


def by_class(ranks: Sequence[bytes], labels: np.ndarray, shares: Mapping[str, float]) -> list[str]:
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


def by_rank(rank: bytes, shares: Mapping[str, float]) -> str:
    """A split that depends on the row alone, so that adding rows never moves an old one.

    Test and validation take opposite ends of the range, so resizing one leaves the other as it is.
    """
    quantile = int.from_bytes(rank) / 256 ** len(rank)
    if quantile < shares.get("test", 0):
        return "test"
    return "validation" if quantile >= 1 - shares.get("validation", 0) else "training"


def by_date(day: date, starts: Mapping[str, date], otherwise: str) -> str:
    """The most held-out split among `otherwise` and those that start on or before `day`."""
    started = (split for split in starts if day >= starts[split])
    return max([otherwise, *started], key=SPLIT_NAMES.index)
