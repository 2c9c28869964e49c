"""The report's account of the data: what was kept, what was lost, and who wrote it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longtail.reporting.document import Caution, Grid, Heading, Part, in_words
from longtail.runtime.outputs import read_json


def data_audit(metrics: Path) -> Iterator[Part]:
    split = read_json(metrics / "split.json")
    sides = {"training": split["training"], "validation": split["validation"]}
    sides |= {f"test: {name}": counts for name, counts in split["test"].items()}
    dropped = [
        [stage, in_words(reason), count]
        for stage in ("hydrate", "split", "pool")
        for reason, count in read_json(metrics / f"{stage}.json")["dropped"].items()
        if count
    ]
    yield Heading("Data")
    yield Grid(["Part", *split["training"]], [[s, *counts.values()] for s, counts in sides.items()])
    yield Grid(["Stage", "Dropped as", "Rows"], dropped) if dropped else "No row was dropped."
    if decay := read_json(metrics / "hydrate.json").get("decay"):
        outcomes = [in_words(key).capitalize() for key in next(iter(decay.values()))]
        yield "What became of the tweets that are listed as IDs:"
        yield Grid(["Class", *outcomes], [[name, *own.values()] for name, own in decay.items()])
    yield from _author_warnings(split)
    agreement = read_json(metrics / "solid_agreement.json")
    if "skipped" in agreement:
        yield f"The pseudo-labels are not compared with SOLID's: {agreement['skipped']}."
    else:
        yield "The pseudo-labels against SOLID's averages:"
        yield Grid([in_words(key).capitalize() for key in agreement], [[*agreement.values()]])


def _author_warnings(split: dict[str, Any]) -> Iterator[Part]:
    advice = (
        "Authors are kept apart, so its scores rest on few of them."
        if split["by_author"]
        else "A model may learn the authors instead; set split.by_author to find out."
    )
    for name, facts in split["authors"].items():
        if facts["share_of_top_5"] >= 0.5:
            yield Caution(
                f"{min(5, facts['authors'])} of {facts['authors']:,} known authors wrote "
                f"{facts['share_of_top_5']:.1%} of class {name}. {advice}"
            )
