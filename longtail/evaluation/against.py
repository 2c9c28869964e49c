"""A model beside another, or beside logged scores, on the same posts: `evaluate --against`."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from longtail.core.errors import LongtailError
from longtail.core.metrics import per_class
from longtail.datasets.gold import Parts
from longtail.datasets.settings import DataSettings
from longtail.datasets.tables.files import data_files
from longtail.datasets.tables.reader import read_rows
from longtail.evaluation.intervals import (
    Estimate,
    auc_difference,
    resampled_matrices,
    with_interval,
)
from longtail.evaluation.labelled_posts import (
    LabelledPosts,
    attribute_members,
    score_texts,
    trained_on,
)
from longtail.evaluation.predictions import Column, Predictions
from longtail.evaluation.thresholds import ThresholdCurve, ThresholdTarget
from longtail.evaluation.verdicts import verdict
from longtail.models.model import Model

_NO_SCORE = ("", "-", "na", "n/a", "nan", "null", "none")


class LoggedScores(NamedTuple):
    """Another system's scores, in a column of the labelled files."""

    column: str
    threshold: float  # it flagged a post whose score was above this


def evaluate_against(
    model: Model,
    other: Model | LoggedScores,
    listed: Parts,
    settings: DataSettings,
    attribute: str | None = None,
) -> dict[str, Any]:
    """Paired differences on whether a post is hateful, or on one of Perspective's attributes.

    The two are judged as they stand, so there is no allowance for the luck of training.
    """
    posts = LabelledPosts.read(model, listed, settings)
    members = attribute_members(model, attribute) if attribute else None
    new, new_labels = _answers(model, posts, members)
    warnings = [f"The new model has seen {posts.trained_on:,} of them."] if posts.trained_on else []
    truth, old_labels = new.truth[:, 0], None
    if isinstance(other, LoggedScores):
        old_scores = _logged(posts.texts, settings, other.column)
        old_flags = old_scores > other.threshold
    else:
        old_scores, old_flags, old_labels = _other_answers(other, model, posts, attribute)
        if seen := trained_on(other.folder, posts.texts):
            warnings.append(f"The old model has seen {seen:,} of them.")
    rows = np.flatnonzero(~np.isnan(truth) & ~np.isnan(old_scores))
    if not 0 < truth[rows].sum() < len(rows):
        raise LongtailError(
            f"{settings.source} needs posts to flag and posts to pass that both systems have "
            "scored; add some, or check data.label_map"
        )
    before = Column(truth[rows] == 1, old_scores[rows], old_flags[rows])
    after = Column(truth[rows] == 1, new.scores[rows, 0], new.flags[rows, 0])
    changed = before.flags != after.flags
    if isinstance(other, Model) and set(other.classes_) == set(model.classes_):
        changed |= (new_labels != old_labels)[rows]
    differences = _differences(before, after)
    unclear = np.isnan(truth)
    dropped = {"fits_either_answer": unclear, "no_logged_score": np.isnan(old_scores) & ~unclear}
    result = {
        "rows": len(rows),
        "verdict": differences["f1"]["verdict"],
        "warnings": [f"{warning} That flatters it." for warning in warnings],
        "flags": {"old": int(before.flags.sum()), "new": int(after.flags.sum())},
        "differences": differences,
        "changed": [
            {
                "text": posts.texts[row],
                "truth": posts.scheme.classes[posts.true[row]],
                "old": _in_words(old_flags[row]) if old_labels is None else old_labels[row],
                "new": new_labels[row],
                "old_score": float(old_scores[row]),
                "new_score": float(new.scores[row, 0]),
            }
            for row in sorted(rows[changed], key=lambda n: -abs(new.scores[n, 0] - old_scores[n]))
        ],
        "dropped": posts.dropped | {why: int(n.sum()) for why, n in dropped.items() if n.any()},
    }
    if isinstance(other, LoggedScores):
        curve = ThresholdCurve(after.truth, after.scores)
        as_many, _ = curve.search(ThresholdTarget("flag_rate", before.flags.mean().round(12)))
        result |= {"old_threshold": other.threshold, "as_many_flags": curve.rows([as_many])[0]}
    return result


def _in_words(flag: bool) -> str:
    return "flagged" if flag else "passed"


def _answers(
    model: Model, posts: LabelledPosts, members: np.ndarray | None
) -> tuple[Predictions, np.ndarray]:
    """The predictions, and each post's label. With `members`, the question is of those classes."""
    probabilities = score_texts(model, posts.texts)
    labels = model.decide(probabilities)
    if members is None:
        predictions = Predictions.of_softmax(posts.scheme, posts.true, labels, probabilities)
    else:
        allowed = np.array(posts.scheme.allows)[posts.true]
        predictions = Predictions.of_sum(members, allowed, labels, probabilities)
    return predictions, model.classes_[labels]


def _other_answers(
    other: Model, model: Model, posts: LabelledPosts, attribute: str | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scores, flags and labels. A model of other classes flags what it calls hateful."""
    members = attribute_members(other, attribute) if attribute else other.description.hateful
    if not attribute and set(other.classes_) == set(model.classes_):
        # The same classes count as flags for both, whatever the order of their columns.
        order = [list(model.classes_).index(name) for name in other.classes_]
        allows = np.array(posts.scheme.allows)[:, order].tolist()
        reordered = replace(posts, scheme=replace(posts.scheme, allows=allows))
        predictions, names = _answers(other, reordered, None)
        return predictions.scores[:, 0], predictions.flags[:, 0], names
    probabilities = score_texts(other, posts.texts)
    labels = other.decide(probabilities)
    return probabilities[:, members].sum(axis=1), members[labels], other.classes_[labels]


def _logged(texts: list[str], settings: DataSettings, column: str) -> np.ndarray:
    """Each text's score, or NaN if it has none. Of several, the last counts."""
    layout = settings.layout()
    layout = replace(layout, columns={"text": settings.text_column, "logged": column})
    scores = {}
    for file in data_files(settings.paths("path")):
        for row in read_rows(file, layout, "text", ("logged",)):
            cell = row.values.get("logged", "").casefold()
            if cell in _NO_SCORE:
                continue
            try:
                score = float({"true": "1", "false": "0"}.get(cell, cell.replace(",", ".")))
            except ValueError:
                score = math.nan
            if not 0 <= score <= 1:
                raise LongtailError(
                    f"{file}: {row.place} has {cell[:40]!r} in {column!r}; give scores from 0 to "
                    "1, or leave the cell empty"
                )
            scores[row.values["text"]] = score
    return np.array([scores.get(text, math.nan) for text in texts])


def _differences(old: Column, new: Column) -> dict[str, dict[str, Any]]:
    flags = {"old": old.flags.astype(int), "new": new.flags.astype(int)}
    before, after = map(per_class, resampled_matrices(new.truth.astype(int), flags, 2).values())
    figures = {}
    for key in ("f1", "precision", "recall"):
        change = after[key][:, 1] - before[key][:, 1]
        figures[key] = before[key][0, 1], after[key][0, 1], Estimate(float(change[0]), change[1:])
    figures["auc"] = auc_difference(new.truth, old.scores, new.scores)
    return {
        key: {"old": float(was), "new": float(now), "verdict": verdict(change)}
        | {"difference": with_interval(change)}
        for key, (was, now, change) in figures.items()
    }
