"""What `longtail compare` and `table` print."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean, stdev
from typing import NamedTuple

from longtail.core.errors import LongtailError, not_allowed
from longtail.evaluation.behaviour.losses import Loss
from longtail.evaluation.comparison import Comparison, Run
from longtail.evaluation.metrics import HEADLINES, SHIPPED
from longtail.evaluation.verdicts import LABEL_F1, verdict
from longtail.reports.document import (
    Bullets,
    Folded,
    Grid,
    Heading,
    Part,
    Spread,
    Table,
    as_markdown,
    as_stored,
)
from longtail.reports.labels import TOO_FEW
from longtail.reports.wording import in_words, role_name

_SUMMARY_LINES, _MOST_LISTED, _MOST_LOSSES = 25, 6, 3
_SCORE_HEADER = ["Test set", "Model", "Score", "Before", "After", "Difference", "On its own"]
_FOLDED = 9  # the rank of a row that the summary never shows
_LOSSES = {
    "hatecheck": "balanced accuracy on HateCheck",
    "dialect": "gap between dialects on {}",
    "evasion": "share of recall left after {}",
    "dressing": "share of recall left when posts are dressed with {}",
    "dressing_false_alarms": "share of harmless posts flagged only when dressed with {}",
    "everyday": "share of everyday tweets flagged",
    "transfer": "macro F1 on {}",
}


class _Row(NamedTuple):
    cells: list[object]
    rank: int  # the summary shows the lowest that it has room for


def comparison_markdown(comparison: Comparison, *, details: bool = True) -> str:
    """A summary of at most `_SUMMARY_LINES` lines, and then any `details`, folded away."""
    finding: str = comparison.verdict or "no verdict"
    if comparison.losses:
        finding += f", {'and' if finding == 'worse' else 'but'} worse in a behavioural test"
    opening: list[Part] = [
        Heading(f"{comparison.after.name} against {comparison.opponent}: {finding}"),
        _changed_settings(comparison),
    ]
    losses = [f"Real loss: {_loss(comparison, loss)}" for loss in comparison.losses]
    if remarks := [*_at_most(losses, _MOST_LOSSES), *_notes(comparison)]:
        opening.append(Bullets(remarks))
    closing = list(_scope(comparison))
    # The table also takes a blank line and two for its header.
    room = _SUMMARY_LINES - len(as_markdown([*opening, *closing]).splitlines()) - 3
    parts = [*opening, *_headline_changes(comparison, room), *closing]
    if details:
        sections = {
            "Every changed setting": _params(comparison),
            "Every score": _scores(comparison),
            "Long tail, calibration and behaviour": _tracked(comparison),
        }
        parts += [Folded(title, part) for title, each in sections.items() if (part := list(each))]
    return as_markdown(parts)


def _at_most(items: Sequence[str], count: int) -> list[str]:
    return [*items[:count], f"and {len(items) - count} more"] if items[count:] else list(items)


def _name(comparison: Comparison, role: str) -> str:
    runs = (comparison.before, comparison.after)
    return role_name(role, {each for run in runs for t in run.tests.values() for each in t.models})


def _loss(comparison: Comparison, loss: Loss) -> str:
    figure = _LOSSES[loss.check].format(in_words(loss.subject))
    moved = f"{'fell' if loss.after < loss.before else 'rose'} from {loss.before:.2f}"
    return f"the {_name(comparison, loss.role)}'s {figure} {moved} to {loss.after:.2f}."


def _scope(comparison: Comparison) -> Iterator[str]:
    if comparison.verdict is None:
        return
    judged = HEADLINES[comparison.judged_by].name
    if any(change.score not in HEADLINES for change in comparison.changes):
        judged += " and the F1 of each label that has enough posts"
    opening = (
        f"The verdict is on {judged}, over all models and test sets together. Brackets hold "
        "paired 95% intervals, which cover the sampling of test tweets"
    )
    if not comparison.covers_seeds:
        yield (
            f"{opening} and, for a network, the usual luck of training. To measure that luck, and "
            "so see smaller differences, list seeds in params.yaml."
        )
        return
    before, after = max(change.seeds for change in comparison.changes)
    has_student = any(change.role == "student" for change in comparison.changes)
    student = " The student is assumed to vary as much as the teacher." if has_student else ""
    seeds = f"the {_name(comparison, 'teacher')}'s training seeds ({before} before, {after} after)"
    yield f"{opening} and {seeds}.{student}"


def _notes(comparison: Comparison) -> Iterator[str]:
    before, after = comparison.before, comparison.after
    for run in {run.name: run for run in (before, after)}.values():
        if run.stale:
            stale = ", ".join(_at_most(run.stale, _MOST_LISTED))
            yield f"The metrics of {run.name} are older than its code: {stale}. Run dvc repro."
    others = [test for test in comparison.unpaired if test not in comparison.by_reference]
    instead = f"The {_name(comparison, 'teacher')} is compared with evaluate.reference instead."
    for tests, remedy in (
        (comparison.by_reference, instead),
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
                f"The hardware differs: the {_name(comparison, role)} was trained on {old} before, "
                f"and on {new} after. That can move scores as much as another seed."
            )
    for role in sorted(before.hardware.keys() ^ after.hardware.keys()):
        yield f"Only one of the two revisions has a {role}."


def _settings(comparison: Comparison) -> list[list[str]]:
    """Each changed setting, with its values before and after."""
    old, new = comparison.before.params, comparison.after.params
    return [
        [key, *(json.dumps(run[key], default=str) if key in run else "" for run in (old, new))]
        for key in new | old
        if (key in old, old.get(key)) != (key in new, new.get(key))
    ]


def _changed_settings(comparison: Comparison) -> str:
    changes = [
        f"{key} from {old or 'nothing'} to {new or 'nothing'}"
        for key, old, new in sorted(_settings(comparison), key=lambda row: not all(row))
    ]
    changed = "; ".join(_at_most(changes, _MOST_LISTED))
    return f"Changed: {changed}." if changes else "No setting changed."


def _params(comparison: Comparison) -> Iterator[Part]:
    if rows := _settings(comparison):
        yield Grid(["Setting", "Before", "After"], rows)


def _score_rows(comparison: Comparison) -> list[_Row]:
    """For each model on each test set: its judged scores, and then what explains them."""
    rows = []
    for (test, role), changes in groupby(comparison.changes, lambda change: change[:2]):
        names = test, _name(comparison, role)
        for change in changes:
            finding = TOO_FEW if change.too_few else verdict(change.difference)
            metric = HEADLINES.get(change.score)
            score = metric.name if metric else f"F1 of {change.score.removeprefix(LABEL_F1)}"
            if comparison.judges(change) and finding != "within noise":
                rank = 0
            elif role not in SHIPPED:
                rank = _FOLDED
            elif change.score == comparison.judged_by:
                rank = 1
            else:
                rank = 2 if not metric else 3 if metric.key_result else _FOLDED
            cells = [*names, score, change.before, change.after, change.difference, finding]
            rows.append(_Row(cells, rank))
        for name, (before, after) in comparison.unjudged(test, role).items():
            cells = [*names, in_words(name), before, after, after - before, None]
            rows.append(_Row(cells, 4 if role in SHIPPED and before != after else _FOLDED))
    return rows


def _headline_changes(comparison: Comparison, room: int) -> Iterator[Part]:
    rows = _score_rows(comparison)
    ranked = sorted((row.rank, n) for n, row in enumerate(rows) if row.rank < _FOLDED)
    if shown := sorted(n for _, n in ranked[:room]):
        yield Grid(_SCORE_HEADER, [rows[n].cells for n in shown])


def _scores(comparison: Comparison) -> Iterator[Part]:
    if rows := _score_rows(comparison):
        yield Grid(_SCORE_HEADER, [row.cells for row in rows])
        yield (
            "The last column judges each row on its own, so one row in twenty stands out by "
            "chance. The overall verdict allows for that. Rows without it are the first seed's."
        )


def _tracked(comparison: Comparison) -> Iterator[Part]:
    old, new = comparison.before.tracked, comparison.after.tracked

    def words(key: str) -> str:
        parts = re.split(r"\.(?!\d+$)", key)  # a bin of uniqueness has a name such as 0.1
        return ", ".join(in_words(_name(comparison, part)) for part in parts)

    rows = [
        [words(key), as_stored(old[key]), as_stored(new[key])]
        for key in new
        if old.get(key, new[key]) != new[key]
    ]
    if rows and not comparison.unpaired:
        yield "These figures changed. Each revision's metrics/report.md has their intervals."
        yield Grid(["Figure", "Before", "After"], rows)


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
    models = run.tests[test].models
    if role not in models:
        raise LongtailError(f"{run.name!r} has no {role}; choose one of {', '.join(models)}")
    if len(models[role]) == 1:
        estimates = models[role][0].estimates()
        return [estimates[score] for score in scores]
    values = ([seed.headlines()[score] for seed in models[role]] for score in scores)
    return [Spread(fmean(by_seed), stdev(by_seed)) for by_seed in values]
