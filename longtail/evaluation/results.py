"""Writing a run's metrics and the rows of its DVC plots.

The files that DVC shows are rounded. The report rounds to fewer digits, and rounding twice can give
a wrong last digit, so it reads details.json and intervals.json, which are not rounded.
"""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.core.files import fingerprint, write_csv, write_json
from longtail.core.metrics import rounded
from longtail.core.splits import Splits
from longtail.evaluation.calibration import calibration_error, precision_at, reliability
from longtail.evaluation.fitness import as_one_label
from longtail.evaluation.intervals import RESAMPLES, Estimate, with_interval
from longtail.evaluation.metrics import BINS, KEY_RESULTS, NO_WORDS, SHIPPED, count_by_bin
from longtail.evaluation.predictions import Predictions, Seeds, label_predictions
from longtail.evaluation.verdicts import differences, steady_roles, verdict
from longtail.models.heads import Head

# The roles that a run compares: the first of each pair is tested against the second.
_PAIRS = (("teacher", "baseline"), ("student", "teacher"), ("teacher", "reference"))
_TAIL_BIN = BINS.index("0.2")
_RECALLS = np.linspace(0.02, 1, 50).round(2).tolist()
_MISTAKES_PER_CLASS = 8
_CURVE = ["epoch", "training_loss", "validation_loss", "validation_macro_f1"]

# A test set's predictions, by role and by model: the role's own name, then any further seeds.
Roles = Mapping[str, Mapping[str, Predictions]]


def read_predictions(splits: Splits, test: str, table: pa.Table, head: Head) -> Predictions:
    """From a table with a `p_<class>` column for each of the `head`'s classes."""
    return Predictions.of_model(head, _probabilities(table, head), splits, test, splits.tests[test])


def read_labels(splits: Splits, test: str, table: pa.Table, head: Head) -> dict[str, Any]:
    """Likewise, the scores of each label that a combined set's test can judge."""
    labels = label_predictions(head, _probabilities(table, head), splits, splits.tests[test])
    return _label_details(labels) if labels else {}


def _probabilities(table: pa.Table, head: Head) -> np.ndarray:
    return np.column_stack([table[f"p_{name}"] for name in head.classes])


def majority_class(splits: Splits, test: str) -> int:
    """The commonest class in training. A combined set's test may have no training rows to count."""
    table = splits.tests[test] if splits.is_combined else splits.training
    return int(np.bincount(table["label"].to_numpy()).argmax())


def write_results(
    out: Path,
    splits: Splits,
    runs: Mapping[str, Roles],
    bins: Mapping[str, np.ndarray],
    records: Mapping[str, dict[str, Any]],
    agreement: dict[str, Any],
    prevalence: float,
    each_label: Mapping[str, Any] | None = None,
) -> None:
    """Write the files in metrics/ and plots/ that come from the models' predictions.

    `runs` and the tweets' uniqueness `bins` are by test set, and the training `records` by role.
    `agreement` is that of the pseudo-labels with SOLID. For a combined set, `each_label` has
    `read_labels` by test set and role.
    """
    scores: dict[str, dict[str, Any]] = {}
    intervals: dict[str, dict[str, Any]] = {test: {} for test in runs}
    tests: dict[str, dict[str, Any]] = {}
    paired, gains, anonymous = {}, {}, []
    for test, roles in runs.items():
        models = {role: seeds[role] for role, seeds in roles.items()}
        for role, predictions in models.items():
            figures = estimates(predictions, bins[test], prevalence)
            intervals[test][role] = {key: with_interval(figures[key]) for key in figures}
            scores.setdefault(role, {})[test] = {
                **predictions.headlines(),
                **predictions.majority_scores(majority_class(splits, test)),
                **{key: estimate.value for key, estimate in figures.items()},
                "calibration_error": calibration_error(predictions.main),
            }
        by_seed = {role: list(seeds.values()) for role, seeds in roles.items()}
        paired[test] = paired_tests(by_seed, steady_roles(records))
        gains[test] = {
            role: gains_over(predictions, models["baseline"], bins[test])
            for role, predictions in models.items()
            if role != "baseline"
        }
        order, digest = _anonymous_order(splits.tests[test], models["teacher"])
        tests[test] = {
            "fingerprint": digest,
            "classes": {role: _class_details(models[role]) for role in models},
            "confusion": {role: as_one_label(models[role]).matrix.tolist() for role in models},
        }
        if splits.is_combined:
            labels = (each_label or {}).get(test, {})
            tests[test] |= {"scheme": asdict(splits.scheme(test)), "each_label": labels}
        elif splits.multi_label:
            labels = {role: _label_details(models[role]) for role in models}
            tests[test] |= {"posts": len(order), "labels": labels}
        columns = _anonymous_columns(roles, only_hate=splits.is_combined)
        anonymous += [[test, *(column[row] for column in columns.values())] for row in order]

    facts: dict[str, Any] = {"prevalence": prevalence, "teacher_seeds": len(roles["teacher"])}
    if facts["teacher_seeds"] > 1:
        facts["seeds"] = {
            test: {name: seed.headlines() for name, seed in runs[test]["teacher"].items()}
            for test in runs
        }
    training = {
        role: {key: value for key, value in record.items() if key != "curve"}
        for role, record in records.items()
    }
    unrounded = {"scores": scores, "training": training, "solid_agreement": agreement}
    files = rounded(unrounded) | {
        "intervals": facts | {"scores": intervals, "paired": paired},
        "headlines": rounded(_headlines(scores, training, splits.is_combined)),
        "long_tail": gains,
        "details": {
            "data_set": splits.name,
            "classes": splits.classes,
            "hate_classes": splits.hate_classes,
            "tests": tests,
            "unrounded": unrounded,
        },
    }
    for name, content in files.items():
        write_json(out / f"metrics/{name}.json", content)
    write_csv(out / "metrics/probabilities.csv", ["test_set", *columns], anonymous)
    _write_plots(out / "plots", runs, bins, records)


def _headlines(
    scores: Mapping[str, Any], training: Mapping[str, Any], is_combined: bool
) -> dict[str, Any]:
    """The few figures that DVC lists: on the first test set, or a combined run's mean over all."""
    headlines = {}
    for role in (role for role in SHIPPED if role in scores):
        tests = list(scores[role]) if is_combined else list(scores[role])[:1]
        means = {key: fmean(scores[role][test][key] for test in tests) for key in KEY_RESULTS}
        headlines[role] = {
            "mean" if is_combined else tests[0]: means,
            "validation_macro_f1": training[role]["validation_macro_f1"],
        }
    return headlines


def estimates(predictions: Predictions, bins: np.ndarray, prevalence: float) -> dict[str, Estimate]:
    """`Predictions.estimates`, with recall in the tail and precision at `prevalence`."""
    figures, (hateful, _, flagged) = predictions.estimates(), predictions.main
    tail = _hateful(predictions) & (bins != NO_WORDS) & (bins <= _TAIL_BIN)
    # Jeffreys's posterior, since resampling would never find a mistake in a set with none.
    random = np.random.default_rng(0)

    def share(hits: np.ndarray) -> np.ndarray:
        return random.beta(hits.sum() + 0.5, (~hits).sum() + 0.5, RESAMPLES)

    # The tail is the hateful tweets with few words of their own class.
    if tail.any():
        hits = _found(predictions)[tail]
        figures["tail_recall"] = Estimate(float(hits.mean()), share(hits))
    if hateful.any() and not hateful.all():
        flags = flagged[hateful], flagged[~hateful]
        value = precision_at(prevalence, *(group.mean() for group in flags))
        drawn = precision_at(prevalence, *map(share, flags))
        figures["precision_at_prevalence"] = Estimate(float(value), drawn)
        figures["auc"] = figures.pop("auc")  # the metric files list it last
    return figures


def _hateful(predictions: Predictions) -> np.ndarray:
    return predictions.truth[:, 0] == 1


def _found(predictions: Predictions) -> np.ndarray:
    """The hateful posts that are given their class or, among several labels, any hateful one."""
    if predictions.multi_label:
        return _hateful(predictions) & predictions.flags[:, 0]
    return _hateful(predictions) & (predictions.true == predictions.predicted)


def paired_tests(roles: Mapping[str, Seeds], steady: Collection[str]) -> dict[str, Any]:
    """The verdict on each pair of roles. No seed changes those in `steady`."""
    pairs = [(old, new) for new, old in _PAIRS if new in roles and old in roles]
    return {
        f"{new} against {old}": {
            score: with_interval(change) | {"verdict": verdict(change)}
            for score, (_, _, change) in scores.items()
        }
        for (old, new), scores in zip(pairs, differences(roles, pairs, steady), strict=True)
    }


def gains_over(model: Predictions, other: Predictions, bins: np.ndarray) -> dict[str, Any]:
    """For each bin that has hateful tweets: those that `model` alone finds, and `other` alone."""
    ours, theirs = _found(model), _found(other)
    groups = (_hateful(model), ours & ~theirs, theirs & ~ours)
    counts = zip(BINS, *(count_by_bin(bins[rows]) for rows in groups), strict=True)
    return {
        name: {"tweets": tweets, "won": won, "lost": lost, "net": won - lost}
        for name, tweets, won, lost in counts
        if tweets
    }


def surest_mistakes(predictions: Predictions, texts: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Each class's most confident mistakes. They hold tweets, so they must stay out of Git."""
    if predictions.multi_label:
        yield from _surest_label_mistakes(predictions, texts)
        return
    confidence = predictions.scores[np.arange(len(texts)), 1 + predictions.predicted]
    for name, column in predictions.by_class.items():
        wrong = np.flatnonzero(column.truth & ~column.flags)
        for row in wrong[np.argsort(-confidence[wrong], kind="stable")][:_MISTAKES_PER_CLASS]:
            yield {
                "class": name,
                "predicted": predictions.classes[predictions.predicted[row]],
                "probability": float(confidence[row]),
                "text": texts[row],
            }


def _surest_label_mistakes(
    predictions: Predictions, texts: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """Each label's misses, and then its wrong flags."""
    for index, name in enumerate(predictions.classes, start=1):
        answers = f"not {name}", name
        truth, flags = predictions.truth[:, index], predictions.flags[:, index]
        for given in (0, 1):
            wrong = np.flatnonzero((truth == 1 - given) & (flags == given))
            confidence = np.abs(1 - given - predictions.scores[:, index])
            surest = wrong[np.argsort(-confidence[wrong], kind="stable")]
            for row in surest[: _MISTAKES_PER_CLASS // 2]:
                yield {
                    "class": answers[1 - given],
                    "predicted": answers[given],
                    "probability": float(confidence[row]),
                    "text": texts[row],
                }


def _label_details(predictions: Predictions) -> dict[str, Any]:
    scores = predictions.label_scores()
    for name, column in predictions.by_class.items():
        scores[name]["calibration_error"] = calibration_error(column) if len(column.truth) else None
    return scores


def _class_details(predictions: Predictions) -> dict[str, Any]:
    return {
        name: scores | {"average_precision": predictions.by_class[name].average_precision()}
        for name, scores in predictions.class_scores("tweets").items()
    }


def _anonymous_order(test: pa.Table, predictions: Predictions) -> tuple[list[int], str]:
    """The rows ordered by a hash of their text, and a fingerprint of the texts and labels."""
    labels = (
        _answers(predictions).tolist() if predictions.multi_label else test["label"].to_pylist()
    )
    keys = [
        (hashlib.sha256(text.encode()).hexdigest(), label)
        for text, label in zip(test["text"].to_pylist(), labels, strict=True)
    ]
    return sorted(range(len(keys)), key=keys.__getitem__), fingerprint(sorted(keys))


def _answers(predictions: Predictions) -> np.ndarray:
    """(posts, labels): the truth as "1", "0", or "" for a gap."""
    return np.array(["0", "1", ""])[np.nan_to_num(predictions.truth[:, 1:], nan=2).astype(int)]


def _anonymous_columns(roles: Roles, *, only_hate: bool) -> dict[str, list[int | str]]:
    """The class's index, and each model's probabilities and label; of further seeds, the label.

    With `only_hate`, a model has just its probability of hate, so that test sets with different
    classes have the same columns. With several labels, the class and each model's label have a
    column for each, whose name ends in its index.
    """
    teacher = roles["teacher"]["teacher"]

    def named(name: str, single: np.ndarray, several: np.ndarray) -> dict[str, list[int | str]]:
        if teacher.multi_label:
            return {f"{name}_{index}": values for index, values in enumerate(several.T.tolist())}
        return {name: single.tolist()}

    columns = named("class", teacher.true, _answers(teacher))
    for role, seeds in roles.items():
        hate, *by_class = seeds[role].scores.T
        for suffix, values in [("hate", hate)] if only_hate else enumerate(by_class):
            columns[f"{role}_{suffix}"] = [f"{value:.5f}" for value in values]
    for name, model in (item for seeds in roles.values() for item in seeds.items()):
        columns |= named(f"{name}_label", model.predicted, model.flags[:, 1:].astype(int))
    return columns


def _write_plots(
    plots: Path,
    runs: Mapping[str, Roles],
    bins: Mapping[str, np.ndarray],
    records: Mapping[str, dict[str, Any]],
) -> None:
    for name, header, rows_of in (
        ("confusion", "actual predicted tweets share", lambda model, _: confusion_rows(model)),
        ("precision_recall", "class recall precision", lambda model, _: precision_rows(model)),
        ("reliability", "probability hateful_share tweets", lambda m, _: reliability(m.main)),
        ("recall_by_uniqueness", "class bin tweets found recall", uniqueness_rows),
    ):
        rows = (
            (test, role, *map(rounded, row))
            for test, roles in runs.items()
            for role, seeds in roles.items()
            for row in rows_of(seeds[role], bins[test])
        )
        write_csv(plots / f"{name}.csv", ["test_set", "role", *header.split()], rows)
    points = (
        [role, *(rounded(point[key]) for key in _CURVE)]
        for role, record in records.items()
        for point in record["curve"]
    )
    write_csv(plots / "training.csv", ["role", *_CURVE], points)


def confusion_rows(predictions: Predictions) -> Iterator[tuple[str, str, int, float]]:
    """Actual class, predicted class, tweets, and their share of the actual class."""
    for actual, counts in zip(predictions.label_names, predictions.matrix.tolist(), strict=True):
        for predicted, count in zip(predictions.label_names, counts, strict=True):
            yield actual, predicted, count, count / max(1, sum(counts))


def precision_rows(predictions: Predictions) -> Iterator[tuple[str, float, float]]:
    """Each hateful class's precision at the highest threshold that reaches each recall."""
    for name in (predictions.classes[index] for index in predictions.hate):
        if (column := predictions.by_class[name]).truth.any():
            precision, recall = column.precision_and_recall()
            yield from ((name, level, float(precision[recall >= level][0])) for level in _RECALLS)


def uniqueness_rows(
    predictions: Predictions, bins: np.ndarray
) -> Iterator[tuple[str, str, int, int, float]]:
    """Class, bin, tweets, those found, and recall, for each bin that holds any."""
    for index, name in enumerate(predictions.classes, start=1):
        members, flagged = predictions.truth[:, index] == 1, predictions.flags[:, index]
        counts = count_by_bin(bins[members]), count_by_bin(bins[members & flagged])
        for label, total, hits in zip(BINS, *counts, strict=True):
            if total:
                yield name, label, total, hits, hits / total
