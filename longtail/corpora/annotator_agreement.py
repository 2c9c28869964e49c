"""How far the annotators of a set agree with each other."""

from typing import Any

import numpy as np
import pyarrow as pa

from longtail.analysis.metrics import macro_f1, rounded

_LEAST_SHARE = 0.1  # where fewer posts have several votes, those are stray repeats


def annotator_agreement(table: pa.Table) -> dict[str, Any] | None:
    """The figures for the posts that have two votes or more, or None if too few have."""
    if "votes" not in table.column_names:
        return None
    totals = table["votes"].to_numpy()
    if not (several := totals > 1).any() or several.mean() < _LEAST_SHARE:
        return None
    shares = np.array(table["shares"].to_pylist())[several]
    counts = (shares * totals[several, None]).round()
    return {
        "posts": int(several.sum()),
        "votes": int(counts.sum()),
        "alpha": rounded(alpha) if (alpha := krippendorff_alpha(counts)) is not None else None,
        "macro_f1": rounded(macro_f1(against_the_others(counts))),
    }


def krippendorff_alpha(counts: np.ndarray) -> float | None:
    """For classes without an order. `counts` is (posts, classes). None if all votes are alike."""
    sizes, by_class = counts.sum(axis=1), counts.sum(axis=0)
    observed = ((sizes**2 - (counts**2).sum(axis=1)) / (sizes - 1)).sum()
    expected = (by_class.sum() ** 2 - (by_class**2).sum()) / (by_class.sum() - 1)
    return float(1 - observed / expected) if expected else None


def against_the_others(counts: np.ndarray) -> np.ndarray:
    """The confusion matrix of each vote against the majority of that post's other votes.

    A tie among the others is shared out, and each post counts once however many votes it has.
    """
    size = counts.shape[1]
    matrix = np.zeros((size, size))
    for voted in range(size):
        others = counts - np.eye(size)[voted]
        leaders = others == others.max(axis=1, keepdims=True)
        weights = counts[:, voted] / counts.sum(axis=1)
        matrix[:, voted] = weights @ (leaders / leaders.sum(axis=1, keepdims=True))
    return matrix
