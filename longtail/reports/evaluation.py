"""What `longtail evaluate` prints."""

from collections.abc import Mapping
from typing import Any

from longtail.evaluation.metrics import HEADLINES
from longtail.evaluation.model_scores import one_threshold
from longtail.reports.document import Caution, Grid, Heading, Part, as_markdown, ranged
from longtail.reports.labels import TOO_FEW, label_table
from longtail.reports.wording import in_words, listed

_MOST_CHANGES, _LONGEST_SHOWN = 20, 140  # posts, and characters of each
_AGAINST = {"f1": "F1 of flags", "precision": "Precision", "recall": "Recall", "auc": "AUC"}
_EVALUATED = {key: metric.title for key, metric in HEADLINES.items()} | {
    "precision": "Precision of flags",
    "recall": "Recall of flags",
    "false_positive_rate": "Share of other posts flagged wrongly",
    "flag_rate": "Share of all posts flagged",
    "auc": "AUC",
    "average_precision": "Average precision",
    "majority_macro_f1": "Macro F1 of always answering the commonest class",
}


def evaluation_markdown(result: Mapping[str, Any]) -> str:
    ranges = {key: "{:.3f} to {:.3f}".format(*ends) for key, ends in result["intervals"].items()}
    scores = [[title, result[key], ranges.get(key)] for key, title in _EVALUATED.items()]
    threshold, flag = result["threshold"], f"the class {' or '.join(result['hate_classes'])}"
    if "labels" in result:
        flag = _any_of(result["hate_classes"])
        details = list(label_table({(): result["labels"]}, (), threshold))
        scores.pop()  # no one class is the commonest
    else:
        classes = [[name, *row.values()] for name, row in result["classes"].items()]
        details = [Grid(["Class", "Posts", "Precision", "Recall", "F1"], classes)]
        if isinstance(threshold, dict):
            labels = (f"{name} above {value:.4g}" for name, value in threshold.items())
            flag += f", which the model gives for {_any_of(list(labels))}"
    parts: list[Part] = [
        result["verdict"],
        *map(Caution, result["warnings"]),
        f"It was scored on {result['rows']:,} posts. A flag is {flag}.{_left_out(result)}",
        Grid(["Score", "Value", "95% interval"], scores),
        *details,
        *_thresholds(result, "hateful", "in use"),
    ]
    return as_markdown(parts)


def _any_of(labels: list[str]) -> str:
    return f"any of the labels {listed(labels)}" if labels[1:] else f"the label {labels[0]}"


def _posts(label: Mapping[str, Any]) -> str:
    return f"{label['posts']:,} of {label['judged']:,}"


def attribute_markdown(result: Mapping[str, Any]) -> str:
    classes = " or ".join(result["classes"])
    opening = (
        f"{result['attribute']} is the model's probability of {classes}. On {result['rows']:,} "
        f"posts, its AUC is {result['auc']:.3f}.{_left_out(result)}"
    )
    warnings = map(Caution, result["warnings"])
    return as_markdown([opening, *warnings, *_thresholds(result, classes, "chosen")])


def against_markdown(result: Mapping[str, Any]) -> str:
    flags, changed = result["flags"], result["changed"]
    scores = [
        [_AGAINST[key], row["old"], row["new"], ranged(row["difference"]), row["verdict"]]
        for key, row in result["differences"].items()
    ]
    labels, basis = result.get("labels", {}), "their flags"
    if labels:
        basis += " and of each label with enough posts, where a real loss outweighs any gains"
    parts: list[Part] = [
        Heading(f"The new model against the old: {result['verdict']}"),
        *map(Caution, result["warnings"]),
        f"The verdict is on the F1 of {basis}. Of {result['rows']:,} posts, the old flags "
        f"{flags['old']:,} and the new {flags['new']:,}.{_left_out(result)}",
        Grid(["Score", "Old", "New", "Difference, with a paired 95% interval", "Verdict"], scores),
    ]
    if labels:
        header = ["Label", "Posts", "Old F1", "New F1", "Difference", "Difference in AUC"]
        rows = [[name, _posts(label), *_changes(label)] for name, label in labels.items()]
        parts.append(Grid([*header, "F1 on its own"], rows))
    if level := result.get("as_many_flags"):
        parts.append(
            f"The old system is taken to flag scores above {result['old_threshold']:g}. To flag as "
            f"many posts, give the new model a threshold of {level['threshold']:.4g}. It then "
            f"flags {level['flagged']:,}, with a recall of {level['recall']:.3f}."
        )
    parts.append(f"The label changes for {len(changed):,} posts.")
    if changed:
        rows = [
            [post["text"][:_LONGEST_SHOWN], post["truth"]]
            + [f"{post[side]} ({post[f'{side}_score']:.2f})" for side in ("old", "new")]
            for post in changed[:_MOST_CHANGES]
        ]
        parts.append("These are the ones whose scores differ most, and --json lists them all.")
        parts.append(Grid(["Post", "Truth", "Old", "New"], rows))
    return as_markdown(parts)


def _changes(label: Mapping[str, Any]) -> list[Any]:
    if "differences" not in label:
        return [None, None, None, None, TOO_FEW]
    f1, auc = label["differences"]["f1"], label["differences"]["auc"]
    finding = TOO_FEW if label["too_few"] else f1["verdict"]
    return [f1["old"], f1["new"], ranged(f1["difference"]), ranged(auc["difference"]), finding]


def _left_out(result: Mapping[str, Any]) -> str:
    dropped = ", ".join(f"{in_words(why)} {count:,}" for why, count in result["dropped"].items())
    return f" Rows left out: {dropped}." if dropped else ""


def _thresholds(result: Mapping[str, Any], flagged: str, note: str) -> list[Part]:
    used = one_threshold(result["threshold"])
    rows = [
        [
            (f"{row['threshold']:.4g}" if row["threshold"] else "Each label's own")
            + (f" ({note})" if row["threshold"] == used else ""),
            *(row["precision"], row["recall"], f"{row['flagged_per_thousand']:.1f}"),
        ]
        for row in result["thresholds"]
    ]
    return [
        f"Where {100 * result['prevalence']:.3g}% of posts are {flagged}, the thresholds do this.",
        Grid(["Threshold", "Precision", "Recall", "Flagged per thousand"], rows),
    ]
