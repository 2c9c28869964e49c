"""Comparing two runs, from the rows that Git holds of them."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np

from longtail.core.errors import LongtailError, first_line
from longtail.core.files import parse_csv
from longtail.evaluation.behaviour.losses import Loss, real_losses
from longtail.evaluation.intervals import Estimate
from longtail.evaluation.metrics import FEW_TESTS, HEADLINES
from longtail.evaluation.predictions import Predictions, Seeds
from longtail.evaluation.revisions import Revision, stale_parts
from longtail.evaluation.verdicts import LABEL_F1, Verdict, differences, joint_verdict, steady_roles

_REFERENCE = "reference"


class ScoredTest(NamedTuple):
    fingerprint: str  # of its texts and labels
    models: Mapping[str, Seeds]  # by role
    average_precision: Mapping[str, float] = {}  # by role, as the mean over the hateful classes

    def figures(self, role: str) -> dict[str, float]:
        rates = self.models[role][0].main.rates()
        figures = {"average_precision": self.average_precision.get(role)}
        figures |= {name: rates.get(name, {}).get("value") for name in ("recall", "precision")}
        return {name: value for name, value in figures.items() if value is not None}

    def pairs_with(self, other: Self) -> bool:
        """Whether both have the same posts, in the same classes."""
        ours, theirs = (next(iter(test.models.values()))[0] for test in (self, other))
        same_classes = (ours.classes, ours.hate) == (theirs.classes, theirs.hate)
        return same_classes and self.fingerprint == other.fingerprint


@dataclass(frozen=True)
class Run:
    name: str
    params: dict[str, Any]
    tests: dict[str, ScoredTest]
    hardware: dict[str, str]  # by role
    tracked: dict[str, float]  # figures that are shown without a verdict
    stale: list[str]
    steady: Collection[str] = ("baseline",)  # the roles that no seed changes
    hate_classes: Collection[str] = ()
    behaviour: Mapping[str, Any] = field(default_factory=dict)  # each role's findings

    @classmethod
    def load(cls, revision: Revision) -> Self:
        try:
            return cls._load(revision)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise LongtailError(
                f"the metrics of {revision.name!r} are damaged ({first_line(error)}); run "
                "`dvc repro` there"
            ) from None

    @classmethod
    def _load(cls, revision: Revision) -> Self:
        def metrics(name: str) -> Any:
            return json.loads(revision.read(f"metrics/{name}.json"))

        details = metrics("details")
        rows = parse_csv(revision.read("metrics/probabilities.csv"))
        tests = {
            name: _scored_test(details, name, [row for row in rows if row["test_set"] == name])
            for name in details["tests"]
        }
        tracked = {
            key: value
            for key, value in _flatten(metrics("scores"))
            if key.rpartition(".")[2].removeprefix("majority_") not in HEADLINES
        }
        if revision.under("metrics/behaviour.json"):
            tracked |= dict(_flatten(metrics("behaviour")))
        tracked = {key: value for key, value in tracked.items() if isinstance(value, float)}
        if revision.under("metrics/long_tail.json"):
            tracked |= _gains(metrics("long_tail"))
        probed = revision.under("metrics/behaviour_details.json")
        return cls(
            name=revision.name,
            params=dict(_flatten(revision.yaml("params.yaml"))),
            tests=tests,
            hardware={role: _hardware(record) for role, record in metrics("training").items()},
            tracked=tracked,
            stale=stale_parts(revision),
            steady=steady_roles(metrics("training")),
            hate_classes=details["hate_classes"],
            behaviour=metrics("behaviour_details")["models"] if probed else {},
        )


def classes_of(details: Mapping[str, Any], test: str) -> tuple[list[str], list[int]]:
    """A test set's classes in details.json, and the indices of the hateful ones."""
    scheme = details["tests"][test].get("scheme", details)
    return scheme["classes"], [scheme["classes"].index(name) for name in scheme["hate_classes"]]


def size_of(test: Mapping[str, Any]) -> int:
    """The number of posts in a test set of details.json."""
    return test.get("posts") or sum(row["tweets"] for row in test["classes"]["teacher"].values())


def stored_predictions(details: Mapping[str, Any], role: str) -> dict[str, Predictions]:
    """A model's labels on each test set, in no order, from the counts in details.json.

    Several labels are stored `as_one_label`.
    """
    return {
        name: Predictions.of_confusion(
            *((["other", "hateful"], [1]) if "labels" in test else classes_of(details, name)),
            test["confusion"][role],
        )
        for name, test in details["tests"].items()
        if role in test.get("confusion", {})  # the results of release 0.1.0 have none
    }


def _flatten(values: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(values, dict) and (values or not prefix):
        for key, value in values.items():
            yield from _flatten(value, f"{prefix}.{key}" if prefix else str(key))
    else:
        yield prefix, values


def _gains(long_tail: dict[str, Any]) -> dict[str, float]:
    """The net gains by bin, or with many test sets, each one's sum."""
    gains: dict[str, Any] = {}
    for test, roles in long_tail.items():
        for role, bins in roles.items():
            nets = {name: counts["net"] for name, counts in bins.items()}
            gains[f"{test}.{role}"] = sum(nets.values()) if len(long_tail) > FEW_TESTS else nets
    return {key: net for key, net in _flatten(gains, "true_positives_gained") if net != {}}


def _hardware(record: dict[str, Any]) -> str:
    if "device_model" not in record:
        return ""  # scikit-learn's fits are the same everywhere
    return f"{record['processes']} × {record['device_model']} in {record['precision']}"


def _scored_test(details: dict[str, Any], name: str, rows: list[dict[str, str]]) -> ScoredTest:
    """From the test set's anonymous rows."""
    test, (classes, hate) = details["tests"][name], classes_of(details, name)
    tweets = size_of(test)
    if not rows or len(rows) != tweets:  # as when a merge has kept the rows of both branches
        raise ValueError(f"probabilities.csv has {len(rows)} rows for {tweets} test tweets")

    def column(key: str) -> np.ndarray:
        return np.array([int(row[key]) for row in rows])

    def each_class(key: str) -> np.ndarray:
        """(posts, classes), with NaN for a gap."""
        return np.array(
            [[float(row[f"{key}_{n}"] or "nan") for n in range(len(classes))] for row in rows]
        )

    def seeds(role: str) -> list[Predictions]:
        labels = (re.fullmatch(rf"({role}(_seed\d+)?_label)(_0)?", key) for key in rows[0])
        keys = [match[1] for match in labels if match]
        if "labels" in test:
            truth, flags = each_class("class"), map(each_class, keys)
            return [Predictions.of_labels(classes, hate, truth, f * np.nan, f == 1) for f in flags]
        # A run from before thresholds were chosen gives the likeliest class.
        answers = list(map(column, keys)) or [each_class(role).argmax(axis=1)]
        return [Predictions.of_classes(classes, hate, column("class"), each) for each in answers]

    models, average_precision = {}, {}
    for role in test["classes"]:
        models[role] = seeds(role)
        stored = (test["classes"][role].get(classes[n], {}).get("average_precision") for n in hate)
        if values := [value for value in stored if value is not None]:
            average_precision[role] = fmean(values)
    return ScoredTest(test["fingerprint"], models, average_precision)


class Change(NamedTuple):
    test: str
    role: str
    score: str
    before: float
    after: float
    difference: Estimate
    seeds: tuple[int, int]
    too_few: bool = False  # whether it is the F1 of a label that has too few posts to judge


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
            pairs: dict[str, tuple[Seeds, Seeds]] = {}
            steady = [f"{role} after" for role in after.steady]
            if old and new and old.pairs_with(new):
                shared = [role for role in new.models if role in old.models and role != _REFERENCE]
                pairs = {role: (old.models[role], new.models[role]) for role in shared}
                steady += [f"{role} before" for role in before.steady]
            else:
                unpaired.append(test)
                if new and _REFERENCE in new.models:
                    by_reference.append(test)
                    pairs = {"teacher": (new.models[_REFERENCE], new.models["teacher"])}
            if pairs:
                changes += _changes(test, pairs, steady, seed=number)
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
        judged = [change.difference for change in self.changes if self.judges(change)]
        return joint_verdict(judged) if judged else None

    def judges(self, change: Change) -> bool:
        """Each label counts too, since a mean over several could hide the loss of one."""
        is_label = change.score.startswith(LABEL_F1)
        return not change.too_few if is_label else change.score == self.judged_by

    def unjudged(self, test: str, role: str) -> dict[str, tuple[float, float]]:
        """A model's figures before and after that explain a verdict, and get none themselves."""
        new = self.after.tests[test].figures(role)
        if test in self.by_reference:
            old = self.after.tests[test].figures(_REFERENCE)
        else:
            old = self.before.tests[test].figures(role)
        return {name: (old[name], new[name]) for name in new if name in old}

    @cached_property
    def losses(self) -> list[Loss]:
        """In the behavioural tests. Models that look for other classes are not compared."""
        if set(self.before.hate_classes) != set(self.after.hate_classes):
            return []
        steady = [f"{role} before" for role in self.before.steady]
        steady += [f"{role} after" for role in self.after.steady]
        return real_losses(self.before.behaviour, self.after.behaviour, steady)

    def failures(self) -> list[str]:
        """What `--fail-on-regression` fails on."""
        runs = {run.name: run for run in (self.before, self.after)}.values()
        failures = [
            f"the metrics of {run.name!r} are older than its code" for run in runs if run.stale
        ]
        if self.verdict == "worse":
            failures.append(f"{self.after.name!r} is worse than {self.opponent!r}")
        if self.losses:
            failures.append(
                f"{self.after.name!r} is worse than {self.before.name!r} in a behavioural test"
            )
        return failures


def _changes(
    test: str, pairs: Mapping[str, tuple[Seeds, Seeds]], steady: Collection[str], seed: int
) -> Iterator[Change]:
    names = {role: (f"{role} before", f"{role} after") for role in pairs}
    models = {n: runs for role in pairs for n, runs in zip(names[role], pairs[role], strict=True)}
    by_role = differences(models, [*names.values()], steady, seed)
    for (role, (old, new)), scores in zip(pairs.items(), by_role, strict=True):
        few = [f"{LABEL_F1}{name}" for name, column in new[0].by_class.items() if column.too_few]
        for score, values in scores.items():
            yield Change(test, role, score, *values, (len(old), len(new)), score in few)
