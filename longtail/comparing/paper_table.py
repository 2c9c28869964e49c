"""Any number of revisions as one short table."""

from collections.abc import Sequence

import numpy as np

from longtail.analysis.bootstrap import bootstrap
from longtail.analysis.headlines import HEADLINES
from longtail.comparing.runs import Run
from longtail.reporting.tables import Spread, Table
from longtail.runtime.errors import LongtailError, not_allowed


def paper_table(
    runs: Sequence[Run], role: str, scores: Sequence[str], tests: Sequence[str]
) -> Table:
    """A row for each run, and a column for each score on each test set. No `tests` means all."""
    every = list(dict.fromkeys(test for run in runs for test in run.tests))
    for option, chosen, allowed in (("--score", scores, HEADLINES), ("--test", tests, every)):
        if unknown := [name for name in chosen if name not in allowed]:
            raise not_allowed(option, unknown[0], allowed)
    tests = tests or every
    cells = [[cell for test in tests for cell in _cells(run, test, role, scores)] for run in runs]
    notes = []
    if any(isinstance(cell, Spread) for row in cells for cell in row):
        notes.append("A score with ± is the mean and standard deviation over training seeds.")
    if any(cell and not isinstance(cell, Spread) for row in cells for cell in row):
        notes.append("Brackets hold 95% intervals for the sampling of test posts, from one seed.")
    for test in tests:
        if len({run.tests[test].fingerprint for run in runs if test in run.tests}) > 1:
            notes.append(
                f"The posts or labels of {test} differ between rows, so do not compare those."
            )
    notes += [f"The metrics of {run.name} are older than its code." for run in runs if run.stale]
    header = [f"{test}: {HEADLINES[score].name}" for test in tests for score in scores]
    rows = [[run.name, *row] for run, row in zip(runs, cells, strict=True)]
    return Table("scores", f"Scores of the {role}", ["Run", *header], rows, notes)


def _cells(run: Run, test: str, role: str, scores: Sequence[str]) -> list[object]:
    if test not in run.tests:
        return [None] * len(scores)
    answers, (classes, hate) = run.tests[test], run.classes_of(test)
    if role not in answers.labels:
        raise LongtailError(
            f"{run.name!r} has no {role}; choose one of {', '.join(answers.labels)}"
        )
    seeds = {str(number): labels for number, labels in enumerate(answers.labels[role])}
    found = list(bootstrap(answers.true, seeds, len(classes), hate).values())
    if len(found) == 1:
        return [found[0][score] for score in scores]
    values = ([own[score].value for own in found] for score in scores)
    return [Spread(float(np.mean(own)), float(np.std(own, ddof=1))) for own in values]
