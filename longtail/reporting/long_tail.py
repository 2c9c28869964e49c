"""The report's section on the hateful tweets that have few words of their own."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from longtail.reporting.document import Grid, Heading, Part, Picture, ranged
from longtail.runtime.outputs import read_json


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
