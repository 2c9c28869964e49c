"""What the run's report says, in order. These parts hold counts and scores, and no tweet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longtail.analysis.headlines import HEADLINES, KEY_RESULTS
from longtail.reporting import combined
from longtail.reporting.audit import annotators, data_audit
from longtail.reporting.behaviour import behaviour, behaviour_warnings
from longtail.reporting.calibration import calibration
from longtail.reporting.document import (
    Grid,
    Heading,
    Part,
    Picture,
    as_markdown,
    ranged,
    read_unrounded,
)
from longtail.reporting.fitness import fitness, seeds
from longtail.reporting.long_tail import long_tail
from longtail.runtime.outputs import read_json

_FINDING = {
    "better": "is better than",
    "worse": "is worse than",
    "within noise": "is within noise of",
}
_AUC = (
    "AUC is the chance that a hateful tweet gets a higher probability of hate than another tweet, "
    "so it does not depend on the threshold."
)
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
    several = combined.is_combined(details)
    return [
        Heading(f"Results on {'several data sets' if several else details['data_set']}", 1),
        Heading("Verdict"),
        *fitness(metrics, details),
        *behaviour_warnings(metrics, details["hate_classes"]),
        *(combined.overview(details, intervals) if several else _verdict(intervals)),
        *seeds(intervals),
        *data_audit(metrics),
        *_scores(metrics, details, intervals),
        *_training(metrics),
        *calibration(metrics, details, intervals),
        *long_tail(metrics, intervals, several),
        *behaviour(metrics, details["hate_classes"]),
        Heading("Curves"),
        Picture("precision_recall", "Precision against recall"),
        Picture("training", "Training curves"),
    ]


def score_table(metrics: Path) -> str:
    if combined.is_combined(details := read_json(metrics / "details.json")):
        return as_markdown([combined.overview_grid(details, read_json(metrics / "intervals.json"))])
    return as_markdown([_score_grid(metrics)])


def _verdict(intervals: dict[str, Any]) -> Iterator[Part]:
    test, pairs = next(iter(intervals["paired"].items()))
    main = next(iter(HEADLINES))
    findings = (
        f"the {pair.replace('against', _FINDING[scores[main]['verdict']] + ' the')}"
        for pair, scores in pairs.items()
    )
    yield f"By {HEADLINES[main].name} on {test}, {', and '.join(findings)}."
    yield from _differences(intervals)


def _differences(intervals: dict[str, Any]) -> Iterator[Part]:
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
        "use its mean score over those seeds, while the other tables show the first seed's model."
        if seeds > 1
        else "They cover the sampling of test tweets, and the differences also allow for the usual "
        "luck of training a network."
    )


def _score_grid(metrics: Path) -> Grid:
    intervals, rows = read_json(metrics / "intervals.json")["scores"], list[list[object]]()
    titles = {key: metric.title for key, metric in HEADLINES.items()} | {"auc": "AUC"}
    for test, teacher in read_unrounded(metrics, "scores")["teacher"].items():
        for role, scores in intervals[test].items():
            rows.append([test, role, *(ranged(scores.get(key)) for key in titles)])
        majority = (teacher.get(f"majority_{key}") for key in titles)
        rows.append([test, "always the majority", *majority])
    return Grid(["Test set", "Model", *titles.values()], rows)


def _scores(metrics: Path, details: dict[str, Any], intervals: dict[str, Any]) -> Iterator[Part]:
    yield Heading("Scores")
    if combined.is_combined(details):
        yield from (_AUC, _score_grid(metrics), *annotators(metrics))
        yield from combined.class_scores(details)
        yield Picture("confusion", "Confusion matrices")
        yield Heading("Differences between the models", 3)
        yield from _differences(intervals)
        return
    *others, last = details["hate_classes"]
    yield (
        f"Hate F1 is the mean F1 of the classes {', '.join(others)} and {last}. {_AUC}"
        if others
        else f"Hate F1 is the F1 of the class {last}. {_AUC}"
    )
    yield _score_grid(metrics)
    yield from annotators(metrics)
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
