"""A model beside another, or beside logged scores, on the same posts: `evaluate --against`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from longtail.core.errors import LongtailError
from longtail.core.labels import NO_LABEL
from longtail.core.metrics import per_class
from longtail.datasets.gold import Parts
from longtail.datasets.multi_label import name_key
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
from longtail.evaluation.predictions import Column, Predictions, paired_label_f1s
from longtail.evaluation.thresholds import ThresholdCurve, ThresholdTarget
from longtail.evaluation.verdicts import joint_verdict, verdict
from longtail.models.folder import Description
from longtail.models.heads import Head
from longtail.models.model import Model

_NO_SCORE = ("", "-", "na", "n/a", "nan", "null", "none")
_ANY = "any label"


class LoggedScores(NamedTuple):
    """Another system's scores, in a column of the labelled files."""

    column: str
    threshold: float  # it flagged a post whose score was above this


class _Answers(NamedTuple):
    """One system's, for each post."""

    scores: np.ndarray
    flags: np.ndarray
    names: list[str]  # of its class, or of all its labels


def evaluate_against(
    model: Model,
    other: Model | LoggedScores,
    listed: Parts,
    settings: DataSettings,
    attribute: str | None = None,
) -> dict[str, Any]:
    """Paired differences on whether a post is hateful, or on one of Perspective's attributes.

    Two multi-label models are also compared on each label of the posts that both have.
    The two are judged as they stand, so there is no allowance for the luck of training.
    """
    posts = LabelledPosts.read(model, listed, settings)
    head, probabilities = model.description, score_texts(model, posts.texts)
    if attribute:
        predictions = posts.of_attribute(head, probabilities, attribute)
    else:
        predictions = posts.predictions(head, probabilities)
    truth, names = predictions.truth[:, 0], _names(head, probabilities)
    new = _Answers(predictions.scores[:, 0], predictions.flags[:, 0], names)
    warnings = [f"The new model has seen {posts.trained_on:,} of them."] if posts.trained_on else []
    by_label: dict[str, Predictions] = {}
    if isinstance(other, LoggedScores):
        scores = _logged(posts.texts, settings, other.column)
        flags = scores > other.threshold
        old = _Answers(scores, flags, np.where(flags, "flagged", "passed").tolist())
    else:
        theirs = score_texts(other, posts.texts)
        old = _other_answers(other.description, theirs, posts, attribute)
        if not attribute:
            by_label = _shared_labels(predictions, other.description, theirs)
        if seen := trained_on(other.folder, posts.texts):
            warnings.append(f"The old model has seen {seen:,} of them.")
    rows = np.flatnonzero(~np.isnan(truth) & ~np.isnan(old.scores))
    if not 0 < truth[rows].sum() < len(rows):
        raise LongtailError(
            f"{settings.source} needs posts to flag and posts to pass that both systems have "
            "scored; add some, or check data.label_map"
        )
    before, after = (Column(truth[rows] == 1, a.scores[rows], a.flags[rows]) for a in (old, new))
    changed, moves = np.zeros(len(truth), bool), abs(new.scores - old.scores)
    changed[rows] = before.flags != after.flags
    if by_label:
        changed |= (by_label["old"].flags != by_label["new"].flags)[:, 1:].any(axis=1)
        moves = abs(by_label["old"].scores - by_label["new"].scores).max(axis=1)
    elif isinstance(other, Model) and _same_classes(other.description, head):
        changed[rows] |= np.not_equal(new.names, old.names)[rows]
    differences, true_names = _differences(before, after), _true_names(posts)
    unclear = np.isnan(truth)
    dropped = {"fits_either_answer": unclear, "no_logged_score": np.isnan(old.scores) & ~unclear}
    result = {
        "rows": len(rows),
        "verdict": differences["f1"]["verdict"],
        "warnings": [f"{warning} That flatters it." for warning in warnings] + posts.notes,
        "flags": {"old": int(before.flags.sum()), "new": int(after.flags.sum())},
        "differences": differences,
        "changed": [
            {
                "text": posts.texts[row],
                "truth": true_names[row],
                "old": old.names[row],
                "new": new.names[row],
                "old_score": float(old.scores[row]),
                "new_score": float(new.scores[row]),
            }
            for row in sorted(np.flatnonzero(changed), key=lambda row: -moves[row])
        ],
        "dropped": posts.dropped | {why: int(n.sum()) for why, n in dropped.items() if n.any()},
    }
    if isinstance(other, LoggedScores):
        curve = ThresholdCurve(after.truth, after.scores)
        as_many, _ = curve.search(ThresholdTarget("flag_rate", before.flags.mean().round(12)))
        result |= {"old_threshold": other.threshold, "as_many_flags": curve.rows([as_many])[0]}
    return result | (_label_differences(by_label) if by_label else {})


def _same_classes(one: Head, other: Head) -> bool:
    return one.multi_label == other.multi_label and set(one.classes) == set(other.classes)


def _joined(flags: np.ndarray, labels: Sequence[str]) -> list[str]:
    return [", ".join(sorted(compress(labels, row))) or NO_LABEL for row in flags.tolist()]


def _names(head: Head, probabilities: np.ndarray) -> list[str]:
    return _joined(head.flags(probabilities), head.classes)


def _true_names(posts: LabelledPosts) -> list[str]:
    if posts.splits.multi_label:
        return _joined(posts.splits.truth(posts.table) == 1, posts.splits.classes)
    return [posts.scheme.classes[index] for index in posts.true]


def _other_answers(
    other: Description,
    probabilities: np.ndarray,
    posts: LabelledPosts,
    attribute: str | None,
) -> _Answers:
    """A model that cannot answer in the posts' own terms flags what it calls hateful."""
    splits, names = posts.splits, _names(other, probabilities)
    members = attribute_members(other, attribute) if attribute else other.hateful
    if splits.multi_label and not attribute:
        asked = set(map(name_key, splits.hate_classes))
        alike = np.array([name_key(name) in asked for name in other.classes])
        members = alike if alike.sum() == len(asked) else members
    elif not attribute and (other.multi_label or set(other.classes) == set(splits.classes)):
        predictions = posts.predictions(other, probabilities)
        return _Answers(predictions.scores[:, 0], predictions.flags[:, 0], names)
    flags = other.flags(probabilities) @ members
    return _Answers(other.scores_of(members, probabilities), flags, names)


def _shared_labels(
    new: Predictions, other: Head, probabilities: np.ndarray
) -> dict[str, Predictions]:
    """Both models' predictions for the posts' labels that the old model has too, if it has any."""
    own = {name_key(name): column for column, name in enumerate(other.classes)}
    labels = [name for name in new.classes if name_key(name) in own]
    if not (new.multi_label and other.multi_label and labels):
        return {}
    ours, theirs = [1 + new.classes.index(n) for n in labels], [own[name_key(n)] for n in labels]
    answers = {
        "old": (probabilities[:, theirs], other.flags(probabilities)[:, theirs]),
        "new": (new.scores[:, ours], new.flags[:, ours]),
    }
    every, truth = list(range(len(labels))), new.truth[:, ours]
    return {side: Predictions.of_labels(labels, every, truth, *answers[side]) for side in answers}


def _label_differences(models: dict[str, Predictions]) -> dict[str, Any]:
    """Each label's differences, and one verdict on their F1 and that of any flag.

    A label with too few posts has no part in the verdict.
    """
    questions = {  # the question of any label is resampled as if it were one more label
        side: Predictions.of_labels([_ANY, *each.classes], [0], each.truth, each.scores, each.flags)
        for side, each in models.items()
    }
    old, new, f1s = models["old"], models["new"], paired_label_f1s(questions)
    labels, changes = {}, [f1s["new"][_ANY] - f1s["old"][_ANY]]
    for name, scores in new.label_scores().items():
        labels[name] = {key: scores[key] for key in ("judged", "posts", "too_few")}
        if 0 < scores["posts"] < scores["judged"]:
            labels[name]["differences"] = _differences(old.by_class[name], new.by_class[name])
        if not scores["too_few"]:
            changes.append(f1s["new"][name] - f1s["old"][name])
    return {"labels": labels, "verdict": joint_verdict(changes)}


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
