"""How far the pseudo-labels agree with the scores that SOLID's own ensemble gave."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.analysis import metrics
from longtail.analysis.metrics import rounded

OFFENSIVE = "OFF"


def solid_agreement(shards: Iterable[tuple[pa.Table, pa.Table]]) -> dict[str, Any]:
    """`unrounded_agreement`, as a metrics file holds it."""
    return rounded(unrounded_agreement(shards))


def unrounded_agreement(shards: Iterable[tuple[pa.Table, pa.Table]]) -> dict[str, Any]:
    """Compare pairs of a pool shard and its labels. SOLID calls an average over 0.5 offensive."""
    matrix = np.zeros((2, 2), np.int64)
    products = np.zeros((3, 3))  # of 1, the average and the teacher's probability, pair by pair
    for pool, labelled in shards:
        if f"p_{OFFENSIVE}" not in labelled.column_names:
            return {"skipped": f"the teacher has no class {OFFENSIVE}"}
        average = pool["average"].to_numpy()
        known = np.isfinite(average)
        ours = labelled["label"].to_numpy()[known] == OFFENSIVE
        matrix += metrics.confusion((average[known] > 0.5).astype(int), ours.astype(int), 2)
        probability = labelled[f"p_{OFFENSIVE}"].to_numpy()[known]
        columns = np.column_stack([np.ones(known.sum()), average[known], probability])
        products += columns.T @ columns
    if not (total := int(matrix.sum())):
        return {"skipped": "the pool has no SOLID averages"}

    same = matrix.trace() / total
    by_chance = matrix.sum(axis=0) @ matrix.sum(axis=1) / total**2
    covariance = products[1:, 1:] - np.outer(products[0, 1:], products[0, 1:]) / total
    spread = covariance[0, 0] * covariance[1, 1]
    scores = metrics.per_class(matrix)
    figures = {
        "same_label": same,
        "kappa": (same - by_chance) / (1 - by_chance) if by_chance < 1 else None,
        "correlation": covariance[0, 1] / np.sqrt(spread) if spread > 0 else None,
        "offensive_precision": scores["precision"][1],
        "offensive_recall": scores["recall"][1],
    }
    return {"tweets": total} | {k: None if v is None else float(v) for k, v in figures.items()}
