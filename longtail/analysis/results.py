"""Writing a run's metrics and the rows of its DVC plots."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.analysis.evaluation import DIGITS, Outcome, anonymous_order, anonymous_rows
from longtail.corpora.splits import Splits
from longtail.runtime.outputs import write_csv, write_json

_PLOTS = {
    "confusion": (Outcome.confusion_rows, ["actual", "predicted", "tweets", "share"]),
    "precision_recall": (Outcome.precision_recall_rows, ["class", "recall", "precision"]),
    "recall_by_uniqueness": (
        Outcome.uniqueness_rows,
        ["class", "bin", "tweets", "found", "recall"],
    ),
}
_CURVE = ["epoch", "training_loss", "validation_loss", "validation_macro_f1"]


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


def write_results(out: Path, splits: Splits, outcomes: Mapping[str, Mapping[str, Outcome]]) -> None:
    """`outcomes` is keyed by test set, then by role."""
    roles = list(next(iter(outcomes.values())))
    scores = {role: {test: outcomes[test][role].scores() for test in outcomes} for role in roles}
    write_json(out / "metrics/scores.json", scores)

    tests, anonymous = {}, []
    for test, by_role in outcomes.items():
        order, digest = anonymous_order(splits.tests[test])
        classes = {role: outcome.class_details() for role, outcome in by_role.items()}
        tests[test] = {"fingerprint": digest, "classes": classes}
        anonymous += [[test, *row] for row in anonymous_rows(by_role, order)]
    facts = {
        "data_set": splits.name,
        "classes": splits.classes,
        "hate_classes": splits.hate_classes,
    }
    write_json(out / "metrics/details.json", {**facts, "tests": tests})
    columns = [f"{role}_{index}" for role in roles for index in range(len(splits.classes))]
    write_csv(out / "metrics/probabilities.csv", ["test_set", "class", *columns], anonymous)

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
