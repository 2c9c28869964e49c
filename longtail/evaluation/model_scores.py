"""Scoring a model on a user's labelled posts, as `longtail evaluate` does."""

from typing import Any

import numpy as np

from longtail.core.errors import LongtailError
from longtail.datasets.gold import Parts
from longtail.datasets.settings import DataSettings
from longtail.evaluation.fitness import judge
from longtail.evaluation.intervals import with_interval
from longtail.evaluation.labelled_posts import LabelledPosts, attribute_members, score_texts
from longtail.evaluation.predictions import Predictions, in_classes
from longtail.evaluation.thresholds import (
    ThresholdCurve,
    ThresholdTarget,
    joint_scores,
    moved_together,
)
from longtail.models.heads import Softmax
from longtail.models.model import CHUNK, Model

_USUAL_THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)
_LOWEST = 1e-12
_EARLIER_RULE = (
    "This model is from before format 3, so its threshold applies to a hateful class's share "
    "against the likeliest other class. The table's other rows, like --threshold, apply to the "
    "probability of hate."
)
_UNCLEAR = (
    "{:,} posts have a gap and no hateful label, so they count for single labels, but not in the "
    "scores of flags or in the table of thresholds."
)
_WIDER_FLAGS = (
    "Your hateful labels also allow {}, so that answer can count as a flag at every threshold."
)


def evaluate_posts(
    model: Model,
    listed: Parts,
    settings: DataSettings,
    *,
    prevalence: float | None = None,
    aim: ThresholdTarget | None = None,
) -> dict[str, Any]:
    """With an `aim`, the scores are those at the threshold that meets it.

    A multi-label model's `threshold` has one for each label that the posts can judge.
    """
    posts = LabelledPosts.read(model, listed, settings)
    probabilities, warnings = score_texts(model, posts.texts), posts.warnings()
    score = _of_labels if model.description.multi_label else _of_classes
    threshold, curve, predictions = score(model, posts, probabilities, prevalence, aim, warnings)
    main = predictions.main
    verdict, concerns = judge("On these posts, the model", {"this data": predictions})
    if posts.trained_on > len(predictions) / 20:
        verdict = "These posts cannot show whether the model is fit to use."
    used = one_threshold(threshold)
    (in_use,) = ThresholdCurve(main.truth, main.flags * 1.0, prevalence).rows([0.5])
    rows = curve.rows([usual for usual in _USUAL_THRESHOLDS if usual != used])
    result = {
        "rows": len(predictions),
        **_scores(predictions),
        "verdict": verdict,
        "warnings": warnings + [concern.reason for concern in concerns],
        "hate_classes": posts.scheme.hate_classes,
        "classes": predictions.class_scores("rows"),
        "threshold": threshold,
        "prevalence": curve.hate_share,
        "thresholds": sorted([in_use | {"threshold": used}, *rows], key=_by_threshold),
        "trained_on": posts.trained_on,
        "dropped": posts.dropped,
    }
    return result | ({"labels": predictions.label_scores()} if predictions.multi_label else {})


def one_threshold(threshold: float | dict[str, float] | None) -> float | None:
    """None if several labels have different ones."""
    values = set(threshold.values()) if isinstance(threshold, dict) else {threshold}
    return values.pop() if len(values) == 1 else None


def _by_threshold(row: dict[str, Any]) -> float:
    return row["threshold"] or 0


def _of_classes(
    model: Model,
    posts: LabelledPosts,
    probabilities: np.ndarray,
    prevalence: float | None,
    aim: ThresholdTarget | None,
    warnings: list[str],
) -> tuple[float, ThresholdCurve, Predictions]:
    scheme = posts.scheme
    hateful = np.isin(posts.true, scheme.hate)
    curve = ThresholdCurve(hateful, _flag_scores(model, posts, probabilities), prevalence)
    if aim:
        threshold, doubts = curve.choose(aim)
        model = model.with_threshold(threshold)
        probabilities = _rescored(model, posts.texts, probabilities)
        warnings += doubts
    head = model.description
    if head.flags_by_ratio:
        warnings.append(_EARLIER_RULE)
    if (wider := np.array(scheme.allows)[scheme.hate].any(axis=0) & ~head.hateful).any():
        warnings.append(_WIDER_FLAGS.format(" or ".join(model.classes_[wider])))
    return head.hate_threshold, curve, posts.predictions(head, probabilities)


def _of_labels(
    model: Model,
    posts: LabelledPosts,
    probabilities: np.ndarray,
    prevalence: float | None,
    aim: ThresholdTarget | None,
    warnings: list[str],
) -> tuple[dict[str, float], ThresholdCurve, Predictions]:
    """On posts with one class each, the labels that count as a flag get the same threshold."""
    head, splits = model.description, posts.splits
    predictions = posts.predictions(head, probabilities)
    if not len(predictions.main.truth):
        raise LongtailError(
            f"no post has a hateful label, or a no for all of {', '.join(splits.hate_classes)}; "
            "add some, or name fewer labels in data.label_column"
        )
    if unclear := len(predictions) - len(predictions.main.truth):
        warnings.append(_UNCLEAR.format(unclear))
    curve = ThresholdCurve(predictions.main.truth, predictions.main.scores, prevalence)
    labels = splits.classes
    if not splits.multi_label:
        alone = in_classes(head, np.eye(len(head.classes)), labels, splits.hate_classes)[0]
        labels = list(model.classes_[np.isin(alone, posts.scheme.hate)])
    thresholds = {name: head.thresholds[head.classes.index(name)] for name in labels}
    if aim and splits.multi_label and labels[1:]:
        thresholds |= _for_each_label(predictions, thresholds, aim, prevalence, warnings)
    elif aim:
        threshold, doubts = curve.choose(aim)
        thresholds = dict.fromkeys(labels, threshold)
        warnings += doubts
    return thresholds, curve, posts.predictions(head.with_thresholds(thresholds), probabilities)


def _for_each_label(
    predictions: Predictions,
    thresholds: dict[str, float],
    aim: ThresholdTarget,
    prevalence: float | None,
    warnings: list[str],
) -> dict[str, float]:
    """Each label meets a recall or a precision by itself. They meet a flag rate together."""
    if aim.rate == "flag_rate":
        labels = [predictions.classes[index] for index in predictions.hate]
        own, known = np.array([thresholds[n] for n in labels]), ~np.isnan(predictions.truth[:, 0])
        scores = joint_scores(predictions.scores[known, 1:][:, predictions.hate], own)
        joint, doubts = ThresholdCurve(predictions.main.truth, scores, prevalence).choose(aim)
        warnings += doubts
        return dict(zip(labels, moved_together(own, joint).tolist(), strict=True))
    if prevalence and aim.rate == "precision":
        raise LongtailError(
            "each label has a prevalence of its own; leave that out, or name one label in "
            "data.label_column"
        )
    chosen, failures = {}, []
    for name, column in predictions.by_class.items():
        try:
            chosen[name], doubts = ThresholdCurve(column.truth, column.scores).choose(aim)
        except LongtailError as error:
            failures.append(error)
            warnings.append(f"The label {name} keeps its threshold: {str(error).split(';')[0]}.")
            continue
        warnings += [] if doubts[0] in warnings else doubts[:1]
        warnings += [doubt.replace("It ", f"The threshold of {name} ") for doubt in doubts[1:]]
    if not chosen:
        raise failures[0]
    return chosen


def evaluate_attribute(
    model: Model,
    listed: Parts,
    settings: DataSettings,
    attribute: str,
    *,
    prevalence: float | None = None,
    aim: ThresholdTarget | None = None,
) -> dict[str, Any]:
    """The AUC and the thresholds of one of Perspective's attributes, such as TOXICITY."""
    head, attribute = model.description, attribute.upper()
    classes = list(model.classes_[attribute_members(head, attribute)])
    posts = LabelledPosts.read(model, listed, settings)
    known = posts.of_attribute(head, score_texts(model, posts.texts), attribute).main
    auc = known.auc()
    if auc is None:
        raise LongtailError(
            f"{attribute} needs posts that are labelled {' or '.join(classes)}, and "
            "posts whose labels rule that out; check data.label_map"
        )
    curve = ThresholdCurve(known.truth, known.scores, prevalence)
    threshold, warnings = curve.choose(aim) if aim else (None, [])
    if unclear := len(posts.texts) - len(known.truth):
        warnings.append(f"{unclear:,} posts are left out, since their labels fit either answer.")
    return {
        "attribute": attribute,
        "classes": classes,
        "rows": len(known.truth),
        "auc": auc.value,
        "warnings": posts.warnings() + warnings,
        "threshold": threshold,
        "prevalence": curve.hate_share,
        "thresholds": curve.rows(sorted({*_USUAL_THRESHOLDS, threshold or _USUAL_THRESHOLDS[0]})),
        "dropped": posts.dropped,
    }


def _rescored(model: Model, texts: list[str], probabilities: np.ndarray) -> np.ndarray:
    """The probabilities at another threshold, which can change a long post's window."""
    probabilities = probabilities.copy()
    if len(model.classes_) > 2:
        for start in range(0, len(texts), CHUNK):
            long = start + np.flatnonzero(model.too_long(texts[start : start + CHUNK]))
            probabilities[long] = model.predict_proba([texts[row] for row in long])
    return probabilities


def _flag_scores(model: Model, posts: LabelledPosts, probabilities: np.ndarray) -> np.ndarray:
    """Each post counts as flagged at any threshold below its score.

    That is its probability of hate, or 1 if the labels count its other answer as hateful too.
    """
    model = model.with_threshold(_LOWEST)  # so that a long post gets its most hateful window
    assert isinstance(model.description, Softmax)
    passed = model.description.flagged_and_passed(probabilities)[1]
    always = Predictions.of_softmax(posts.scheme, posts.true, passed, probabilities).main.flags
    scores = model.description.hate_scores(_rescored(model, posts.texts, probabilities))
    return np.where(always, 1, scores)


def _scores(predictions: Predictions) -> dict[str, Any]:
    figures = {key: with_interval(estimate) for key, estimate in predictions.estimates().items()}
    figures |= predictions.main.rates()
    return {
        **dict.fromkeys(("precision", "recall", "false_positive_rate", "auc")),
        **{key: figure["value"] for key, figure in figures.items()},
        "average_precision": predictions.main.average_precision() if "auc" in figures else None,
        **predictions.majority_scores(int(np.bincount(predictions.true).argmax())),
        "intervals": {key: [figure["low"], figure["high"]] for key, figure in figures.items()},
    }
