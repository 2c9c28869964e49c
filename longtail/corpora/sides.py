"""The ways of giving each row its side: training, validation or test."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np

SIDES = ("training", "validation", "test")
_FEW_GROUPS = 50


def by_class(ranks: Sequence[bytes], labels: np.ndarray, shares: Mapping[str, float]) -> list[str]:
    """A stratified split in which rows of equal rank stay together.

    Each group, in order of rank, goes to a held-out side that has room for it in every class.
    Groups that hold a class which few others hold go first, while there is room.
    """
    groups = defaultdict(list)
    for row, rank in enumerate(ranks):
        groups[rank].append(row)
    totals = np.bincount(labels)
    quotas = {side: np.round(share * totals) for side, share in shares.items()}
    filled = {side: np.zeros(len(totals)) for side in shares}
    sides = ["training"] * len(ranks)
    holders = np.bincount([label for rows in groups.values() for label in set(labels[rows])])
    for rank in sorted(groups, key=lambda r: (min(_FEW_GROUPS, *holders[labels[groups[r]]]), r)):
        counts = np.bincount(labels[groups[rank]], minlength=len(totals))
        fitting = [side for side in shares if (filled[side] + counts <= quotas[side]).all()]
        if fitting:
            # The emptier side in the group's rarest class, so that a scarce class reaches both.
            rarest = min(np.flatnonzero(counts), key=lambda label: totals[label])
            side = min(fitting, key=lambda side: filled[side][rarest] / quotas[side][rarest])
            filled[side] += counts
            for row in groups[rank]:
                sides[row] = side
    return sides


def by_rank(rank: bytes, shares: Mapping[str, float]) -> str:
    """A side that depends on the row alone. Test and validation grow from opposite ends."""
    place = int.from_bytes(rank) / 256 ** len(rank)
    if place < shares.get("test", 0):
        return "test"
    return "validation" if place >= 1 - shares.get("validation", 0) else "training"


def by_date(day: date, starts: Mapping[str, date], otherwise: str) -> str:
    """The most held-out of `otherwise` and the sides that have begun by `day`."""
    return max([otherwise, *(side for side in starts if day >= starts[side])], key=SIDES.index)
