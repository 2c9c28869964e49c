"""What `longtail evaluate` prints."""

from collections.abc import Mapping
from typing import Any

from longtail.analysis.headlines import HEADLINES
from longtail.reporting.document import Caution, Grid, Part, as_markdown
from longtail.reporting.wording import in_words

_TITLES = {key: metric.title for key, metric in HEADLINES.items()} | {
    "precision": "Precision of flags",
    "recall": "Recall of flags",
    "false_positive_rate": "Share of other posts flagged wrongly",
    "flag_rate": "Share of all posts flagged",
    "auc": "AUC",
    "average_precision": "Average precision",
    "majority_macro_f1": "Macro F1 of always answering the commonest class",
}


def markdown(result: Mapping[str, Any]) -> str:
    ranges = {key: "{:.3f} to {:.3f}".format(*own) for key, own in result["intervals"].items()}
    scores = [[title, result[key], ranges.get(key)] for key, title in _TITLES.items()]
    classes = [[name, *own.values()] for name, own in result["classes"].items()]
    parts: list[Part] = [
        result["verdict"],
        *map(Caution, result["warnings"]),
        f"It was scored on {result['rows']:,} posts. A flag is the class "
        f"{' or '.join(result['hate_classes'])}.{_left_out(result)}",
        Grid(["Score", "Value", "95% interval"], scores),
        Grid(["Class", "Posts", "Precision", "Recall", "F1"], classes),
        *_thresholds(result, "hateful", "in use"),
    ]
    return as_markdown(parts)


def attribute_markdown(result: Mapping[str, Any]) -> str:
    classes = " or ".join(result["classes"])
    opening = (
        f"{result['attribute']} is the model's probability of {classes}. On {result['rows']:,} "
        f"posts, its AUC is {result['auc']:.3f}.{_left_out(result)}"
    )
    warnings = map(Caution, result["warnings"])
    return as_markdown([opening, *warnings, *_thresholds(result, classes, "chosen")])


def _left_out(result: Mapping[str, Any]) -> str:
    dropped = ", ".join(f"{in_words(why)} {count:,}" for why, count in result["dropped"].items())
    return f" Rows left out: {dropped}." * bool(dropped)


def _thresholds(result: Mapping[str, Any], flagged: str, note: str) -> list[Part]:
    rows = [
        [
            f"{row['threshold']:.4g}" + f" ({note})" * (row["threshold"] == result["threshold"]),
            *(row["precision"], row["recall"], f"{row['flagged_per_thousand']:.1f}"),
        ]
        for row in result["thresholds"]
    ]
    return [
        f"Where {100 * result['prevalence']:.3g}% of posts are {flagged}, the thresholds do this.",
        Grid(["Threshold", "Precision", "Recall", "Flagged per thousand"], rows),
    ]
