"""Writing a run's metrics and the rows of its DVC plots.

The files that DVC shows are rounded. The report rounds to fewer digits, and rounding twice can give
a wrong last digit, so it reads details.json and intervals.json, which are not rounded.
"""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.core.files import fingerprint, write_csv, write_json
from longtail.core.metrics import rounded
from longtail.core.splits import Splits
from longtail.evaluation.calibration import calibration_error
from longtail.evaluation.intervals import with_interval
from longtail.evaluation.metrics import headline
from longtail.evaluation.predictions import Outcome, estimates, paired_tests

_PLOTS = {
    "confusion": (Outcome.confusion_rows, ["actual", "predicted", "tweets", "share"]),
    "precision_recall": (Outcome.precision_recall_rows, ["class", "recall", "precision"]),
    "reliability": (Outcome.reliability_rows, ["probability", "hateful_share", "tweets"]),
    "recall_by_uniqueness": (
        Outcome.uniqueness_rows,
        ["class", "bin", "tweets", "found", "recall"],
    ),
}
_CURVE = ["epoch", "training_loss", "validation_loss", "validation_macro_f1"]

# By test set, by role, and by model: the role's own name first, then those of any further seeds.
Runs = Mapping[str, Mapping[str, Mapping[str, Outcome]]]


def outcome_of(splits: Splits, test: str, predictions: pa.Table, bins: np.ndarray) -> Outcome:
    """The model's answers, in the test set's own classes."""
    scheme, true = splits.scheme(test), splits.tests[test]["label"].to_numpy()
    labels = np.array([splits.classes.index(name) for name in predictions["label"].to_pylist()])
    probabilities = np.column_stack([predictions[f"p_{name}"] for name in splits.classes])
    # A source of a combined set may have no training rows.
    counted = true if splits.schemes else splits.training["label"].to_numpy()
    return Outcome(
        classes=scheme.classes,
        hate=scheme.hate,
        true=true,
        predicted=scheme.labels(labels, probabilities),
        probabilities=scheme.probabilities(probabilities),
        bins=bins,
        majority=int(np.bincount(counted).argmax()),
    )


def write_scores(
    out: Path, runs: Runs, prevalence: float, steady: Collection[str] = ("baseline",)
) -> None:
    """Write the scores and their paired tests. No seed changes the roles in `steady`."""
    scores: dict[str, dict[str, Any]] = {}
    intervals: dict[str, dict[str, Any]] = {test: {} for test in runs}
    paired, gains = {}, {}
    for test, roles in runs.items():
        outcomes = {role: own[role] for role, own in roles.items()}
        for role, outcome in outcomes.items():
            found = estimates(outcome, prevalence)
            intervals[test][role] = {name: with_interval(each) for name, each in found.items()}
            scores.setdefault(role, {})[test] = {
                **outcome.unrounded_scores(),
                **{name: each.value for name, each in found.items()},
                "calibration_error": _calibration_error(outcome),
            }
        paired[test] = paired_tests({role: [*own.values()] for role, own in roles.items()}, steady)
        baseline = outcomes.pop("baseline")
        gains[test] = {role: outcome.gains_over(baseline) for role, outcome in outcomes.items()}
    facts: dict[str, Any] = {"prevalence": prevalence, "teacher_seeds": len(roles["teacher"])}
    if len(roles["teacher"]) > 1:
        facts["seeds"] = {
            test: {
                name: headline(own.matrix, own.hate) for name, own in runs[test]["teacher"].items()
            }
            for test in runs
        }
    write_json(out / "metrics/scores.json", rounded(scores))
    write_json(out / "metrics/intervals.json", facts | {"scores": intervals, "paired": paired})
    write_json(out / "metrics/long_tail.json", gains)


def _calibration_error(outcome: Outcome) -> float:
    return calibration_error(outcome.hate_probability, outcome.hateful)


def write_details(
    out: Path, splits: Splits, runs: Runs, unrounded: Mapping[str, Any] | None = None
) -> None:
    """Write the scores by class, the anonymous rows, and the rows of the plots.

    `unrounded` holds the contents of other metric files before rounding, by the files' stems.
    """
    outcomes = {test: {role: own[role] for role, own in runs[test].items()} for test in runs}
    scores: dict[str, dict[str, Any]] = {}
    tests: dict[str, dict[str, Any]] = {}
    anonymous = []
    for test, by_role in outcomes.items():
        order, digest = anonymous_order(splits.tests[test])
        classes = {role: outcome.class_details() for role, outcome in by_role.items()}
        tests[test] = {"fingerprint": digest, "classes": classes}
        tests[test]["confusion"] = {role: own.matrix.tolist() for role, own in by_role.items()}
        if splits.schemes:
            tests[test]["scheme"] = asdict(splits.scheme(test))
        for role, outcome in by_role.items():
            error = {"calibration_error": _calibration_error(outcome)}
            scores.setdefault(role, {})[test] = outcome.unrounded_scores() | error
        columns = anonymous_columns(runs[test], only_hate=bool(splits.schemes))
        anonymous += [[test, *(column[row] for column in columns.values())] for row in order]
    details = {
        "data_set": splits.name,
        "classes": splits.classes,
        "hate_classes": splits.hate_classes,
        "tests": tests,
        "unrounded": {"scores": scores, **(unrounded or {})},
    }
    write_json(out / "metrics/details.json", details)
    write_csv(out / "metrics/probabilities.csv", ["test_set", *columns], anonymous)

    for name, (rows_of, header) in _PLOTS.items():
        rows = (
            (test, role, *row)
            for test, by_role in outcomes.items()
            for role, outcome in by_role.items()
            for row in rows_of(outcome)
        )
        write_csv(out / f"plots/{name}.csv", ["test_set", "role", *header], rows)


def anonymous_order(test: pa.Table) -> tuple[list[int], str]:
    """The rows ordered by a hash of their text, and a fingerprint of the texts and labels."""
    keys = [
        (hashlib.sha256(text.encode()).hexdigest(), label)
        for text, label in zip(test["text"].to_pylist(), test["label"].to_pylist(), strict=True)
    ]
    return sorted(range(len(keys)), key=keys.__getitem__), fingerprint(sorted(keys))


def anonymous_columns(
    runs: Mapping[str, Mapping[str, Outcome]], *, only_hate: bool = False
) -> dict[str, list[int | str]]:
    """The class's index, and each model's probabilities and label; of further seeds, the label.

    `runs` is keyed by role, then by the name of each of its models. With `only_hate`, a model has
    just its probability of hate, so that test sets with different classes have the same columns.
    """
    columns: dict[str, list[int | str]] = {}
    for role, own in runs.items():
        columns["class"] = own[role].true.tolist()
        found = {"hate": own[role].hate_probability}
        if not only_hate:
            found = {str(index): each for index, each in enumerate(own[role].probabilities.T)}
        for suffix, values in found.items():
            columns[f"{role}_{suffix}"] = [f"{value:.5f}" for value in values]
    models = (item for own in runs.values() for item in own.items())
    return columns | {f"{name}_label": outcome.predicted.tolist() for name, outcome in models}


def training_facts(records: Mapping[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Each role's training record, without its curve."""
    return {
        role: {name: value for name, value in record.items() if name != "curve"}
        for role, record in records.items()
    }


def write_training(out: Path, records: Mapping[str, dict[str, Any]]) -> None:
    """Write each role's training record: its facts as metrics, and its curve as a plot."""
    write_json(out / "metrics/training.json", rounded(training_facts(records)))
    rows = (
        [role, *(rounded(point[name]) for name in _CURVE)]
        for role, record in records.items()
        for point in record["curve"]
    )
    write_csv(out / "plots/training.csv", ["role", *_CURVE], rows)
