"""Pairing two runs' answers, tweet by tweet."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from longtail.analysis.bootstrap import Estimate
from longtail.analysis.headlines import HEADLINES
from longtail.analysis.verdicts import Runs, Verdict, differences, joint_verdict
from longtail.comparing.runs import Run
from longtail.runtime.errors import LongtailError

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
