"""The best recipe's scores, beside those of other systems."""

from collections.abc import Collection, Mapping

from longtail.analysis.bootstrap import Estimate
from longtail.analysis.headlines import KEY_RESULTS
from longtail.analysis.verdicts import PAIRS
from longtail.reporting.tables import Table
from longtail.studies.reports import INTERVALS

# Macro F1 on the official tests. docs/results.md gives each one's source.
WINNERS = {"olid": 0.829, "offenseval2020": 0.9204}
_OTHERS = {
    "The shared task's winner": WINNERS,
    "Suryawanshi et al. (2020)": {"offenseval2020": 0.89},
    "alt-profanity-check": {"olid": 0.727, "offenseval2020": 0.880},
}
_NOTES = (
    "Validation chose each model's weights, calibration and threshold, so its scores run high.",
    INTERVALS,
)

Scores = Mapping[str, Mapping[str, Mapping[str, Estimate]]]  # by set, role and measure


def leaderboard(scores: Scores, official: Collection[str]) -> list[Table]:
    """A table for each measure, with a column for each set."""
    roles, tables = list(scores[next(iter(scores))]), []
    for measure, metric in KEY_RESULTS.items():
        rows: list[list[object]] = [
            [role, *(each[role][measure] for each in scores.values())] for role in roles
        ]
        rows += [
            [f"{a} less {b}", *(each[a][measure] - each[b][measure] for each in scores.values())]
            for a, b in PAIRS
            if a in roles and b in roles
        ]
        for system, known in _OTHERS.items() if measure == "macro_f1" else ():
            cells = [known.get(name) if name in official else None for name in scores]
            if any(cells):
                rows.append([system, *cells])
        tables.append(Table(measure, metric.title, ["Model", *scores], rows, _NOTES))
    return tables
