"""The paper's Tables 2 and 3, and the same models' macro F1 with intervals."""

from collections.abc import Iterator, Mapping

import numpy as np

from longtail.analysis import metrics
from longtail.analysis.bootstrap import bootstrap
from longtail.analysis.evaluation import Outcome
from longtail.reporting.tables import Table
from longtail.studies.reports import INTERVALS

# Macro F1 in the paper's Tables 2 and 3.
_PAPER = {
    "olid": {"cnn_bilstm": 0.44, "dme": 0.40, "cdme": 0.45, "bert": 0.76},
    "offenseval2020": {"student": 0.89},
}
_MAJORITY = "always the majority"


def class_table(name: str, title: str, outcomes: Mapping[str, Outcome], departures: str) -> Table:
    rows = [[model, *row] for model, outcome in outcomes.items() for row in _class_rows(outcome)]
    header = ["Model", "Class", "Precision", "Recall", "F1", "Tweets"]
    return Table(name, title, header, rows, [departures])


def _class_rows(outcome: Outcome) -> Iterator[list[object]]:
    matrix = outcome.matrix
    scores = np.column_stack(list(metrics.per_class(matrix).values()))
    sizes = matrix.sum(axis=1)
    for name, row, size in zip(outcome.classes, scores.tolist(), sizes.tolist(), strict=True):
        yield [name, *row, size]
    counted = (sizes + matrix.sum(axis=0)) > 0
    for name, weights in (("macro", counted), ("weighted", sizes)):
        yield [name, *np.average(scores, axis=0, weights=weights).tolist(), int(sizes.sum())]


def interval_table(
    outcomes: Mapping[str, Mapping[str, Outcome]], teacher: str, departures: str
) -> Table:
    """`outcomes` is keyed by test set, then by model. `teacher` is the chosen architecture."""
    rows = []
    for test, models in outcomes.items():
        first = next(iter(models.values()))
        predictions = {_MAJORITY: np.full_like(first.true, first.majority)}
        predictions |= {name: outcome.predicted for name, outcome in models.items()}
        scores = bootstrap(first.true, predictions, len(first.classes), first.hate)
        control = scores["teacher" if "teacher" in scores else teacher]["macro_f1"]
        for name, estimates in scores.items():
            score = estimates["macro_f1"]
            change = None if score is control else score - control
            rows.append([test, name, _PAPER.get(test, {}).get(name), score, change])
    header = ["Test set", "Model", "Paper", "Macro F1", "Less the teacher's"]
    notes = [f"The teacher is {teacher}, chosen on validation.", INTERVALS, departures]
    return Table("macro_f1", "Macro F1 beside the paper's", header, rows, notes)
