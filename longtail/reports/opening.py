"""The report's opening: whose results they are, and what the model does to a thousand posts."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from longtail.core.paths import git, project_path
from longtail.evaluation.comparison import size_of, stored_predictions
from longtail.evaluation.fitness import OWN_POSTS
from longtail.evaluation.metrics import SHIPPED
from longtail.evaluation.predictions import Column
from longtail.reports.data import Files, label_scores, shown
from longtail.reports.document import Figures, Grid, Heading, Part, Picture, ranged
from longtail.reports.labels import TOO_FEW
from longtail.reports.wording import listed, per_thousand


class Origin(NamedTuple):
    project: str
    commit: str  # empty outside Git
    edited: bool  # whether a tracked file other than the run's results differs from the commit

    @classmethod
    def here(cls) -> Self:
        project, folder = project_path(".").resolve().name, Path()
        if not shutil.which("git"):
            return cls(project, "", False)
        commit = git(folder, "rev-parse", "--short", "--verify", "--quiet", "HEAD", check=False)
        results = (f":!{name}" for name in ("dvc.lock", "metrics", "plots"))
        edits = git(folder, "diff", "--name-only", "HEAD", "--", ".", *results, check=False)
        return cls(project, commit.decode().strip(), bool(edits))


def opening(files: Files, origin: Origin | None) -> Iterator[Part]:
    details = files["details"]
    data = "several data sets" if "sources" in files["split"] else details["data_set"]
    data = "your own posts" if data == OWN_POSTS else data
    yield Heading(f"{origin.project}: results on {data}" if origin else f"Results on {data}", 1)
    if origin and origin.commit:
        edits = ", with changes that were not yet committed" if origin.edited else ""
        yield f"This run is of commit {origin.commit}{edits}."
    if not (columns := _columns(files)):
        return
    role, column = list(columns.items())[-1]  # the student, if there is one
    tests, rates = _tests(files), column.rates()
    source = f"{len(tests)} test sets" if tests[1:] else tests[0]
    hateful = f"labelled {listed(details['hate_classes'], 'or')}"
    yield (
        f"The {shown(files, role)} ({files['training'][role]['arch']}) was tested on "
        f"{len(column.truth):,} posts{'' if source == OWN_POSTS else f' of {source}'}. "
        f"It should flag the {column.truth.sum():,} that are "
        f"{'hateful or offensive by the labels of their own set' if tests[1:] else hateful}."
    )
    if gaps := sum(size_of(details["tests"][test]) for test in tests) - len(column.truth):
        yield (
            f"Another {gaps:,} posts are left out here, since they have no hateful label but were "
            "not judged for every one. That raises the second and third figure."
        )
    yield Figures(list(_figures(rates)))
    yield " ".join(["Brackets hold 95% intervals.", *_on_other_posts(files, role, column)])
    yield Picture("summary", "Posts found, flagged wrongly and missed, in every thousand")
    if labels := label_scores(files, role):
        yield _each_label(labels[tests[0]])


def _on_other_posts(files: Files, role: str, column: Column) -> Iterator[str]:
    """A test set has far more hate than real traffic has."""
    if rare := _at_prevalence(files, column):
        found, wrong, _ = rare
        yield (
            f"If {_prevalence(files)} of your posts are hateful, and the others are like those of "
            f"the test, expect {per_thousand(found + wrong)} flags in a thousand posts, of which "
            f"{per_thousand(found)} are right."
        )
    if everyday := files["behaviour_details"]["models"].get(role, {}).get("everyday"):
        flagged = per_thousand(1000 * everyday["value"])
        yield f"Of everyday tweets, it flags {flagged} in a thousand."


def _each_label(labels: Mapping[str, Any]) -> Grid:
    rows = []
    for name, row in labels.items():
        shares = (ranged(row.get(key), ".0%", counts=False) for key in ("recall", "precision"))
        flagged = per_thousand(1000 * row["flag_rate"]["value"]) if row["judged"] else None
        rows.append([name, row["posts"], *shares, flagged, TOO_FEW if row["too_few"] else ""])
    header = ["Label", "Posts", "Found", "Flags that are right", "Flagged in a thousand", "Note"]
    return Grid(header, rows).without_empty_columns()


def _figures(rates: Mapping[str, Mapping[str, float]]) -> Iterator[tuple[str, str]]:
    for name, rest in (("recall", "of those are found"), ("precision", "of the flags are right")):
        if rate := rates.get(name):
            yield f"{rate['value']:.0%}", f"{rest} ({rate['low']:.0%} to {rate['high']:.0%})."
    value, low, high = (
        per_thousand(1000 * rates["flag_rate"][k]) for k in ("value", "low", "high")
    )
    yield value, f"posts in a thousand are flagged ({low} to {high})."


def summary_bars(files: Files) -> dict[str, tuple[float, ...]]:
    """Of a thousand posts, those that each model finds, flags wrongly and misses."""
    columns, tested, rare = _columns(files), {}, {}
    for role, column in columns.items():
        who = f"{role}, " if len(columns) > 1 else ""
        tested[f"{who}as tested"] = tuple(1000 * n / len(column.truth) for n in column.counts()[:3])
        if counts := _at_prevalence(files, column):
            rare[f"{who}if {_prevalence(files)} are hateful"] = counts
    return tested | rare


def _tests(files: Files) -> list[str]:
    """Those that the opening is about: the first, or all of a combined run's."""
    return list(files["details"]["tests"])[: None if "sources" in files["split"] else 1]


def _columns(files: Files) -> dict[str, Column]:
    """Each shipped model's flags on those test sets together."""
    columns = {}
    for role in SHIPPED:
        stored = stored_predictions(files["details"], role)
        if parts := [stored[test].main for test in _tests(files) if stored.get(test)]:
            columns[role] = Column(*map(np.concatenate, zip(*parts, strict=True)))
    return columns


def _at_prevalence(files: Files, column: Column) -> tuple[float, float, float] | None:
    """As in `summary_bars`. Several sets mean different things by hateful, so they have none."""
    rates, prevalence = column.rates(), files["intervals"]["prevalence"]
    if _tests(files)[1:] or not {"recall", "false_positive_rate"} <= rates.keys():
        return None
    hateful, recall = 1000 * prevalence, rates["recall"]["value"]
    wrong = (1000 - hateful) * rates["false_positive_rate"]["value"]
    return hateful * recall, wrong, hateful * (1 - recall)


def _prevalence(files: Files) -> str:
    return f"{100 * files['intervals']['prevalence']:g}%"
