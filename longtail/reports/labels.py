"""The table with a row for each label of a multi-label model, wherever it is scored."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from longtail.evaluation.predictions import FEWEST_POSTS
from longtail.reports.document import Grid, Part, ranged

TOO_FEW = "too few posts to judge"
_SCORES = {"f1": "F1", "precision": "Precision", "recall": "Recall", "auc": "AUC"}
LabelScores = Mapping[str, Mapping[str, Any]]  # as `Predictions.label_scores` gives them


def label_table(
    scores: Mapping[Any, LabelScores],
    key_titles: Sequence[str] = (),
    thresholds: Mapping[str, float] | None = None,
    order: Sequence[str] = (),
) -> Iterator[Part]:
    """The keys of `scores` are tuples that fill further columns, such as the test set.

    The labels in `order` come first, and the others as they appear.
    """
    rows = [
        [name, *key, f"{row['posts']:,} of {row['judged']:,}", TOO_FEW if row["too_few"] else ""]
        + [ranged(row.get(score), "z.2f", counts=False) for score in _SCORES]
        + [f"{thresholds[name]:.4g}" if thresholds else None]
        for name in dict.fromkeys(chain(order, *scores.values()))
        for key, labels in scores.items()
        if (row := labels.get(name))  # a student has its teacher's labels, and a test set its own
    ]
    yield Grid(
        ["Label", *key_titles, "Posts", "Note", *_SCORES.values(), "Threshold"], rows
    ).without_empty_columns()
    yield (
        "Each label is scored on the posts that were judged for it. It has too few to judge if "
        f"under {FEWEST_POSTS} of them have it, or under {FEWEST_POSTS} lack it."
    )
