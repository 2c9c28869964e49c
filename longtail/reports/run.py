"""The report of a run: its verdict, scores, calibration and long tail."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from longtail.core.files import read_json
from longtail.evaluation.comparison import size_of, stored_predictions
from longtail.evaluation.fitness import in_a_sentence, judge
from longtail.evaluation.metrics import FEW_TESTS, HEADLINES, KEY_RESULTS, TITLES
from longtail.reports.behaviour import behaviour, behaviour_warnings
from longtail.reports.data import Files, annotators, data_audit, label_scores, shown
from longtail.reports.document import (
    Caution,
    Grid,
    Heading,
    Part,
    Picture,
    Rounded,
    cell_text,
    ranged,
)
from longtail.reports.labels import label_table
from longtail.reports.opening import Origin, opening
from longtail.reports.wording import (
    OWN_CLASSES,
    SHARED_THRESHOLD,
    TWO_THRESHOLDS,
    listed,
    role_name,
)

_FILES = ("details", "intervals", "long_tail", "behaviour_details", "hydrate", "split", "pool")
_FINDINGS = {"better": "better than", "worse": "worse than", "within noise": "within noise of"}
_THRESHOLDS = {"hate_threshold": "Threshold for hate", "offence_threshold": "Threshold for offence"}
_TRAINING_FACTS = {
    "arch": "Architecture",
    "device": "Device",
    "precision": "Number format",
    "gold_rows": "Labelled tweets",
    "pseudo_rows": "Pseudo-labelled tweets",
    "validation_macro_f1": "Validation macro F1",
}


def read_metrics(folder: Path) -> Files:
    """What the report reads. The files that DVC shows come from their unrounded copies.

    A run of release 0.1.0 has no such copies, so its rounded figures are given, marked as such.
    """
    files = {name: read_json(folder / f"{name}.json") for name in _FILES}
    for name in ("scores", "training", "solid_agreement"):
        files[name] = json.loads((folder / f"{name}.json").read_bytes(), parse_float=Rounded)
    return files | files["details"].get("unrounded", {})


def report_parts(files: Files, origin: Origin | None = None) -> list[Part]:
    """The copy that Git holds has no `origin`, so that it changes only when the results do."""
    details = files["details"]
    return [
        *opening(files, origin),
        Heading("Verdict"),
        *_fitness(files),
        *behaviour_warnings(files["behaviour_details"], details["hate_classes"]),
        *_overview(files),
        *_differences(files),
        *seed_scores(files["intervals"], shown(files, "teacher")),
        *data_audit(files),
        *_scores(files),
        *_training(files["training"]),
        *_calibration(files),
        *_long_tail(files),
        *behaviour(files["behaviour_details"], details["hate_classes"]),
        Heading("Curves"),
        Picture("precision_recall", "Precision against recall"),
        Picture("training", "Training curves"),
    ]


def hate_classes(details: dict[str, Any]) -> dict[str, list[str]]:
    """The classes that each test set counts as hateful."""
    tests = details["tests"].items()
    return {name: test.get("scheme", details)["hate_classes"] for name, test in tests}


def _fitness(files: Files) -> Iterator[Part]:
    """The verdict on the teacher, and on any student. A reason that they share is given once."""
    details, given = files["details"], set[str]()
    for role, record in files["training"].items():
        tests = stored_predictions(details, role)
        if role == "baseline" or not tests:
            continue
        hatecheck = files["behaviour_details"]["models"].get(role, {}).get("hatecheck")
        flags, hateful = record.get("validation_flags"), details["hate_classes"]
        labels = label_scores(files, role)
        verdict, concerns = judge(
            f"The {shown(files, role)}", tests, flags, hatecheck, hateful, labels
        )
        reasons = [concern.reason for concern in concerns if concern.reason not in given]
        if len(reasons) < len(concerns):
            verdict += " Some of the teacher's warnings hold for it too."
        yield verdict
        yield from map(Caution, reasons)
        given.update(reasons)


def _overview(files: Files) -> Iterator[Part]:
    """A row for each test set, with the models side by side."""
    keys, tests, rows = [*KEY_RESULTS, "auc"], files["details"]["tests"], []
    for test, hateful in hate_classes(files["details"]).items():
        cells = (scores[test].get(key) for key in keys for scores in files["scores"].values())
        rows.append([test, size_of(tests[test]), ", ".join(hateful), *cells])
    if len(rows) > 2:  # with fewer, the table under Scores is as quick to read
        columns = (f"{TITLES[key]}, {name}" for key in keys for name in _names(files))
        yield Grid(["Test set", "Posts", "Counted as hateful", *columns], rows)


def _names(files: Files) -> list[str]:
    return [shown(files, role) for role in files["scores"]]


def _differences(files: Files) -> Iterator[Part]:
    intervals, teacher = files["intervals"], shown(files, "teacher")
    main, header, rows = next(iter(HEADLINES)), ["Test set", "Models"], []
    tests: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for metric in KEY_RESULTS.values():
        header += [metric.title, "Difference"]
    for test, pairs in intervals["paired"].items():
        for roles, scores in pairs.items():
            pair = roles.replace("teacher", teacher)
            tests[pair][scores[main]["verdict"]].append(in_a_sentence(test))
            changes = (scores.get(key, {}) for key in KEY_RESULTS)
            cells = (cell for change in changes for cell in (change.get("verdict"), ranged(change)))
            rows.append([test, pair, *cells])
    for pair, by_verdict in tests.items():
        new, old = pair.split(" against ")
        findings = (f"{_FINDINGS[v]} the {old} on {listed(by_verdict[v])}" for v in by_verdict)
        yield f"By {HEADLINES[main].name}, the {new} is {', and '.join(findings)}."
    yield Grid(header, rows)
    seeds = intervals["teacher_seeds"]
    yield "Brackets hold 95% intervals, which are paired for differences. " + (
        f"The differences cover the sampling of test tweets and the {teacher}'s {seeds} seeds. "
        "They use its mean score over those seeds, while the other tables show the first seed's."
        if seeds > 1
        else "They cover the sampling of test tweets, and the differences also allow for the usual "
        "luck of training a network."
    )


def seed_scores(intervals: dict[str, Any], teacher: str = "teacher") -> Iterator[Part]:
    rows = []
    for test, models in intervals.get("seeds", {}).items():
        columns = [[scores[key] for scores in models.values()] for key in KEY_RESULTS]
        names = [name.replace("teacher_seed", "seed ") for name in models]
        names[0] = "the main seed"
        rows += [[test, *cells] for cells in zip(names, *columns, strict=True)]
        rows.append([test, "mean", *map(fmean, columns)])
        rows.append([test, "standard deviation", *map(stdev, columns)])
    if rows:
        yield f"The {teacher} was trained once with each of these seeds."
        yield Grid(["Test set", "Seed", *(metric.title for metric in KEY_RESULTS.values())], rows)


def score_grid(files: Files) -> Grid:
    rows: list[list[object]] = []
    for test, roles in files["intervals"]["scores"].items():
        for role, figures in roles.items():
            rows.append([test, shown(files, role), *map(ranged, map(figures.get, TITLES))])
        majority = (files["scores"]["teacher"][test].get(f"majority_{key}") for key in TITLES)
        rows.append([test, "always the majority", *majority])
    return Grid(["Test set", "Model", *TITLES.values()], rows)


def _scores(files: Files) -> Iterator[Part]:
    details = files["details"]
    yield Heading("Scores")
    if "sources" in files["split"]:
        yield f"The models' labels are {listed(details['classes'])}. {OWN_CLASSES}"
    elif label_scores(files, "teacher"):
        yield (
            "A post may have several labels. Macro F1 is the mean of the labels' F1, and hate F1 "
            f"is the same for {listed(details['hate_classes'])}. A post is hateful if it has any "
            "of those, and its probability of hate is the highest of theirs."
        )
    else:
        hateful = details["hate_classes"]
        score = "mean F1 of the classes" if len(hateful) > 1 else "F1 of the class"
        yield f"Hate F1 is the {score} {listed(hateful)}."
    yield (
        "AUC is the chance that a hateful tweet gets a higher probability of hate than another "
        "tweet, so it does not depend on the threshold."
    )
    yield score_grid(files)
    yield from annotators(files)
    yield from _labels(files) if label_scores(files, "teacher") else _classes(files)
    each_label = {
        (test, shown(files, role)): labels
        for test, result in details["tests"].items()
        for role, labels in result.get("each_label", {}).items()
    }
    if any(each_label.values()):
        yield Heading("Each label", 3)
        yield from label_table(each_label, ["Test set", "Model"], order=details["classes"])
    yield Picture("confusion", "Confusion matrices")


def _labels(files: Files) -> Iterator[Part]:
    tests = files["details"]["tests"]
    scores = {
        (test if len(tests) > 1 else "", shown(files, role)): labels
        for test in tests
        for role, labels in tests[test]["labels"].items()
    }
    yield Heading("Each label", 3)
    yield from label_table(scores, ["Test set", "Model"])
    yield "The picture counts each post under the first of its labels, in the order above."


def _classes(files: Files) -> Iterator[Part]:
    details, rows = files["details"], []
    for test, result in details["tests"].items():
        roles, flags = result["classes"], result.get("scheme", {}).get("flagged_by", {})
        for name, teacher in roles["teacher"].items():
            cells = (
                " / ".join(cell_text(scores[name][key]) for key in ("precision", "recall", "f1"))
                for scores in roles.values()
            )
            rows.append([test, name, " or ".join(flags.get(name, ())), teacher["tweets"], *cells])
    yield "This table gives each model's precision / recall / F1 on each class."
    yield Grid(
        ["Test set", "Class", "Flagged by", "Posts", *_names(files)], rows
    ).without_empty_columns()


def _training(records: dict[str, Any]) -> Iterator[Part]:
    facts = dict(_TRAINING_FACTS)
    if "student" not in records:
        del facts["pseudo_rows"]
    yield Heading("Training", 3)
    yield "Validation scores are measured before calibration and thresholds are fitted."
    if records["teacher"].get("gold_rows") == 0 and "student" in records:
        yield "The teacher is used as it came. It gave the student every label, also in validation."
    rows = [[role_name(role, records), *map(records[role].get, facts)] for role in records]
    yield Grid(["Model", *facts.values()], rows)


def _calibration(files: Files) -> Iterator[Part]:
    intervals, records = files["intervals"], files["training"]
    share = f"{100 * intervals['prevalence']:g}%"
    rule = "A tweet is flagged when its probability of hate is above the threshold."
    if "labels" in records["teacher"]:
        rule = "A tweet gets each label whose probability is above that label's threshold."
    elif "offence_threshold" in records["teacher"]:
        rule = f"There is one threshold for hate and one for offence. {TWO_THRESHOLDS}"
    elif len(files["details"]["classes"]) > 2:
        rule += f" {SHARED_THRESHOLD}"
    yield Heading("Calibration and thresholds", 3)
    yield f"Calibration is fitted on the validation split. {rule}"
    exclusive = [role for role in records if "labels" not in records[role]]
    if rows := [[shown(files, role), *map(records[role].get, _THRESHOLDS)] for role in exclusive]:
        yield Grid(["Model", *_THRESHOLDS.values()], rows).without_empty_columns()
    yield from _label_thresholds(files)
    yield (
        "The calibration error is the mean gap between the probability of hate and the share of "
        "such tweets that are hateful. Precision is the share of flags that are right. The last "
        f"column shows what it would be if {share} of tweets were hateful, and the model's error "
        "rates stayed as on the test set."
    )
    rows = []
    for test, roles in intervals["scores"].items():
        for role, figures in roles.items():
            error = files["scores"][role][test]["calibration_error"]
            precision = ranged(figures.get("precision_at_prevalence"))
            rows.append([test, shown(files, role), error, precision])
    yield Grid(["Test set", "Model", "Calibration error", f"Precision at {share}"], rows)
    yield Picture("reliability", "Reliability")


def _label_thresholds(files: Files) -> Iterator[Part]:
    """With each label's calibration error on the first test set, if that has the label."""
    rows = []
    for role, record in files["training"].items():
        scores: Mapping[str, Any] = next(iter(label_scores(files, role).values()), {})
        for name in record.get("labels", []):
            error = scores.get(name, {}).get("calibration_error")
            rows.append([shown(files, role), name, record[f"{name}_threshold"], error])
    if rows:
        yield Grid(
            ["Model", "Label", "Threshold", "Calibration error"], rows
        ).without_empty_columns()


def _long_tail(files: Files) -> Iterator[Part]:
    yield Heading("Long tail")
    yield (
        "A tweet's uniqueness is the share of its words that occur only in its own class, within "
        "its source. The tail is the hateful tweets with a uniqueness of 0.2 or less. This is each "
        "model's recall in the tail."
    )
    rows: list[list[object]] = [
        [test, *(ranged(figures.get("tail_recall")) for figures in roles.values())]
        for test, roles in files["intervals"]["scores"].items()
    ]
    yield Grid(["Test set", *_names(files)], rows)
    yield (
        "A model wins a hateful tweet when it finds one that the baseline misses, and loses one "
        "when only the baseline finds it."
    )
    rows = []
    for test, roles in files["long_tail"].items():
        bins = list(roles["teacher"])
        groups = {name: [name] for name in bins} if len(files["long_tail"]) <= FEW_TESTS else {}
        for name, group in (groups | {"any": bins}).items():
            tweets = sum(roles["teacher"][key]["tweets"] for key in group)
            rows.append([test, name, tweets, *(_gain(gains, group) for gains in roles.values())])
    names = (shown(files, role) for role in roles)
    yield Grid(["Test set", "Uniqueness up to", "Hateful tweets", *names], rows)
    yield Picture("uniqueness", "Uniqueness of each class")
    yield Picture("recall_by_uniqueness", "Recall by uniqueness")


def _gain(gains: Mapping[str, Mapping[str, int]], bins: Sequence[str]) -> str:
    won, lost = (sum(gains[name][key] for name in bins) for key in ("won", "lost"))
    return f"{won - lost:+} (won {won}, lost {lost})"
