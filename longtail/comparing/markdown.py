"""A comparison as Markdown."""

import json
from collections.abc import Iterator

from longtail.analysis.headlines import HEADLINES
from longtail.analysis.verdicts import verdict
from longtail.comparing.comparison import Comparison
from longtail.reporting.tables import as_stored, markdown_cell, markdown_table

SCORES = {key: metric.name for key, metric in HEADLINES.items()}
_MOST_LISTED = 6
_BY_REFERENCE = "The teacher is compared with the model in evaluate.reference instead."


def markdown(comparison: Comparison) -> str:
    before, after = map(markdown_cell, (comparison.opponent, comparison.after.name))
    parts = [
        f"## {after} against {before}: {comparison.verdict or 'no verdict'}",
        *_scope(comparison),
        *(f"**Note:** {markdown_cell(note)}" for note in _notes(comparison)),
        *_params(comparison),
        *_scores(comparison),
        *_tracked(comparison),
    ]
    return "\n\n".join(parts) + "\n"


def _scope(comparison: Comparison) -> Iterator[str]:
    if comparison.verdict is None:
        return
    opening = (
        f"The verdict is on {SCORES[comparison.judged_by]}, over all models and test sets "
        "together. It covers the sampling of test tweets"
    )
    if not comparison.covers_seeds:
        yield (
            f"{opening} and, for a network, the usual luck of training. To measure that luck, and "
            "so see smaller differences, list `seeds` in params.yaml."
        )
        return
    before, after = max(change.seeds for change in comparison.changes)
    has_student = any(change.role == "student" for change in comparison.changes)
    yield (
        f"{opening} and the teacher's training seeds ({before} before, {after} after)."
        + " The student is assumed to vary as much as the teacher." * has_student
    )


def _notes(comparison: Comparison) -> Iterator[str]:
    before, after = comparison.before, comparison.after
    for run in {run.name: run for run in (before, after)}.values():
        if run.stale:
            more = len(run.stale) - _MOST_LISTED
            listed = ", ".join(run.stale[:_MOST_LISTED]) + (f" and {more} more" * (more > 0))
            yield f"The metrics of {run.name} are older than its code: {listed}. Run dvc repro."
    others = [test for test in comparison.unpaired if test not in comparison.by_reference]
    for tests, remedy in (
        (comparison.by_reference, _BY_REFERENCE),
        (others, "To compare, name the older model's folder in evaluate.reference."),
    ):
        sets, their = ("sets", "their") if len(tests) > 1 else ("set", "its")
        if tests:
            yield (
                f"The two revisions do not share the test {sets} {', '.join(tests)}, so {their} "
                f"scores are not paired. {remedy}"
            )
    for role, new in after.hardware.items():
        if new and (old := before.hardware.get(role)) and old != new:
            yield (
                f"The hardware differs: the {role} was trained on {old} before, and on {new} "
                "after. That can move scores as much as another seed."
            )
    for role in sorted(before.hardware.keys() ^ after.hardware.keys()):
        yield f"Only one of the two revisions has a {role}."


def _params(comparison: Comparison) -> Iterator[str]:
    old, new = comparison.before.params, comparison.after.params
    rows = [
        [key, *(json.dumps(run[key], default=str) if key in run else "" for run in (old, new))]
        for key in new | old
        if (key in old, old.get(key)) != (key in new, new.get(key))
    ]
    yield "### Settings"
    yield markdown_table(["Setting", "Before", "After"], rows) if rows else "No setting changed."


def _scores(comparison: Comparison) -> Iterator[str]:
    rows = [
        [c.test, c.role, SCORES[c.score], c.before, c.after, c.difference, verdict(c.difference)]
        for c in comparison.changes
    ]
    if rows:
        header = ["Test set", "Model", "Score", "Before", "After", "Difference", "On its own"]
        yield "### Scores"
        yield markdown_table(header, rows)
        yield (
            "Each difference has a paired 95% interval. The last column judges each row on its "
            "own, so one row in twenty stands out by chance. The overall verdict allows for that."
        )


def _tracked(comparison: Comparison) -> Iterator[str]:
    old, new = comparison.before.tracked, comparison.after.tracked
    rows = [
        [key, as_stored(old[key]), as_stored(new[key])]
        for key in new
        if old.get(key, new[key]) != new[key]
    ]
    if rows and not comparison.unpaired:
        yield "### Long tail, calibration and behaviour"
        yield (
            "These figures changed, but get no verdict. Each revision's metrics/report.md has "
            "their intervals."
        )
        yield markdown_table(["Figure", "Before", "After"], rows)
