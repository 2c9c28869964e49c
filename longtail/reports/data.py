"""The report's section on the data: what was kept, what was dropped, and who wrote it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longtail.core.files import read_json
from longtail.core.metrics import DIGITS
from longtail.reports.document import Caution, Grid, Heading, Part, read_unrounded
from longtail.reports.wording import as_label, in_words

_AGREEMENT = {
    "posts": "Posts",
    "votes": "Votes",
    "alpha": "Alpha",
    "macro_f1": "An annotator's macro F1",
}


def data_audit(metrics: Path) -> Iterator[Part]:
    split = read_json(metrics / "split.json")
    hydrate = read_json(metrics / "hydrate.json")
    yield Heading("Data")
    yield from _rows_by_source(split["sources"]) if "sources" in split else _rows(split)
    for source, own in hydrate.get("sources", {"": hydrate}).items():
        yield from _own_files(own, f" of {source}" if source else "")
    yield from _dropped(metrics)
    for source, own in hydrate.get("sources", {"": hydrate}).items():
        if decay := own.get("decay"):
            tweets = f"tweets of {source}" if source else "tweets"
            yield f"Some {tweets} are listed only as IDs. This is what was found for them."
            outcomes = map(as_label, next(iter(decay.values())))
            yield Grid(["Class", *outcomes], [[name, *decay[name].values()] for name in decay])
    for source, own in split.get("sources", {"": split}).items():
        yield from _author_warnings(own, source)
    for suite in split.get("unchecked_suites", []):
        yield Caution(
            f"The posts of the {in_words(suite)} test could not be had when the data was split, "
            "so the models may have trained on copies of them."
        )
    if "skipped" not in (agreement := read_unrounded(metrics, "solid_agreement")):
        yield "The teacher's pseudo-labels are compared here with the scores that SOLID gives."
        yield Grid([*map(as_label, agreement)], [[*agreement.values()]])


def annotators(metrics: Path) -> Iterator[Part]:
    """How far the annotators of each test set agree, beside the teacher's score on it."""
    split, scores = read_json(metrics / "split.json"), read_unrounded(metrics, "scores")["teacher"]
    rows = [
        [test, *(found[key] for key in _AGREEMENT), scores[test]["macro_f1"]]
        for own in split.get("sources", {"": split}).values()
        for test, found in own.get("annotators", {}).items()
    ]
    if rows:
        yield (
            "These test posts have several votes. An annotator is scored against the majority of "
            "the others, and the teacher against the majority of all, on every test post. "
            "Krippendorff's alpha is 1 if the annotators always agree, and 0 if only by chance."
        )
        yield Grid(["Test set", *_AGREEMENT.values(), "The teacher's macro F1"], rows)


def _own_files(hydrate: dict[str, Any], source: str) -> Iterator[Part]:
    if sizes := hydrate.get("own_split"):
        parts = " and ".join(f"{count:,} {split} posts" for split, count in sizes.items())
        yield f"The files{source} state their own split, which has {parts}."
    if "cutoff" in hydrate:
        yield f"The labels{source} are scores, which count from {hydrate['cutoff']} upwards."


def _rows(split: dict[str, Any]) -> Iterator[Part]:
    splits = {"training": split["training"], "validation": split["validation"]}
    splits |= {f"test: {name}": counts for name, counts in split["test"].items()}
    yield "Each split has this many tweets of each class."
    rows = [[name, *counts.values()] for name, counts in splits.items()]
    yield Grid(["Split", *split["training"]], rows)
    if count := split.get("training_only"):
        yield f"{count:,} posts are marked as only for training, so none is validated or tested on."


def _rows_by_source(sources: dict[str, Any]) -> Iterator[Part]:
    yield "Each source has this many posts of each of its own classes."
    rows = []
    for source, own in sources.items():
        for name in own["training"]:
            tests = (
                f"{counts[name]:,}" + f" in {test}" * (list(own["test"]) != [source])
                for test, counts in own["test"].items()
            )
            sizes = own["training"][name], own["validation"][name]
            rows.append([source, name, *sizes, " and ".join(tests)])
    yield Grid(["Source", "Class", "Training", "Validation", "Test"], rows)


def _dropped(metrics: Path) -> Iterator[Part]:
    stages = {name: read_json(metrics / f"{name}.json") for name in ("hydrate", "split", "pool")}
    header, rows = ["Stage", "Reason", "Rows"], []
    by_source = "sources" in stages["split"]
    for stage, counts in stages.items():
        for reason, count in counts["dropped"].items():
            own = {s: c["dropped"].get(reason) for s, c in counts.get("sources", {}).items()}
            shares = ", ".join(f"{source} {own[source]:,}" for source in own if own[source])
            if count:
                rows.append([stage, in_words(reason), count, *[shares] * by_source])
    if rows:
        yield "These rows were dropped."
        yield Grid([*header, *["By source"] * by_source], rows)
    else:
        yield "No row was dropped."


def _author_warnings(split: dict[str, Any], source: str) -> Iterator[Part]:
    setting = f"data.sources.{source}.by_author" if source else "split.by_author"
    advice = (
        "Each author is kept in one split, so the scores of this class rest on a few people."
        if split["by_author"]
        else f"A model may learn to recognise them instead of the class. Set {setting} to see."
    )
    for name, facts in split["authors"].items():
        if facts["share_of_top_5"] >= 0.5:
            # The share is stored rounded, so all of its digits are shown.
            percentage = round(100 * facts["share_of_top_5"], DIGITS - 2)
            yield Caution(
                f"{min(5, facts['authors'])} of {facts['authors']:,} known authors wrote "
                f"{percentage}% of class {name}{f' in {source}' if source else ''}. {advice}"
            )
