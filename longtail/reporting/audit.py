"""The report's section on the data: what was kept, what was dropped, and who wrote it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longtail.analysis.metrics import DIGITS
from longtail.reporting.document import Caution, Grid, Heading, Part, read_unrounded
from longtail.reporting.wording import as_label, in_words
from longtail.runtime.outputs import read_json


def data_audit(metrics: Path) -> Iterator[Part]:
    split = read_json(metrics / "split.json")
    splits = {"training": split["training"], "validation": split["validation"]}
    splits |= {f"test: {name}": counts for name, counts in split["test"].items()}
    yield Heading("Data")
    yield "Each split has this many tweets of each class."
    rows = [[name, *counts.values()] for name, counts in splits.items()]
    yield Grid(["Split", *split["training"]], rows)
    yield from _dropped(metrics)
    if decay := read_json(metrics / "hydrate.json").get("decay"):
        outcomes = map(as_label, next(iter(decay.values())))
        yield "Some tweets are listed only as IDs. This is what was found for them."
        yield Grid(["Class", *outcomes], [[name, *own.values()] for name, own in decay.items()])
    yield from _author_warnings(split)
    if "skipped" not in (agreement := read_unrounded(metrics, "solid_agreement")):
        yield "The teacher's pseudo-labels are compared here with the scores that SOLID gives."
        yield Grid([*map(as_label, agreement)], [[*agreement.values()]])


def _dropped(metrics: Path) -> Iterator[Part]:
    rows = [
        [stage, in_words(reason), count]
        for stage in ("hydrate", "split", "pool")
        for reason, count in read_json(metrics / f"{stage}.json")["dropped"].items()
        if count
    ]
    if rows:
        yield "These rows were dropped."
        yield Grid(["Stage", "Reason", "Rows"], rows)
    else:
        yield "No row was dropped."


def _author_warnings(split: dict[str, Any]) -> Iterator[Part]:
    advice = (
        "Each author is kept in one split, so the scores of this class rest on a few people."
        if split["by_author"]
        else "A model may learn to recognise them instead of the class. Set split.by_author to see."
    )
    for name, facts in split["authors"].items():
        if facts["share_of_top_5"] >= 0.5:
            # The share is stored rounded, so all of its digits are shown.
            percentage = round(100 * facts["share_of_top_5"], DIGITS - 2)
            yield Caution(
                f"{min(5, facts['authors'])} of {facts['authors']:,} known authors wrote "
                f"{percentage}% of class {name}. {advice}"
            )
