"""The run's report, in Markdown. It holds counts and scores, and no tweet."""

from pathlib import Path
from typing import Any

from longtail.reporting.tables import markdown_cell, markdown_table
from longtail.runtime.outputs import read_json

PICTURES = {
    "uniqueness": "Uniqueness of each class",
    "recall_by_uniqueness": "Recall by uniqueness",
    "confusion": "Confusion matrices",
    "precision_recall": "Precision against recall",
    "training": "Training curves",
}


def score_table(metrics: Path) -> str:
    scores = read_json(metrics / "scores.json")
    rows: list[list[object]] = []
    for test, control in scores["teacher"].items():
        for role, tests in scores.items():
            rows.append(
                [test, role, *(tests[test][k] for k in ("macro_f1", "micro_f1", "hate_f1"))]
            )
        majority = (control["majority_macro_f1"], control["majority_micro_f1"])
        rows.append([test, "always the majority", *majority, None])
    return markdown_table(["Test set", "Model", "Macro F1", "Micro F1", "Hate F1"], rows)


def _decay(metrics: Path) -> list[str]:
    decay = read_json(metrics / "hydrate.json").get("decay")
    if not decay:
        return []
    outcomes = [key.replace("_", " ").capitalize() for key in next(iter(decay.values()))]
    rows = [[name, *counts.values()] for name, counts in decay.items()]
    return [
        "What became of the tweets that are listed as IDs:",
        markdown_table(["Class", *outcomes], rows),
    ]


def _author_warnings(split: dict[str, Any]) -> list[str]:
    advice = (
        "Authors are kept apart, so its scores rest on few of them."
        if split["by_author"]
        else "A model may learn the authors instead; set `split.by_author` to find out."
    )
    return [
        f"**Warning:** {min(5, facts['authors'])} of {facts['authors']:,} known authors wrote "
        f"{facts['share_of_top_5']:.1%} of class {markdown_cell(name)}. {advice}"
        for name, facts in split["authors"].items()
        if facts["share_of_top_5"] >= 0.5
    ]


def _solid_agreement(metrics: Path) -> list[str]:
    agreement = read_json(metrics / "solid_agreement.json")
    if "skipped" in agreement:
        return [f"The pseudo-labels are not compared with SOLID's: {agreement['skipped']}."]
    header = [key.replace("_", " ").capitalize() for key in agreement]
    return [
        "The pseudo-labels against SOLID's averages:",
        markdown_table(header, [[*agreement.values()]]),
    ]


def report(metrics: Path) -> str:
    details, split = read_json(metrics / "details.json"), read_json(metrics / "split.json")
    per_class = [
        [test, role, name, *(scores[key] for key in ("tweets", "precision", "recall", "f1"))]
        for test, result in details["tests"].items()
        for role, classes in result["classes"].items()
        for name, scores in classes.items()
    ]
    facts = ("arch", "device", "precision", "gold_rows", "pseudo_rows", "validation_macro_f1")
    models = [
        [role, *(record[key] for key in facts)]
        for role, record in read_json(metrics / "training.json").items()
    ]
    sides = {"training": split["training"], "validation": split["validation"]}
    sides |= {f"test: {name}": counts for name, counts in split["test"].items()}
    dropped = [
        [stage, reason.replace("_", " "), count]
        for stage in ("hydrate", "split", "pool")
        for reason, count in read_json(metrics / f"{stage}.json")["dropped"].items()
        if count
    ]
    hateful = ", ".join(map(markdown_cell, details["hate_classes"]))
    sections = [
        f"# Results on {markdown_cell(details['data_set'])}",
        f"Hate F1 is the mean F1 of: {hateful}.",
        score_table(metrics),
        "## By class",
        markdown_table(
            ["Test set", "Model", "Class", "Tweets", "Precision", "Recall", "F1"], per_class
        ),
        "## Models",
        markdown_table(
            ["Model", "Architecture", "Device", "Precision", "Gold", "Pseudo", "Validation F1"],
            models,
        ),
        "## Data",
        markdown_table(
            ["Part", *split["training"]], [[s, *counts.values()] for s, counts in sides.items()]
        ),
        markdown_table(["Stage", "Dropped as", "Rows"], dropped)
        if dropped
        else "No row was dropped.",
        *_decay(metrics),
        *_author_warnings(split),
        *_solid_agreement(metrics),
        "## Pictures",
        *(f"![{title}](../plots/{name}.png)" for name, title in PICTURES.items()),
    ]
    return "\n\n".join(sections) + "\n"
