"""A model's scores on labelled posts, as plain values that JSON can hold."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.metrics import average_precision_score

from longtail.analysis import metrics
from longtail.analysis.auc import roc_auc
from longtail.analysis.bootstrap import bootstrap, with_interval
from longtail.analysis.fitness import judge
from longtail.analysis.flags import Flags
from longtail.analysis.headlines import majority_scores
from longtail.corpora import seen_hashes
from longtail.corpora.classified_rows import ClassifiedRows
from longtail.corpora.data_settings import CUSTOM, DataSettings, data_settings
from longtail.corpora.label_schemes import LabelScheme
from longtail.corpora.labelled_posts import given_posts
from longtail.corpora.listed_parts import TRAINING, Listed
from longtail.corpora.near_duplicates import near_duplicate_key
from longtail.evaluating.class_mapping import scheme_for
from longtail.evaluating.threshold_table import USUAL, Aim, ThresholdTable, only_aim
from longtail.runtime.console import progress
from longtail.runtime.errors import LongtailError
from longtail.scoring.model import CHUNK, Model


@dataclass(frozen=True)
class ScoredPosts:
    scheme: LabelScheme
    true: np.ndarray  # indices of the scheme's classes
    probabilities: np.ndarray  # of the model's classes
    trained_on: int
    dropped: dict[str, int]  # rows, by the reason

    @classmethod
    def of(cls, model: Model, listed: Listed, settings: DataSettings) -> Self:
        rows = ClassifiedRows.of(listed, settings, for_training=False)
        scheme, index = scheme_for(rows.classes, model.description)
        hateful_labels = [label for label in index if index[label] in scheme.hate]
        posts = rows.posts(rows.parts, hateful_labels)[TRAINING]
        if not posts:
            raise LongtailError(f"{settings.source} has no labelled post; check data.label_column")
        texts, true = [p.text or "" for p in posts], np.array([index[p.label] for p in posts])
        del rows.dropped["ids_with_two_labels"]
        found, seen = _probabilities(model, texts), _trained_on(model.folder, texts)
        return cls(scheme, true, found, seen, dict(+rows.dropped))

    @property
    def overlap_warning(self) -> str:
        return f"It was trained or validated on {self.trained_on:,} of them, which flatters it."


def evaluate(
    model: Model,
    listed: Listed,
    settings: DataSettings,
    *,
    prevalence: float | None = None,
    aim: tuple[Aim, float] | None = None,
) -> dict[str, Any]:
    """With an `aim`, the scores are those at the threshold that meets it."""
    posts = ScoredPosts.of(model, listed, settings)
    scheme, true, found = posts.scheme, posts.true, posts.probabilities
    description, warnings = model.description, list[str]()
    table = ThresholdTable(description.hate_scores(found), np.isin(true, scheme.hate), prevalence)
    if aim:
        threshold, warnings = table.choose(*aim)
        description = description.with_hate_threshold(threshold)
    predicted = scheme.labels(description.decide(found), found)
    matrix = metrics.confusion(true, predicted, len(scheme.classes))
    verdict, concerns = judge("On these posts, the model", {"this data": (matrix, scheme.hate)})
    if posts.trained_on:
        warnings.insert(0, posts.overlap_warning)
    if posts.trained_on > len(true) / 20:
        verdict = "These posts cannot show whether the model is fit to use."
    threshold = description.hate_threshold
    return {
        "rows": len(true),
        **_scores(scheme, true, predicted, matrix, scheme.probabilities(found)),
        "verdict": verdict,
        "warnings": warnings + [concern.reason for concern in concerns],
        "hate_classes": scheme.hate_classes,
        "classes": _by_class(scheme, matrix),
        "threshold": threshold,
        "prevalence": table.hate_share,
        "thresholds": table.rows(sorted({*USUAL, threshold})),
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
    posts = given_posts(texts, labels, settings)
    return evaluate(model, posts, settings, prevalence=prevalence, aim=only_aim(None, *aims))


def _probabilities(model: Model, texts: list[str]) -> np.ndarray:
    parts = []
    with progress("scoring", "tweets", len(texts)) as bar:
        for start in range(0, len(texts), CHUNK):
            parts.append(model.predict_proba(texts[start : start + CHUNK]))
            bar.update(len(parts[-1]))
    return np.concatenate(parts)


def _trained_on(folder: Path | None, texts: list[str]) -> int:
    seen = set(seen_hashes.read_hashes(folder / seen_hashes.GOLD)) if folder else set()
    return sum(near_duplicate_key(text) in seen for text in texts)


def _scores(
    scheme: LabelScheme,
    true: np.ndarray,
    predicted: np.ndarray,
    matrix: np.ndarray,
    probabilities: np.ndarray,
) -> dict[str, Any]:
    size, hateful = len(scheme.classes), np.isin(true, scheme.hate)
    estimates = bootstrap(true, {"": predicted}, size, scheme.hate)[""]
    hate = probabilities[:, scheme.hate].sum(axis=1)
    auc = roc_auc(hateful, hate)
    figures = {key: with_interval(own) for key, own in estimates.items()}
    figures |= Flags.of(matrix, scheme.hate).rates()
    figures |= {"auc": with_interval(auc)} if auc else {}
    return {
        **dict.fromkeys(("precision", "recall", "auc")),
        **{key: own["value"] for key, own in figures.items()},
        "average_precision": float(average_precision_score(hateful, hate)) if auc else None,
        **majority_scores(true, int(np.bincount(true).argmax()), size, scheme.hate),
        "intervals": {key: [own["low"], own["high"]] for key, own in figures.items()},
    }


def _by_class(scheme: LabelScheme, matrix: np.ndarray) -> dict[str, Any]:
    scores = metrics.per_class(matrix)
    return {
        name: {"rows": int(matrix[n].sum()), **{key: float(own[n]) for key, own in scores.items()}}
        for n, name in enumerate(scheme.classes)
    }
