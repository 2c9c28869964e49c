"""Scoring a model on a user's labelled posts, as `longtail evaluate` does."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

import numpy as np

from longtail.core.console import log, progress
from longtail.core.errors import LongtailError
from longtail.core.labels import LabelScheme, label_key
from longtail.core.shards import column_values
from longtail.core.splits import Splits
from longtail.datasets.gold import TRAINING, ClassifiedRows, Parts, given_posts
from longtail.datasets.settings import CUSTOM, DataSettings, data_settings
from longtail.evaluation.fitness import judge
from longtail.evaluation.intervals import with_interval
from longtail.evaluation.predictions import Predictions
from longtail.evaluation.thresholds import ThresholdCurve, ThresholdTarget, only_target
from longtail.models.folder import Description, attribute_classes, read_description
from longtail.models.heads import Softmax
from longtail.models.model import CHUNK, Model
from longtail.text import duplicates
from longtail.text.duplicates import near_duplicate_key

_USUAL_THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)
_LOWEST = 1e-12
_EARLIER_RULE = (
    "This model is from before format 3, so its threshold applies to a hateful class's share "
    "against the likeliest other class. The table's other rows, like --threshold, apply to the "
    "probability of hate."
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
    """With an `aim`, the scores are those at the threshold that meets it."""
    posts = LabelledPosts.read(model, listed, settings)
    scheme, probabilities = posts.scheme, score_texts(model, posts.texts)
    hateful, warnings = np.isin(posts.true, scheme.hate), posts.warnings()
    curve = ThresholdCurve(hateful, _flag_scores(model, posts, probabilities), prevalence)
    if aim:
        threshold, doubts = curve.choose(aim)
        model, warnings = model.with_threshold(threshold), warnings + doubts
        probabilities = _rescored(model, posts.texts, probabilities)
    description, labels = model.description, model.decide(probabilities)
    predictions = Predictions.of_softmax(scheme, posts.true, labels, probabilities)
    verdict, concerns = judge("On these posts, the model", {"this data": predictions})
    if posts.trained_on > len(predictions) / 20:
        verdict = "These posts cannot show whether the model is fit to use."
    if description.flags_by_ratio:
        warnings.append(_EARLIER_RULE)
    if (wider := np.array(scheme.allows)[scheme.hate].any(axis=0) & ~description.hateful).any():
        warnings.append(_WIDER_FLAGS.format(" or ".join(model.classes_[wider])))
    threshold = description.hate_threshold
    rows = ThresholdCurve(hateful, predictions.main.flags * 1.0, prevalence).rows([threshold])
    rows += curve.rows([usual for usual in _USUAL_THRESHOLDS if usual != threshold])
    return {
        "rows": len(predictions),
        **_scores(predictions),
        "verdict": verdict,
        "warnings": warnings + [concern.reason for concern in concerns],
        "hate_classes": scheme.hate_classes,
        "classes": predictions.class_scores("rows"),
        "threshold": threshold,
        "prevalence": curve.hate_share,
        "thresholds": sorted(rows, key=itemgetter("threshold")),
        "trained_on": posts.trained_on,
        "dropped": posts.dropped,
    }


def evaluate_given(
    model: Model,
    texts: Iterable[str],
    labels: Iterable[object],
    label_map: Mapping[Any, str | None],
    prevalence: float | None,
    aims: tuple[float | None, float | None, float | None],
) -> dict[str, Any]:
    """`evaluate` for Python's values. `aims` are a recall, a precision and a flag rate."""
    mapping = {str(label): name for label, name in label_map.items()}
    settings = data_settings(CUSTOM, path="the list", label_map=mapping)
    posts = given_posts(texts, {"label": column_values(labels, "label")}, settings)
    return evaluate_posts(
        model, posts, settings, prevalence=prevalence, aim=only_target(None, *aims)
    )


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
    members, attribute = attribute_members(model, attribute), attribute.upper()
    classes = attribute_classes(model.description)[attribute]
    posts = LabelledPosts.read(model, listed, settings)
    allowed = np.array(posts.scheme.allows)
    probabilities = score_texts(model, posts.texts)
    labels = model.decide(probabilities)
    known = Predictions.of_sum(members, allowed[posts.true], labels, probabilities).main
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


def attribute_members(model: Model, attribute: str) -> np.ndarray:
    """Which of the model's classes add up to one of Perspective's attributes."""
    served, attribute = attribute_classes(model.description), attribute.upper()
    if attribute not in served:
        has = " and ".join(served) or "none"
        raise LongtailError(f"--attribute: this model has no {attribute}; it has {has}")
    return np.isin(model.classes_, served[attribute])


@dataclass(frozen=True)
class LabelledPosts:
    scheme: LabelScheme
    texts: list[str]
    true: np.ndarray  # indices of the scheme's classes
    trained_on: int
    dropped: dict[str, int]  # rows, by the reason

    @classmethod
    def read(cls, model: Model, listed: Parts, settings: DataSettings) -> Self:
        rows = ClassifiedRows.of(listed, _mapping_present(listed, settings), for_training=False)
        scheme, index = scheme_for(rows.classes, model.description)
        hateful_labels = [label for label in index if index[label] in scheme.hate]
        labelled = rows.posts(rows.parts, hateful_labels)[TRAINING]
        if not labelled:
            raise LongtailError(f"{settings.source} has no labelled post; check data.label_column")
        posts = [post for post in labelled if not (post.training_only and settings.own_split)]
        if not posts:
            raise LongtailError(
                f"a model chose every labelled post in {settings.source}, so they are no fair "
                "test; label the rows marked random, or set data.own_split to false"
            )
        rows.dropped["chosen_by_a_model"] = len(labelled) - len(posts)
        texts, true = [p.text or "" for p in posts], np.array([index[p.label] for p in posts])
        del rows.dropped["ids_with_two_labels"]
        return cls(scheme, texts, true, trained_on(model.folder, texts), dict(+rows.dropped))

    def warnings(self) -> list[str]:
        overlap = f"It was trained or validated on {self.trained_on:,} of them, which flatters it."
        return [overlap] if self.trained_on else []


def scheme_for(labels: Sequence[str], model: Description) -> tuple[LabelScheme, dict[str, int]]:
    """The classes to score in, and each label's index among them.

    A label is one of the model's classes, or several with commas between, of which any is right.
    A class that no label allows is a class of its group, so answering it is always a mistake.
    """
    index = {label_key(name): number for number, name in enumerate(model.classes)}
    allowed = {}
    for label in labels:
        names = [label] if label_key(label) in index else label.split(",")
        if not all(label_key(name) in index for name in names):
            raise LongtailError(
                f"the label {label[:40]!r} is not among the model's classes, "
                f"{', '.join(map(repr, model.classes))}; give each label a class, or several with "
                f"commas between, with data.label_map (as in {label[:40]}=CLASS)"
            )
        allowed[label] = tuple(sorted({index[label_key(name)] for name in names}))
    others = {(n,) for n in index.values() if not any(n in group for group in allowed.values())}
    groups = sorted({*allowed.values(), *others})
    members = [[model.classes[number] for number in group] for group in groups]
    names = ["_or_".join(group) for group in members]
    hateful = [
        n for n, group in zip(names, members, strict=True) if set(group) & set(model.hate_classes)
    ]
    allows = [[name in group for name in model.classes] for group in members]
    return LabelScheme(names, hateful, allows), {
        k: groups.index(group) for k, group in allowed.items()
    }


def _mapping_present(listed: Parts, settings: DataSettings) -> DataSettings:
    """One mapping serves every week's file, though a quiet week lacks some of its labels."""
    rows = (row for part in listed.values() for row in part)
    present = set(map(label_key, {label for row in rows for label in (row.label, *row.several)}))
    mapping = {old: new for old, new in settings.label_map.items() if label_key(old) in present}
    if absent := [repr(label) for label in settings.label_map if label not in mapping]:
        log.warning("warning: no row has the label %s", " or ".join(absent))
    return settings.model_copy(update={"label_map": mapping})


def score_texts(model: Model, texts: list[str]) -> np.ndarray:
    """The model's probabilities, with a progress bar."""
    parts = []
    with progress("scoring", "tweets", len(texts)) as bar:
        for start in range(0, len(texts), CHUNK):
            parts.append(model.predict_proba(texts[start : start + CHUNK]))
            bar.update(len(parts[-1]))
    return np.concatenate(parts)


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


def trained_on(folder: Path | None, texts: list[str]) -> int:
    seen = set(duplicates.read_hashes(folder / duplicates.GOLD)) if folder else set()
    return sum(near_duplicate_key(text) in seen for text in texts)


def check_reference(folder: Path, splits: Splits) -> None:
    """Refuse a model that cannot be compared fairly on a run's test sets."""
    classes = read_description(folder).classes
    if set(classes) != set(splits.classes):
        raise LongtailError(
            f"{folder} has the classes {', '.join(classes)}, and the data has "
            f"{', '.join(splits.classes)}; name another evaluate.reference"
        )
    if not (folder / duplicates.GOLD).exists():
        log.warning(
            "%s does not record its training tweets, so it may have seen test tweets", folder
        )
    for name, table in splits.tests.items():
        if count := trained_on(folder, table["text"].to_pylist()):
            raise LongtailError(
                f"{folder} was trained on {count:,} tweets of the test set {name}, which would "
                "flatter it; keep the split that it had, or clear evaluate.reference"
            )
