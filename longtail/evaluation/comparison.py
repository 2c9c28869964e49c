"""Comparing two runs, from the rows that Git holds of them."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from longtail.core.errors import LongtailError, first_line
from longtail.core.files import parse_csv
from longtail.core.labels import LabelScheme
from longtail.evaluation.intervals import (
    Estimate,
    Runs,
    Verdict,
    differences,
    joint_verdict,
    steady_roles,
)
from longtail.evaluation.metrics import HEADLINES
from longtail.evaluation.revisions import Revision, stale_parts


def flatten(values: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(values, dict) and (values or not prefix):
        for key, value in values.items():
            yield from flatten(value, f"{prefix}.{key}" if prefix else str(key))
    else:
        yield prefix, values


@dataclass(frozen=True)
class Answers:
    """One test set's anonymous rows."""

    fingerprint: str
    true: np.ndarray
    labels: dict[str, list[np.ndarray]]  # by role, and then by seed
    scheme: LabelScheme | None = None  # its own classes, where they are not the run's


@dataclass(frozen=True)
class Run:
    name: str
    params: dict[str, Any]
    classes: list[str]
    hate: list[int]
    tests: dict[str, Answers]
    hardware: dict[str, str]  # by role
    tracked: dict[str, float]  # figures that are shown without a verdict
    stale: list[str]
    steady: Collection[str] = ("baseline",)  # the roles that no seed changes

    def classes_of(self, test: str) -> tuple[list[str], list[int]]:
        """The classes in which a test set is scored, and the indices of the hateful ones."""
        scheme = self.tests[test].scheme
        return (scheme.classes, scheme.hate) if scheme else (self.classes, self.hate)

    @classmethod
    def load(cls, revision: Revision) -> Self:
        try:
            return cls._load(revision)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise LongtailError(
                f"the metrics of {revision.name!r} are damaged ({first_line(error)}); run "
                "`dvc repro` there"
            ) from None

    @classmethod
    def _load(cls, revision: Revision) -> Self:
        def metrics(name: str) -> Any:
            return json.loads(revision.read(f"metrics/{name}.json"))

        details = metrics("details")
        classes = details["classes"]
        rows = parse_csv(revision.read("metrics/probabilities.csv"))
        tests = {
            name: _answers(test, [row for row in rows if row["test_set"] == name], len(classes))
            for name, test in details["tests"].items()
        }
        tracked = {
            key: value
            for key, value in flatten(metrics("scores"))
            if key.rpartition(".")[2].removeprefix("majority_") not in HEADLINES
        }
        if revision.under("metrics/behaviour.json"):
            tracked |= dict(flatten(metrics("behaviour")))
        tracked = {key: value for key, value in tracked.items() if isinstance(value, float)}
        if revision.under("metrics/long_tail.json"):
            tracked |= _gains(metrics("long_tail"), tests)
        return cls(
            name=revision.name,
            params=dict(flatten(revision.yaml("params.yaml"))),
            classes=classes,
            hate=[classes.index(name) for name in details["hate_classes"]],
            tests=tests,
            hardware={role: _hardware(record) for role, record in metrics("training").items()},
            tracked=tracked,
            stale=stale_parts(revision),
            steady=steady_roles(metrics("training")),
        )


def _gains(long_tail: dict[str, Any], tests: dict[str, Answers]) -> dict[str, float]:
    """The net gains by bin. A combined run has too many, so each of its test sets gets a sum."""
    gains: dict[str, Any] = {}
    for test, roles in long_tail.items():
        for role, bins in roles.items():
            nets = {name: counts["net"] for name, counts in bins.items()}
            gains[f"{test}.{role}"] = sum(nets.values()) if tests[test].scheme else nets
    return {key: net for key, net in flatten(gains, "true_positives_gained") if net != {}}


def _hardware(record: dict[str, Any]) -> str:
    if "device_model" not in record:
        return ""  # scikit-learn's fits are the same everywhere
    return f"{record['processes']} × {record['device_model']} in {record['precision']}"


def _answers(test: dict[str, Any], rows: list[dict[str, str]], class_count: int) -> Answers:
    tweets = sum(own["tweets"] for own in test["classes"]["teacher"].values())
    if not rows or len(rows) != tweets:  # as when a merge has kept the rows of both branches
        raise ValueError(f"probabilities.csv has {len(rows)} rows for {tweets} test tweets")

    def column(name: str) -> np.ndarray:
        return np.array([float(row[name]) for row in rows])

    labels = {}
    for role in test["classes"]:
        names = [name for name in rows[0] if re.fullmatch(rf"{role}(_seed\d+)?_label", name)]
        labels[role] = [column(name).astype(np.int64) for name in names] or [
            # A run from before thresholds were chosen gives the likeliest class.
            np.argmax([column(f"{role}_{index}") for index in range(class_count)], axis=0)
        ]
    scheme = LabelScheme(**test["scheme"]) if "scheme" in test else None
    return Answers(test["fingerprint"], column("class").astype(np.int64), labels, scheme)


REFERENCE = "reference"


class Change(NamedTuple):
    test: str
    role: str
    score: str
    before: float
    after: float
    difference: Estimate
    seeds: tuple[int, int]


@dataclass(frozen=True)
class Comparison:
    before: Run
    after: Run
    judged_by: str
    changes: list[Change]
    unpaired: list[str]  # test sets whose tweets or classes differ, or that one run lacks
    by_reference: list[str]  # those of them on which the later run scored an older model

    @classmethod
    def of(cls, before: Run, after: Run, judged_by: str) -> Self:
        if judged_by not in HEADLINES:
            raise LongtailError(f"--score got {judged_by!r}; choose one of {', '.join(HEADLINES)}")
        changes: list[Change] = []
        unpaired, by_reference = [], []
        for number, test in enumerate(after.tests | before.tests):
            old, new = before.tests.get(test), after.tests.get(test)
            pairs: dict[str, tuple[Runs, Runs]] = {}
            steady = [f"{role} after" for role in after.steady]
            same_classes = old and new and before.classes_of(test) == after.classes_of(test)
            if old and new and same_classes and old.fingerprint == new.fingerprint:
                shared = [role for role in new.labels if role in old.labels and role != REFERENCE]
                pairs = {role: (old.labels[role], new.labels[role]) for role in shared}
                steady += [f"{role} before" for role in before.steady]
            else:
                unpaired.append(test)
                if new and REFERENCE in new.labels:
                    by_reference.append(test)
                    pairs = {"teacher": (new.labels[REFERENCE], new.labels["teacher"])}
            if new and pairs:
                changes += _changes(test, new.true, pairs, steady, after, seed=number)
        return cls(before, after, judged_by, changes, unpaired, by_reference)

    @property
    def covers_seeds(self) -> bool:
        return any(max(change.seeds) > 1 for change in self.changes)

    @property
    def opponent(self) -> str:
        """What the later run is judged against. Nothing says that a reference is `before`'s."""
        if not self.by_reference:
            return self.before.name
        paired = {change.test for change in self.changes} - set(self.by_reference)
        return f"{self.before.name} and evaluate.reference" if paired else "evaluate.reference"

    @property
    def verdict(self) -> Verdict | None:
        """None if nothing could be paired."""
        judged = [change.difference for change in self.changes if change.score == self.judged_by]
        return joint_verdict(judged) if judged else None

    def failures(self) -> list[str]:
        """What `--fail-on-regression` fails on."""
        runs = {run.name: run for run in (self.before, self.after)}.values()
        found = [
            f"the metrics of {run.name!r} are older than its code" for run in runs if run.stale
        ]
        if self.verdict == "worse":
            found.append(f"{self.after.name!r} is worse than {self.opponent!r}")
        return found


def _changes(
    test: str,
    true: np.ndarray,
    pairs: Mapping[str, tuple[Runs, Runs]],
    steady: Collection[str],
    run: Run,
    seed: int,
) -> Iterator[Change]:
    names = {role: (f"{role} before", f"{role} after") for role in pairs}
    models = {n: runs for role in pairs for n, runs in zip(names[role], pairs[role], strict=True)}
    classes, hate = run.classes_of(test)
    found = differences(true, models, [*names.values()], len(classes), hate, steady, seed)
    for (role, (old, new)), scores in zip(pairs.items(), found, strict=True):
        for score, values in scores.items():
            yield Change(test, role, score, *values, (len(old), len(new)))
