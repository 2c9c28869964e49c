"""The report's tables for a combined run, whose many test sets each have classes of their own."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from longtail.analysis.headlines import HEADLINES, KEY_RESULTS
from longtail.reporting.document import Grid, Part
from longtail.reporting.tables import cell_text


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
