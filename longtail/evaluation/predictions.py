"""Scoring a model's predictions against the truth."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve

from longtail.core import metrics
from longtail.core.console import log, progress
from longtail.core.errors import LongtailError
from longtail.core.labels import LabelScheme, label_key
from longtail.core.metrics import confusion, rounded
from longtail.core.splits import Splits
from longtail.datasets.gold import TRAINING, ClassifiedRows, Parts, given_posts
from longtail.datasets.settings import CUSTOM, DataSettings, data_settings
from longtail.evaluation import calibration
from longtail.evaluation.behaviour import findings
from longtail.evaluation.behaviour.probes import Probe
from longtail.evaluation.fitness import Flags, TestResult, judge
from longtail.evaluation.intervals import (
    PAIRS,
    RESAMPLES,
    Estimate,
    bootstrap,
    differences,
    roc_auc,
    verdict,
    with_interval,
)
from longtail.evaluation.metrics import BINS, NO_WORDS, count_by_bin, headline, majority_scores
from longtail.evaluation.thresholds import USUAL, ThresholdTable, ThresholdTarget, only_aim
from longtail.models.folder import Description, attribute_classes, read_description
from longtail.models.model import CHUNK, Model
from longtail.text import duplicates
from longtail.text.duplicates import near_duplicate_key

_TAIL_BIN = BINS.index("0.2")
_RECALLS = np.linspace(0.02, 1, 50)
_MISTAKES_PER_CLASS = 8


@dataclass(frozen=True)
class Outcome:
    """One model's answers on one test set."""

    classes: list[str]
    hate: list[int]
    true: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    bins: np.ndarray  # each tweet's uniqueness bin
    majority: int  # the commonest class in training; in a combined set, in this test set

    @property
    def matrix(self) -> np.ndarray:
        return metrics.confusion(self.true, self.predicted, len(self.classes))

    @property
    def hateful(self) -> np.ndarray:
        return np.isin(self.true, self.hate)

    @property
    def hate_probability(self) -> np.ndarray:
        return self.probabilities[:, self.hate].sum(axis=1)

    @property
    def in_tail(self) -> np.ndarray:
        """The hateful tweets with few words of their own class."""
        return self.hateful & (self.bins != NO_WORDS) & (self.bins <= _TAIL_BIN)

    def gains_over(self, other: "Outcome") -> dict[str, dict[str, int]]:
        """For each bin that has hateful tweets: those found here alone, and by `other` alone."""
        ours, theirs = (self.hateful & (o.predicted == self.true) for o in (self, other))
        groups = (self.hateful, ours & ~theirs, theirs & ~ours)
        counts = zip(BINS, *(count_by_bin(self.bins[rows]) for rows in groups), strict=True)
        return {
            name: {"tweets": tweets, "won": won, "lost": lost, "net": won - lost}
            for name, tweets, won, lost in counts
            if tweets
        }

    def reliability_rows(self) -> Iterator[tuple[float, float, int]]:
        for mean, share, size in calibration.reliability(self.hate_probability, self.hateful):
            yield rounded(mean), rounded(share), size

    def unrounded_scores(self) -> dict[str, float]:
        """The headline metrics, and what always answering the commonest class scores."""
        majority = majority_scores(self.true, self.majority, len(self.classes), self.hate)
        return headline(self.matrix, self.hate) | majority

    def scores(self) -> dict[str, float]:
        return rounded(self.unrounded_scores())

    def class_details(self) -> dict[str, Any]:
        matrix = self.matrix
        scores = metrics.per_class(matrix)
        return {
            name: {
                "tweets": int(matrix[index].sum()),
                **{key: float(values[index]) for key, values in scores.items()},
                "average_precision": self._average_precision(index),
            }
            for index, name in enumerate(self.classes)
        }

    def _average_precision(self, index: int) -> float | None:
        members = self.true == index
        if not members.any():
            return None
        return float(average_precision_score(members, self.probabilities[:, index]))

    def confusion_rows(self) -> Iterator[tuple[str, str, int, float]]:
        """Actual class, predicted class, tweets, and their share of the actual class."""
        for actual, counts in zip(self.classes, self.matrix.tolist(), strict=True):
            for predicted, count in zip(self.classes, counts, strict=True):
                yield actual, predicted, count, rounded(count / max(1, sum(counts)))

    def precision_recall_rows(self) -> Iterator[tuple[str, float, float]]:
        """Each hateful class's precision at the highest threshold that reaches each recall."""
        for index in self.hate:
            if (members := self.true == index).any():
                precision, recall, _ = precision_recall_curve(members, self.probabilities[:, index])
                for level in _RECALLS.round(2).tolist():
                    reached = float(precision[recall >= level][-1])
                    yield self.classes[index], level, rounded(reached)

    def uniqueness_rows(self) -> Iterator[tuple[str, str, int, int, float]]:
        """Class, bin, tweets, those found, and recall, for each bin that holds any."""
        for index, name in enumerate(self.classes):
            members = self.true == index
            totals = count_by_bin(self.bins[members])
            found = count_by_bin(self.bins[members & (self.predicted == index)])
            for label, total, hits in zip(BINS, totals, found, strict=True):
                if total:
                    yield name, label, total, hits, rounded(hits / total)


def estimates(outcome: Outcome, prevalence: float) -> dict[str, Estimate]:
    """The headline metrics, recall in the tail, precision at `prevalence` and AUC."""
    size, tail = len(outcome.classes), outcome.in_tail
    found = bootstrap(outcome.true, {"": outcome.predicted}, size, outcome.hate)[""]
    # Jeffreys's posterior, since resampling would never find a mistake in a set with none.
    random = np.random.default_rng(0)

    def share(hits: np.ndarray) -> np.ndarray:
        return random.beta(hits.sum() + 0.5, (~hits).sum() + 0.5, RESAMPLES)

    if tail.any():
        hits = outcome.true[tail] == outcome.predicted[tail]
        found["tail_recall"] = Estimate(float(hits.mean()), share(hits))
    hateful, flagged = outcome.hateful, np.isin(outcome.predicted, outcome.hate)
    if hateful.any() and not hateful.all():
        flags = flagged[hateful], flagged[~hateful]
        value = calibration.precision_at(prevalence, *(group.mean() for group in flags))
        drawn = calibration.precision_at(prevalence, *map(share, flags))
        found["precision_at_prevalence"] = Estimate(float(value), drawn)
    if auc := roc_auc(hateful, outcome.hate_probability):
        found["auc"] = auc
    return found


def paired_tests(runs: Mapping[str, Sequence[Outcome]], steady: Collection[str]) -> dict[str, Any]:
    """The verdict on each of `PAIRS`. `runs` holds each role's outcomes, one for each seed."""
    first = runs["teacher"][0]
    labels = {role: [run.predicted for run in own] for role, own in runs.items()}
    pairs = [(old, new) for new, old in PAIRS if new in runs and old in runs]
    found = differences(first.true, labels, pairs, len(first.classes), first.hate, steady)
    return {
        f"{new} against {old}": {
            score: with_interval(change) | {"verdict": verdict(change)}
            for score, (_, _, change) in scores.items()
        }
        for (old, new), scores in zip(pairs, found, strict=True)
    }


def surest_mistakes(outcome: Outcome, texts: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Each class's most confident mistakes. They hold tweets, so they must stay out of Git."""
    confidence = outcome.probabilities[np.arange(len(texts)), outcome.predicted]
    for index, name in enumerate(outcome.classes):
        wrong = np.flatnonzero((outcome.true == index) & (outcome.predicted != index))
        for row in wrong[np.argsort(-confidence[wrong], kind="stable")][:_MISTAKES_PER_CLASS]:
            yield {
                "class": name,
                "predicted": outcome.classes[outcome.predicted[row]],
                "probability": float(confidence[row]),
                "text": texts[row],
            }


def scheme_for(labels: Sequence[str], model: Description) -> tuple[LabelScheme, dict[str, int]]:
    """The classes to score in, and each label's index among them.

    A label is one of the model's classes, or several with commas between, of which any is right.
    A class that no label allows is a class of its own, so answering it is always a mistake.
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
    others = {(n,) for n in index.values() if not any(n in own for own in allowed.values())}
    groups = sorted({*allowed.values(), *others})
    members = [[model.classes[number] for number in group] for group in groups]
    names = ["_or_".join(own) for own in members]
    hateful = [
        n for n, own in zip(names, members, strict=True) if set(own) & set(model.hate_classes)
    ]
    allows = [[name in own for name in model.classes] for own in members]
    return LabelScheme(names, hateful, allows), {k: groups.index(own) for k, own in allowed.items()}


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
    def of(cls, model: Model, listed: Parts, settings: DataSettings) -> Self:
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


def _mapping_present(listed: Parts, settings: DataSettings) -> DataSettings:
    """One mapping serves every week's file, though a quiet week lacks some of its labels."""
    rows = (row for part in listed.values() for row in part)
    present = set(map(label_key, {label for row in rows for label in (row.label, *row.several)}))
    mapping = {old: new for old, new in settings.label_map.items() if label_key(old) in present}
    if absent := [repr(label) for label in settings.label_map if label not in mapping]:
        log.warning("warning: no row has the label %s", " or ".join(absent))
    return settings.model_copy(update={"label_map": mapping})


def evaluate_posts(
    model: Model,
    listed: Parts,
    settings: DataSettings,
    *,
    prevalence: float | None = None,
    aim: tuple[ThresholdTarget, float] | None = None,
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
    return evaluate_posts(model, posts, settings, prevalence=prevalence, aim=only_aim(None, *aims))


def _probabilities(model: Model, texts: list[str]) -> np.ndarray:
    parts = []
    with progress("scoring", "tweets", len(texts)) as bar:
        for start in range(0, len(texts), CHUNK):
            parts.append(model.predict_proba(texts[start : start + CHUNK]))
            bar.update(len(parts[-1]))
    return np.concatenate(parts)


def _trained_on(folder: Path | None, texts: list[str]) -> int:
    seen = set(duplicates.read_hashes(folder / duplicates.GOLD)) if folder else set()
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


VALIDATION = "validation"


@dataclass(frozen=True)
class Measures:
    scores: list[tuple[str, int, dict[str, Estimate]]]  # each set's name, size and scores
    hatecheck: dict[str, Any]
    dialect: dict[str, Any]  # by data set
    skipped: dict[str, str]  # why either of those is empty
    results: dict[str, TestResult] = field(default_factory=dict)  # for each of `scores`, by name


def measure(
    model: Model,
    splits: Splits,
    probabilities: np.ndarray,
    tests: dict[str, np.ndarray],
    suite: dict[str, Any] | None,
    probe_labels: list[str],
    met_in_pool: Iterable[bytes],
) -> Measures:
    """From the `probabilities` on validation and on the `tests`, and the labels of the probes."""
    validated = model.decide(probabilities)
    scores, results = [], {}
    sources, true = splits.sources(splits.validation), splits.validation["label"].to_numpy()
    for source in dict.fromkeys(sources):
        rows = sources == source
        name = f"{VALIDATION}: {source}" if splits.schemes else VALIDATION
        answers = true[rows], validated[rows], probabilities[rows]
        own, results[name] = _card_scores(splits.scheme(source), *answers)
        scores.append((name, int(rows.sum()), own))
    if suite is None:
        reason = "this model was packaged without the behavioural tests"
        return Measures(scores, {}, {}, dict.fromkeys(findings.CHECKS, reason), results)
    for name, given in tests.items():
        true = splits.tests[name]["label"].to_numpy()
        own, results[name] = _card_scores(splits.scheme(name), true, model.decide(given), given)
        scores.append((name, len(true), own))

    flags = np.isin(probe_labels, splits.hate_classes).tolist()
    probes = [(Probe(*row), flag) for row, flag in zip(suite["probes"], flags, strict=True)]
    probes = [(probe, flag) for probe, flag in probes if probe.check in findings.CHECKS]
    seen = {near_duplicate_key(probe.text) for probe, _ in probes}.intersection(met_in_pool)
    probes = [(probe, flag) for probe, flag in probes if near_duplicate_key(probe.text) not in seen]
    found = findings.each(probes, lambda probe: probe.check, list)
    return Measures(
        scores,
        findings.hatecheck(found.get("hatecheck", [])),
        findings.dialect_by_source(found.get("dialect", [])),
        # The reason why a file could not be had may name a path, and a card holds none.
        suite["skipped"] | dict.fromkeys(suite.get("unavailable", []), "its files are missing"),
        results,
    )


def _card_scores(
    scheme: LabelScheme, true: np.ndarray, labels: np.ndarray, probabilities: np.ndarray
) -> tuple[dict[str, Estimate], TestResult]:
    """The scores in a set's own classes, from the model's `labels` and `probabilities`."""
    predicted = {"": scheme.labels(labels, probabilities)}
    scores = bootstrap(true, predicted, len(scheme.classes), scheme.hate)[""]
    hate_probability = scheme.probabilities(probabilities)[:, scheme.hate].sum(axis=1)
    auc = roc_auc(np.isin(true, scheme.hate), hate_probability)
    matrix = confusion(true, predicted[""], len(scheme.classes))
    return scores | ({"auc": auc} if auc else {}), (matrix, scheme.hate)


def check_reference(folder: Path, splits: Splits) -> None:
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
    trained_on = set(duplicates.read_hashes(folder / duplicates.GOLD))
    for name, table in splits.tests.items():
        if count := sum(
            near_duplicate_key(text) in trained_on for text in table["text"].to_pylist()
        ):
            raise LongtailError(
                f"{folder} was trained on {count:,} tweets of the test set {name}, which would "
                "flatter it; keep the split that it had, or clear evaluate.reference"
            )


def evaluate_attribute(
    model: Model,
    listed: Parts,
    settings: DataSettings,
    attribute: str,
    *,
    prevalence: float | None = None,
    aim: tuple[ThresholdTarget, float] | None = None,
) -> dict[str, Any]:
    served, attribute = attribute_classes(model.description), attribute.upper()
    if attribute not in served:
        has = " and ".join(served) or "none"
        raise LongtailError(f"--attribute: this model has no {attribute}; it has {has}")
    posts = ScoredPosts.of(model, listed, settings)
    members = np.isin(model.classes_, served[attribute])
    allows = np.array(posts.scheme.allows)[posts.true]
    inside, outside = allows[:, members].any(axis=1), allows[:, ~members].any(axis=1)
    clear = inside != outside
    scores, true = posts.probabilities[clear][:, members].sum(axis=1), inside[clear]
    auc = roc_auc(true, scores)
    if auc is None:
        raise LongtailError(
            f"{attribute} needs posts that are labelled {' or '.join(served[attribute])}, and "
            "posts whose labels rule that out; check data.label_map"
        )
    table = ThresholdTable(scores, true, prevalence)
    threshold, warnings = table.choose(*aim) if aim else (None, [])
    if posts.trained_on:
        warnings.insert(0, posts.overlap_warning)
    if unclear := int((~clear).sum()):
        warnings.append(f"{unclear:,} posts are left out, since their labels fit either answer.")
    return {
        "attribute": attribute,
        "classes": served[attribute],
        "rows": len(true),
        "auc": auc.value,
        "warnings": warnings,
        "threshold": threshold,
        "prevalence": table.hate_share,
        "thresholds": table.rows(sorted({*USUAL, threshold or USUAL[0]})),
        "dropped": posts.dropped,
    }
