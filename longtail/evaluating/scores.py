"""A model's scores on labelled posts, as plain values that JSON can hold."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from operator import itemgetter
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
from longtail.corpora.classes import label_key
from longtail.corpora.classified_rows import ClassifiedRows
from longtail.corpora.data_settings import CUSTOM, DataSettings, data_settings
from longtail.corpora.label_schemes import LabelScheme
from longtail.corpora.labelled_posts import given_posts
from longtail.corpora.listed_parts import TRAINING, Listed
from longtail.corpora.near_duplicates import near_duplicate_key
from longtail.evaluating.class_mapping import scheme_for
from longtail.evaluating.threshold_table import USUAL, Aim, ThresholdTable, only_aim
from longtail.runtime.console import log, progress
from longtail.runtime.errors import LongtailError
from longtail.scoring.model import CHUNK, Model

_LOWEST = 1e-12
_EARLIER_RULE = (
    "This model is from before format 3, so its threshold applies to a hateful class's share "
    "against the likeliest other class. The table's other rows, like --threshold, apply to the "
    "probability of hate."
)
_WIDER_FLAGS = (
    "Your hateful labels also allow {}, so that answer can count as a flag at every threshold."
)


@dataclass(frozen=True)
class ScoredPosts:
    scheme: LabelScheme
    texts: list[str]
    true: np.ndarray  # indices of the scheme's classes
    probabilities: np.ndarray  # of the model's classes
    trained_on: int
    dropped: dict[str, int]  # rows, by the reason

    @classmethod
    def of(cls, model: Model, listed: Listed, settings: DataSettings) -> Self:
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
        found, seen = _probabilities(model, texts), _trained_on(model.folder, texts)
        return cls(scheme, texts, true, found, seen, dict(+rows.dropped))

    @property
    def overlap_warning(self) -> str:
        return f"It was trained or validated on {self.trained_on:,} of them, which flatters it."

    def rescored(self, model: Model) -> np.ndarray:
        """The probabilities at another threshold, which can change a long post's window."""
        probabilities = self.probabilities.copy()
        if len(model.classes_) > 2:
            for start in range(0, len(self.texts), CHUNK):
                long = start + np.flatnonzero(model.too_long(self.texts[start : start + CHUNK]))
                probabilities[long] = model.predict_proba([self.texts[row] for row in long])
        return probabilities

    def flag_scores(self, model: Model) -> np.ndarray:
        """Each post counts as flagged at any threshold below its score.

        That is its probability of hate, or 1 if the labels count its other answer as hateful too.
        """
        model = model.with_threshold(_LOWEST)  # so that a long post gets its most hateful window
        passed = model.description.flagged_and_passed(self.probabilities)[1]
        always = np.isin(self.scheme.labels(passed, self.probabilities), self.scheme.hate)
        return np.where(always, 1, model.description.hate_scores(self.rescored(model)))


def _mapping_present(listed: Listed, settings: DataSettings) -> DataSettings:
    """One mapping serves every week's file, though a quiet week lacks some of its labels."""
    rows = (row for files in listed.values() for file in files for row in file)
    present = set(map(label_key, {label for row in rows for label in (row.label, *row.several)}))
    mapping = {old: new for old, new in settings.label_map.items() if label_key(old) in present}
    if absent := [repr(label) for label in settings.label_map if label not in mapping]:
        log.warning("warning: no row has the label %s", " or ".join(absent))
    return settings.model_copy(update={"label_map": mapping})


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
    hateful, warnings = np.isin(true, scheme.hate), list[str]()
    table = ThresholdTable(posts.flag_scores(model), hateful, prevalence)
    if aim:
        threshold, warnings = table.choose(*aim)
        model = model.with_threshold(threshold)
        found = posts.rescored(model)
    description = model.description
    predicted = scheme.labels(description.decide(found), found)
    matrix = metrics.confusion(true, predicted, len(scheme.classes))
    verdict, concerns = judge("On these posts, the model", {"this data": (matrix, scheme.hate)})
    if posts.trained_on:
        warnings.insert(0, posts.overlap_warning)
    if posts.trained_on > len(true) / 20:
        verdict = "These posts cannot show whether the model is fit to use."
    if description.flags_by_ratio:
        warnings.append(_EARLIER_RULE)
    if (wider := np.array(scheme.allows)[scheme.hate].any(axis=0) & ~description.hateful).any():
        warnings.append(_WIDER_FLAGS.format(" or ".join(model.classes_[wider])))
    threshold = description.hate_threshold
    in_use = replace(table, scores=np.isin(predicted, scheme.hate).astype(float)).rows([threshold])
    others = table.rows([usual for usual in USUAL if usual != threshold])
    return {
        "rows": len(true),
        **_scores(scheme, true, predicted, matrix, scheme.probabilities(found)),
        "verdict": verdict,
        "warnings": warnings + [concern.reason for concern in concerns],
        "hate_classes": scheme.hate_classes,
        "classes": _by_class(scheme, matrix),
        "threshold": threshold,
        "prevalence": table.hate_share,
        "thresholds": sorted(in_use + others, key=itemgetter("threshold")),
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
        **dict.fromkeys(("precision", "recall", "false_positive_rate", "auc")),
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
