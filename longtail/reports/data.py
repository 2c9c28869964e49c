"""The report's section on the data: what was kept, what was dropped, and who wrote it."""

from collections.abc import Iterator, Mapping
from typing import Any

from longtail.core.metrics import DIGITS
from longtail.reports.document import Caution, Grid, Heading, Part
from longtail.reports.wording import as_label, in_words, role_name

_AGREEMENT = {
    "posts": "Posts",
    "votes": "Votes",
    "alpha": "Alpha",
    "macro_f1": "An annotator's macro F1",
}
Files = Mapping[str, Any]  # the contents of a run's metric files, by their stems


def shown(files: Files, role: str) -> str:
    return role_name(role, files["scores"])


def label_scores(files: Files, role: str) -> dict[str, Any]:
    """A model's scores on each label, by test set. It is empty if the classes are exclusive."""
    tests = files["details"]["tests"].items()
    return {name: test["labels"][role] for name, test in tests if "labels" in test}


def _sources(files: Files, stage: str) -> dict[str, Any]:
    """A stage's counts by source. A single set's file holds those of its only source."""
    return files[stage].get("sources", {files["details"]["data_set"]: files[stage]})


def data_audit(files: Files) -> Iterator[Part]:
    yield Heading("Data")
    yield from _rows(_sources(files, "split"))
    yield from _dropped(files)
    for source, counts in _sources(files, "hydrate").items():
        yield from _reading(source, counts)
    for source, counts in _sources(files, "split").items():
        block = f"data.sources.{source}" if "sources" in files["split"] else "split"
        yield from _author_warnings(source, counts, f"{block}.by_author")
    for suite in files["split"].get("unchecked_suites", []):
        yield Caution(
            f"The posts of the {in_words(suite)} test could not be had when the data was split, "
            "so the models may have trained on copies of them."
        )
    if "skipped" not in (agreement := files["solid_agreement"]):
        yield "The pseudo-labels are compared here with the scores that SOLID gives."
        yield Grid([*map(as_label, agreement)], [[*agreement.values()]])


def annotators(files: Files) -> Iterator[Part]:
    """How far the annotators of each test set agree, beside the teacher's score on it."""
    teacher = files["scores"]["teacher"]
    rows = [
        [test, *(agreement[key] for key in _AGREEMENT), teacher[test]["macro_f1"]]
        for counts in _sources(files, "split").values()
        for test, agreement in counts.get("annotators", {}).items()
    ]
    if rows:
        name = shown(files, "teacher")
        yield (
            "These test posts have several votes. An annotator is scored against the majority of "
            f"the others, and the {name} against the majority of all, on every test post. "
            "Krippendorff's alpha is 1 if the annotators always agree, and 0 if only by chance."
        )
        yield Grid(["Test set", *_AGREEMENT.values(), f"The {name}'s macro F1"], rows)


def _rows(sources: dict[str, Any]) -> Iterator[Part]:
    yield "Each source has this many posts of each of its own classes."
    rows = []
    for source, split in sources.items():
        for name in split["training"]:
            tests = (
                f"{counts[name]:,}" + ("" if list(split["test"]) == [source] else f" in {test}")
                for test, counts in split["test"].items()
            )
            sizes = split["training"][name], split["validation"][name]
            rows.append([source, name, *sizes, " and ".join(tests)])
    yield Grid(["Source", "Class", "Training", "Validation", "Test"], rows)
    gaps = (gap for split in sources.values() for gap in split.get("gaps", {}).items())
    if unjudged := [f"{count:,} for {name}" for name, count in gaps if count]:
        yield f"Some posts were not judged for a label: {', '.join(unjudged)}."
    if count := sum(split.get("training_only", 0) for split in sources.values()):
        yield f"{count:,} posts are marked as only for training, so none is validated or tested on."


def _dropped(files: Files) -> Iterator[Part]:
    rows = []
    for stage in ("hydrate", "split", "pool"):
        sources = files[stage].get("sources", {}).items()
        for reason, total in files[stage]["dropped"].items():
            shares = (f"{name} {n:,}" for name, c in sources if (n := c["dropped"].get(reason)))
            if total:
                rows.append([stage, in_words(reason), total, ", ".join(shares)])
    yield "These rows were dropped." if rows else "No row was dropped."
    if rows:
        yield Grid(["Stage", "Reason", "Rows", "By source"], rows).without_empty_columns()


def _reading(source: str, hydrate: dict[str, Any]) -> Iterator[Part]:
    if sizes := hydrate.get("own_split"):
        parts = " and ".join(f"{count:,} {split} posts" for split, count in sizes.items())
        yield f"The files of {source} state their own split, which has {parts}."
    if "cutoff" in hydrate:
        yield f"The labels of {source} are scores, which count from {hydrate['cutoff']} upwards."
    if decay := hydrate.get("decay"):
        yield f"Some tweets of {source} are listed only as IDs. This is what was found for them."
        outcomes = map(as_label, next(iter(decay.values())))
        yield Grid(["Class", *outcomes], [[name, *decay[name].values()] for name in decay])


def _author_warnings(source: str, split: dict[str, Any], setting: str) -> Iterator[Part]:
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
                f"{percentage}% of class {name} in {source}. {advice}"
            )
