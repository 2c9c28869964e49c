"""What the run's report says, in order. These parts hold counts and scores, and no tweet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longtail.analysis.headlines import HEADLINES, KEY_RESULTS
from longtail.reporting.audit import data_audit
from longtail.reporting.behaviour import behaviour, behaviour_warnings
from longtail.reporting.document import (
    Grid,
    Heading,
    Part,
    Picture,
    as_markdown,
    ranged,
    read_unrounded,
)
from longtail.runtime.outputs import read_json

_FINDING = {
    "better": "is better than",
    "worse": "is worse than",
    "within noise": "is within noise of",
}
_TRAINING_FACTS = {
    "arch": "Architecture",
    "device": "Device",
    "precision": "Number format",
    "gold_rows": "Labelled tweets",
    "pseudo_rows": "Pseudo-labelled tweets",
    "validation_macro_f1": "Validation macro F1",
}


def parts(metrics: Path) -> list[Part]:
    details, intervals = (read_json(metrics / f"{name}.json") for name in ("details", "intervals"))
    return [
        Heading(f"Results on {details['data_set']}", 1),
        *_verdict(intervals),
        *behaviour_warnings(metrics),
        *data_audit(metrics),
        *_scores(metrics, details),
        *_training(metrics),
        *_calibration(metrics, details, intervals),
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
    main = next(iter(HEADLINES))
    findings = (
        f"the {pair.replace('against', _FINDING[scores[main]['verdict']] + ' the')}"
        for pair, scores in pairs.items()
    )
    yield f"By {HEADLINES[main].name} on {test}, {', and '.join(findings)}."
    header, rows = ["Test set", "Models"], []
    for metric in KEY_RESULTS.values():
        header += [metric.title, "Difference"]
    for test, pairs in intervals["paired"].items():
        for pair, scores in pairs.items():
            changes = (scores.get(key, {}) for key in KEY_RESULTS)
            cells = (cell for own in changes for cell in (own.get("verdict"), ranged(own)))
            rows.append([test, pair, *cells])
    yield Grid(header, rows)
    seeds = intervals["teacher_seeds"]
    yield "Brackets hold 95% intervals, which are paired for differences. " + (
        f"The differences cover the sampling of test tweets and the teacher's {seeds} seeds. They "
        "use its mean score over those seeds, while the tables below show the first seed's model."
        if seeds > 1
        else "They cover the sampling of test tweets, and not the luck of training."
    )


def _score_grid(metrics: Path) -> Grid:
    intervals, rows = read_json(metrics / "intervals.json")["scores"], list[list[object]]()
    for test, teacher in read_unrounded(metrics, "scores")["teacher"].items():
        for role, scores in intervals[test].items():
            rows.append([test, role, *(ranged(scores.get(key)) for key in HEADLINES)])
        majority = (teacher.get(f"majority_{key}") for key in HEADLINES)
        rows.append([test, "always the majority", *majority])
    return Grid(["Test set", "Model", *(metric.title for metric in HEADLINES.values())], rows)


def _scores(metrics: Path, details: dict[str, Any]) -> Iterator[Part]:
    *others, last = details["hate_classes"]
    yield Heading("Scores")
    yield (
        f"Hate F1 is the mean F1 of the classes {', '.join(others)} and {last}."
        if others
        else f"Hate F1 is the F1 of the class {last}."
    )
    yield _score_grid(metrics)
    per_class = [
        [test, role, name, *(scores[key] for key in ("tweets", "precision", "recall", "f1"))]
        for test, result in details["tests"].items()
        for role, classes in result["classes"].items()
        for name, scores in classes.items()
    ]
    yield Grid(["Test set", "Model", "Class", "Tweets", "Precision", "Recall", "F1"], per_class)
    yield Picture("confusion", "Confusion matrices")


def _training(metrics: Path) -> Iterator[Part]:
    records, facts = read_unrounded(metrics, "training"), dict(_TRAINING_FACTS)
    if "student" not in records:
        del facts["pseudo_rows"]
    yield Heading("Training", 3)
    yield "Validation scores are measured before calibration and thresholds are fitted."
    rows = [[role, *(record[key] for key in facts)] for role, record in records.items()]
    yield Grid(["Model", *facts.values()], rows)


def _calibration(
    metrics: Path, details: dict[str, Any], intervals: dict[str, Any]
) -> Iterator[Part]:
    scores, training = (read_unrounded(metrics, name) for name in ("scores", "training"))
    share = f"{100 * intervals['prevalence']:g}%"
    yield Heading("Calibration and thresholds", 3)
    yield (
        "Calibration and thresholds are fitted on the validation split. A tweet is flagged when "
        "its probability of hate is above the threshold. The calibration error is the mean gap "
        "between that probability and the share of such tweets that are hateful. Precision is the "
        "share of flags that are right. The last column shows what it would be if "
        f"{share} of tweets were hateful, and the model's error rates stayed as on the test set."
    )
    rows = [
        [
            *(test, role, training.get(role, {}).get("hate_threshold")),
            *(scores[role][test]["calibration_error"], ranged(own.get("precision_at_prevalence"))),
        ]
        for test, roles in intervals["scores"].items()
        for role, own in roles.items()
    ]
    header = ["Test set", "Model", "Threshold", "Calibration error", f"Precision at {share}"]
    yield Grid(header, rows)
    if len(details["classes"]) > 2:
        yield (
            "With more than two classes, the threshold applies to h / (h + n). Here h is the "
            "highest probability of a hateful class, and n is the highest of any other class."
        )
    yield Picture("reliability", "Reliability")


def _long_tail(metrics: Path, intervals: dict[str, Any]) -> Iterator[Part]:
    yield Heading("Long tail")
    yield (
        "A tweet's uniqueness is the share of its words that occur only in its own class. The tail "
        "is the hateful tweets with a uniqueness of 0.2 or less."
    )
    rows = [
        [test, role, ranged(own.get("tail_recall"))]
        for test, roles in intervals["scores"].items()
        for role, own in roles.items()
    ]
    yield Grid(["Test set", "Model", "Recall in the tail"], rows)
    yield (
        "A model wins a hateful tweet when it finds one that the baseline misses, and loses one "
        "when only the baseline finds it."
    )
    for test, roles in read_json(metrics / "long_tail.json").items():
        bins = next(iter(roles.values()))
        gains = [
            [name, counts["tweets"]]
            + ["{net:+} (won {won}, lost {lost})".format(**own[name]) for own in roles.values()]
            for name, counts in bins.items()
        ]
        yield Grid(["Uniqueness up to", f"Hateful tweets in {test}", *roles], gains)
    yield Picture("uniqueness", "Uniqueness of each class")
    yield Picture("recall_by_uniqueness", "Recall by uniqueness")
