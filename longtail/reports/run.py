"""The report of a run: its verdict, scores, calibration and long tail."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np

from longtail.core.files import read_json
from longtail.evaluation.fitness import judge
from longtail.evaluation.metrics import HEADLINES, KEY_RESULTS
from longtail.reports.behaviour import behaviour, behaviour_warnings
from longtail.reports.data import annotators, data_audit
from longtail.reports.document import (
    Caution,
    Grid,
    Heading,
    Part,
    Picture,
    as_markdown,
    cell_text,
    ranged,
    read_unrounded,
)
from longtail.reports.wording import SHARED_THRESHOLD, TWO_THRESHOLDS


def fitness(metrics: Path, details: dict[str, Any]) -> Iterator[Part]:
    """The verdict on the teacher, and on any student. A reason that they share is given once."""
    behaviour = read_json(metrics / "behaviour_details.json")["models"]
    given: set[str] = set()
    for role, record in read_unrounded(metrics, "training").items():
        tests = {}
        for name, test in details["tests"].items():
            scheme = test.get("scheme", details)
            hate = list(map(scheme["classes"].index, scheme["hate_classes"]))
            if "confusion" in test:  # the results of release 0.1.0 have none
                tests[name] = np.array(test["confusion"][role]), hate
        if tests and role != "baseline":
            found = record.get("validation_flags"), behaviour.get(role, {}).get("hatecheck")
            verdict, concerns = judge(f"The {role}", tests, *found, details["hate_classes"])
            reasons = [concern.reason for concern in concerns if concern.reason not in given]
            shared = len(reasons) < len(concerns)
            yield verdict + " Some of the teacher's warnings hold for it too." * shared
            yield from map(Caution, reasons)
            given.update(reasons)


def seeds(intervals: dict[str, Any]) -> Iterator[Part]:
    rows = []
    for test, models in intervals.get("seeds", {}).items():
        columns = [[scores[key] for scores in models.values()] for key in KEY_RESULTS]
        names = [name.replace("teacher_seed", "seed ") for name in models]
        names[0] = "the main seed"
        rows += [[test, *cells] for cells in zip(names, *columns, strict=True)]
        rows.append([test, "mean", *map(fmean, columns)])
        rows.append([test, "standard deviation", *map(stdev, columns)])
    if rows:
        yield "The teacher was trained once with each of these seeds."
        yield Grid(["Test set", "Seed", *(metric.title for metric in KEY_RESULTS.values())], rows)


def is_combined(details: dict[str, Any]) -> bool:
    return any("scheme" in test for test in details["tests"].values())


def hate_classes(details: dict[str, Any]) -> dict[str, list[str]]:
    """The classes that each test set counts as hateful, in any run."""
    tests = details["tests"].items()
    return {name: test.get("scheme", details)["hate_classes"] for name, test in tests}


def overview_grid(details: dict[str, Any], intervals: dict[str, Any]) -> Grid:
    titles = {key: metric.title for key, metric in KEY_RESULTS.items()} | {"auc": "AUC"}
    roles, rows = list(next(iter(intervals["scores"].values()))), []
    for test, hateful in hate_classes(details).items():
        size = sum(own["tweets"] for own in details["tests"][test]["classes"]["teacher"].values())
        scores = intervals["scores"][test]
        cells = (scores[role].get(key, {}).get("value") for key in titles for role in roles)
        rows.append([test, size, ", ".join(hateful), *cells])
    columns = (f"{title}, {role}" for title in titles.values() for role in roles)
    return Grid(["Test set", "Posts", "Counted as hateful", *columns], rows)


def overview(details: dict[str, Any], intervals: dict[str, Any]) -> Iterator[Part]:
    yield overview_grid(details, intervals)
    main, tests = next(iter(HEADLINES)), list(intervals["paired"].values())
    findings = []
    for pair in tests[0]:
        counts = Counter(pairs[pair][main]["verdict"] for pairs in tests)
        findings.append(
            f"By {HEADLINES[main].name}, the {pair.replace('against', 'is better than the')} on "
            f"{counts['better']} of the {len(tests)} test sets, and worse on {counts['worse']}."
        )
    yield " ".join(findings)
    yield (
        f"The models sort posts into {', '.join(details['classes'])}. Each test set is scored in "
        "its own classes, so hate F1 and AUC are for what that set counts as hateful or offensive. "
        "The intervals are under Scores."
    )


def class_scores(details: dict[str, Any]) -> Iterator[Part]:
    """A row for each class of each test set, with the models side by side."""
    rows = []
    for test, result in details["tests"].items():
        roles = result["classes"]
        for name, flags in zip(roles["teacher"], result["scheme"]["allows"], strict=True):
            allowed = (own for own, flag in zip(details["classes"], flags, strict=True) if flag)
            cells = (
                " / ".join(cell_text(own[name][key]) for key in ("precision", "recall", "f1"))
                for own in roles.values()
            )
            size = roles["teacher"][name]["tweets"]
            rows.append([test, name, " or ".join(allowed), size, *cells])
    yield "This table gives each model's precision / recall / F1 on each class."
    yield Grid(["Test set", "Class", "Allows", "Posts", *roles], rows)


def long_tail(metrics: Path, intervals: dict[str, Any], is_combined: bool) -> Iterator[Part]:
    yield Heading("Long tail")
    yield (
        "A tweet's uniqueness is the share of its words that occur only in its own class"
        f"{', within its source' * is_combined}. The tail is the hateful tweets with a uniqueness "
        "of 0.2 or less. This is each model's recall in the tail."
    )
    tests = intervals["scores"]
    recalls = [[t, *(ranged(own.get("tail_recall")) for own in tests[t].values())] for t in tests]
    yield Grid(["Test set", *next(iter(tests.values()))], recalls)
    yield (
        "A model wins a hateful tweet when it finds one that the baseline misses, and loses one "
        "when only the baseline finds it."
    )
    gains = read_json(metrics / "long_tail.json")
    if is_combined:  # a table for each test set would be too many to read
        totals = {t: {role: _total(bins) for role, bins in gains[t].items()} for t in gains}
        rows = [_row(test, *roles.values()) for test, roles in totals.items()]
        yield Grid(["Test set", "Hateful tweets", *next(iter(gains.values()))], rows)
    else:
        for test, roles in gains.items():
            rows = [_row(name, *(own[name] for own in roles.values())) for name in roles["teacher"]]
            yield Grid(["Uniqueness up to", f"Hateful tweets in {test}", *roles], rows)
    yield Picture("uniqueness", "Uniqueness of each class")
    yield Picture("recall_by_uniqueness", "Recall by uniqueness")


def _total(bins: Mapping[str, Mapping[str, int]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for counts in bins.values():
        total.update(counts)
    return total


def _row(name: str, *models: Mapping[str, int]) -> list[object]:
    cells = (f"{own['net']:+} (won {own['won']}, lost {own['lost']})" for own in models)
    return [name, models[0]["tweets"], *cells]


def calibration(
    metrics: Path, details: dict[str, Any], intervals: dict[str, Any]
) -> Iterator[Part]:
    scores, training = (read_unrounded(metrics, name) for name in ("scores", "training"))
    share, several = f"{100 * intervals['prevalence']:g}%", is_combined(details)
    yield Heading("Calibration and thresholds", 3)
    yield "Calibration is fitted on the validation split. " + (
        f"There is one threshold for hate and one for offence. {TWO_THRESHOLDS}"
        if several
        else "A tweet is flagged when its probability of hate is above the threshold."
        + f" {SHARED_THRESHOLD}" * (len(details["classes"]) > 2)
    )
    if several:
        pairs = [
            [r, own["hate_threshold"], own["offence_threshold"]] for r, own in training.items()
        ]
        yield Grid(["Model", "Threshold for hate", "Threshold for offence"], pairs)
    yield (
        "The calibration error is the mean gap between the probability of hate and the share of "
        "such tweets that are hateful. Precision is the share of flags that are right. The last "
        f"column shows what it would be if {share} of tweets were hateful, and the model's error "
        "rates stayed as on the test set."
    )
    rows = [
        [
            *(test, role, *([] if several else [training.get(role, {}).get("hate_threshold")])),
            *(scores[role][test]["calibration_error"], ranged(own.get("precision_at_prevalence"))),
        ]
        for test, roles in intervals["scores"].items()
        for role, own in roles.items()
    ]
    header = ["Test set", "Model", *([] if several else ["Threshold"]), "Calibration error"]
    yield Grid([*header, f"Precision at {share}"], rows)
    yield Picture("reliability", "Reliability")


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


def report_parts(metrics: Path) -> list[Part]:
    details, intervals = (read_json(metrics / f"{name}.json") for name in ("details", "intervals"))
    several = is_combined(details)
    return [
        Heading(f"Results on {'several data sets' if several else details['data_set']}", 1),
        Heading("Verdict"),
        *fitness(metrics, details),
        *behaviour_warnings(metrics, details["hate_classes"]),
        *(overview(details, intervals) if several else _verdict(intervals)),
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
    if is_combined(details := read_json(metrics / "details.json")):
        return as_markdown([overview_grid(details, read_json(metrics / "intervals.json"))])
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
    if is_combined(details):
        yield from (_AUC, _score_grid(metrics), *annotators(metrics))
        yield from class_scores(details)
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
