"""Writing a run's metrics and the rows of its DVC plots."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.analysis import uncertainty
from longtail.analysis.calibration import calibration_error
from longtail.analysis.evaluation import Outcome, anonymous_columns, anonymous_order
from longtail.analysis.metrics import DIGITS
from longtail.corpora.splits import Splits
from longtail.runtime.outputs import write_csv, write_json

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
    classes = splits.classes
    return Outcome(
        classes=classes,
        hate=[classes.index(name) for name in splits.hate_classes],
        true=splits.tests[test]["label"].to_numpy(),
        predicted=np.array([classes.index(name) for name in predictions["label"].to_pylist()]),
        probabilities=np.column_stack([predictions[f"p_{name}"] for name in classes]),
        bins=bins,
        majority=int(np.bincount(splits.training["label"].to_numpy()).argmax()),
    )


def write_scores(out: Path, runs: Runs, prevalence: float) -> None:
    scores: dict[str, dict[str, Any]] = {}
    intervals: dict[str, dict[str, Any]] = {test: {} for test in runs}
    paired, gains = {}, {}
    for test, roles in runs.items():
        outcomes = {role: own[role] for role, own in roles.items()}
        for role, outcome in outcomes.items():
            estimates = uncertainty.intervals(outcome, prevalence).items()
            intervals[test][role] = {name: uncertainty.written(e) for name, e in estimates}
            error = calibration_error(outcome.hate_probability, outcome.hateful)
            scores.setdefault(role, {})[test] = {
                **outcome.scores(),
                **{name: figure["value"] for name, figure in intervals[test][role].items()},
                "calibration_error": round(error, DIGITS),
            }
        paired[test] = uncertainty.paired_tests({r: [*own.values()] for r, own in roles.items()})
        baseline = outcomes.pop("baseline")
        gains[test] = {role: outcome.gains_over(baseline) for role, outcome in outcomes.items()}
    facts = {"prevalence": prevalence, "teacher_seeds": len(roles["teacher"])}
    write_json(out / "metrics/scores.json", scores)
    write_json(out / "metrics/intervals.json", facts | {"scores": intervals, "paired": paired})
    write_json(out / "metrics/long_tail.json", gains)


def write_details(out: Path, splits: Splits, runs: Runs) -> None:
    """Scores by class, the anonymous rows, and the rows of the plots."""
    outcomes = {test: {role: own[role] for role, own in runs[test].items()} for test in runs}
    tests, anonymous = {}, []
    for test, by_role in outcomes.items():
        order, digest = anonymous_order(splits.tests[test])
        classes = {role: outcome.class_details() for role, outcome in by_role.items()}
        tests[test] = {"fingerprint": digest, "classes": classes}
        columns = anonymous_columns(runs[test])
        anonymous += [[test, *(column[row] for column in columns.values())] for row in order]
    facts = {
        "data_set": splits.name,
        "classes": splits.classes,
        "hate_classes": splits.hate_classes,
    }
    write_json(out / "metrics/details.json", {**facts, "tests": tests})
    write_csv(out / "metrics/probabilities.csv", ["test_set", *columns], anonymous)

    for name, (rows_of, header) in _PLOTS.items():
        rows = (
            (test, role, *row)
            for test, by_role in outcomes.items()
            for role, outcome in by_role.items()
            for row in rows_of(outcome)
        )
        write_csv(out / f"plots/{name}.csv", ["test_set", "role", *header], rows)


def write_training(out: Path, records: Mapping[str, dict[str, Any]]) -> None:
    """Each role's training record: its facts as metrics, and its curve as a plot."""
    facts = {
        role: {
            name: round(value, DIGITS) if isinstance(value, float) else value
            for name, value in record.items()
            if name != "curve"
        }
        for role, record in records.items()
    }
    write_json(out / "metrics/training.json", facts)
    rows = (
        [role, *(round(point[name], DIGITS) for name in _CURVE)]
        for role, record in records.items()
        for point in record["curve"]
    )
    write_csv(out / "plots/training.csv", ["role", *_CURVE], rows)
