"""The opening of a run's report: whether its models are fit to use, and how its seeds differ."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np

from longtail.analysis.fitness import judge
from longtail.analysis.headlines import KEY_RESULTS
from longtail.reporting.document import Caution, Grid, Part, read_unrounded
from longtail.runtime.outputs import read_json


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
