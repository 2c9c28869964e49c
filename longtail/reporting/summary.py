"""What the run's report says, in order. These parts hold counts and scores, and no tweet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longtail.reporting.audit import data_audit
from longtail.reporting.behaviour import behaviour, behaviour_warnings
from longtail.reporting.document import Grid, Heading, Part, Picture, as_markdown, ranged
from longtail.runtime.outputs import read_json

_HEADLINE = {"macro_f1": "Macro F1", "micro_f1": "Micro F1", "hate_f1": "Hate F1"}
_FINDING = {
    "better": "is better than",
    "worse": "is worse than",
    "within noise": "is within noise of",
}


def parts(metrics: Path) -> list[Part]:
    details, intervals = (read_json(metrics / f"{name}.json") for name in ("details", "intervals"))
    return [
        Heading(f"Results on {details['data_set']}", 1),
        *_verdict(intervals),
        *behaviour_warnings(metrics),
        *data_audit(metrics),
        *_scores(metrics, details, intervals),
        *_calibration(metrics, intervals),
        *_long_tail(metrics, intervals),
        *behaviour(metrics),
        Heading("Curves"),
        Picture("precision_recall", "Precision against recall"),
        Picture("training", "Training curves"),
    ]


def score_table(metrics: Path) -> str:
    return as_markdown([_score_grid(metrics)])


def _verdict(intervals: dict[str, Any]) -> Iterator[Part]:
    yield Heading("Verdict")
    test, pairs = next(iter(intervals["paired"].items()))
    findings = (
        f"the {pair.replace('against', _FINDING[scores['macro_f1']['verdict']] + ' the')}"
        for pair, scores in pairs.items()
    )
    yield f"By macro F1 on {test}, {', and '.join(findings)}."
    rows = [
        [test, pair, *(c for k in ("macro_f1", "hate_f1") for c in (s[k]["verdict"], ranged(s[k])))]
        for test, pairs in intervals["paired"].items()
        for pair, s in pairs.items()
    ]
    yield Grid(["Test set", "Models", "Macro F1", "Difference", "Hate F1", "Difference"], rows)
    seeds = intervals["teacher_seeds"]
    yield "Intervals are 95%, and those of differences are paired. " + (
        f"The differences cover the sampling of test tweets and the teacher's {seeds} seeds. "
        "They start from its mean over those, while the tables below show the first seed's model."
        if seeds > 1
        else "They cover the sampling of test tweets, and not the luck of training."
    )


def _score_grid(metrics: Path) -> Grid:
    intervals, rows = read_json(metrics / "intervals.json")["scores"], list[list[object]]()
    for test, control in read_json(metrics / "scores.json")["teacher"].items():
        for role, scores in intervals[test].items():
            rows.append([test, role, *(ranged(scores[key]) for key in _HEADLINE)])
        majority = (control["majority_macro_f1"], control["majority_micro_f1"])
        rows.append([test, "always the majority", *majority, None])
    return Grid(["Test set", "Model", *_HEADLINE.values()], rows)


def _scores(metrics: Path, details: dict[str, Any], intervals: dict[str, Any]) -> Iterator[Part]:
    yield Heading("Scores")
    yield f"Hate F1 is the mean F1 of: {', '.join(details['hate_classes'])}."
    yield _score_grid(metrics)
    per_class = [
        [test, role, name, *(scores[key] for key in ("tweets", "precision", "recall", "f1"))]
        for test, result in details["tests"].items()
        for role, classes in result["classes"].items()
        for name, scores in classes.items()
    ]
    yield Grid(["Test set", "Model", "Class", "Tweets", "Precision", "Recall", "F1"], per_class)
    yield Picture("confusion", "Confusion matrices")
    facts = {"arch": "Architecture", "device": "Device", "precision": "Precision"}
    facts |= {
        "gold_rows": "Gold",
        "pseudo_rows": "Pseudo",
        "validation_macro_f1": "Validation F1, uncalibrated",
    }
    records = read_json(metrics / "training.json").items()
    yield Grid(["Model", *facts.values()], [[r, *(own[k] for k in facts)] for r, own in records])


def _calibration(metrics: Path, intervals: dict[str, Any]) -> Iterator[Part]:
    scores, training = (read_json(metrics / f"{name}.json") for name in ("scores", "training"))
    share = f"{100 * intervals['prevalence']:g}%"
    yield Heading("Calibration and thresholds", 3)
    yield (
        "Both are fitted on validation. A tweet is flagged when a hateful class has that share of "
        "its own and the likeliest other class's probability. The error is the mean gap between "
        "the probability of hate and its true share. The last column is what precision would be if "
        f"{share} of tweets were hateful and the rest were like this test's."
    )
    rows = [
        [
            *(test, role, training.get(role, {}).get("hate_threshold")),
            *(scores[role][test]["calibration_error"], ranged(own.get("precision_at_prevalence"))),
        ]
        for test, roles in intervals["scores"].items()
        for role, own in roles.items()
    ]
    yield Grid(["Test set", "Model", "Threshold", "Error", f"Precision at {share}"], rows)
    yield Picture("reliability", "Reliability")


def _long_tail(metrics: Path, intervals: dict[str, Any]) -> Iterator[Part]:
    yield Heading("Long tail")
    yield (
        "A tweet's uniqueness is the share of its words that occur in its class alone. The tail is "
        "the hateful tweets with a uniqueness of 0.2 or less."
    )
    rows = [
        [test, role, ranged(own.get("tail_recall"))]
        for test, roles in intervals["scores"].items()
        for role, own in roles.items()
    ]
    yield Grid(["Test set", "Model", "Recall in the tail"], rows)
    for test, roles in read_json(metrics / "long_tail.json").items():
        bins = next(iter(roles.values()))
        gains = [
            [name, counts["tweets"]]
            + ["{net:+} (won {won}, lost {lost})".format(**own[name]) for own in roles.values()]
            for name, counts in bins.items()
        ]
        yield f"True positives gained over the baseline on {test}:"
        yield Grid(["Uniqueness up to", "Hateful tweets", *roles], gains)
    yield Picture("uniqueness", "Uniqueness of each class")
    yield Picture("recall_by_uniqueness", "Recall by uniqueness")
