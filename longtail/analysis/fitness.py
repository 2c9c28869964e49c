"""Whether a model is fit to use, and why not. docs/comparing.md lists the rules."""

from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from longtail.analysis.flags import Flags

FEWEST_FLAGS = 10  # a rate that is counted from fewer posts may be out by a factor of two
_LEAST_RECALL = 0.1
_MOST_FALSE_ALARMS = 0.3
_MOST_FOR_A_GROUP = 0.25
_USEFUL_MARGIN, _WIDEST_MARGIN = 0.05, 0.08
_FEWEST_HATEFUL = 50


class Fitness(IntEnum):
    FIT = 0
    LIMITED = 1
    UNPROVEN = 2
    UNFIT = 3


class Concern(NamedTuple):
    level: Fitness
    reason: str  # one or more sentences, in which "it" is the model


_VERDICTS = {
    Fitness.FIT: "is fit to use for ranking posts for people to review.",
    Fitness.LIMITED: "is fit to use for ranking posts for people to review, within these limits.",
    Fitness.UNPROVEN: "has not been shown to be fit to use.",
    Fitness.UNFIT: "is not fit to use.",
}

TestResult = tuple[np.ndarray, Sequence[int]]  # a confusion matrix, and its hateful classes


def judge(
    subject: str,
    tests: Mapping[str, TestResult],
    validation_flags: int | None = None,
    hatecheck: Mapping[str, Any] | None = None,
) -> tuple[str, list[Concern]]:
    """A sentence about the `subject`, such as "The teacher", and the concerns, gravest first.

    A fault that shows on fewer than half of the test sets is a limit, and does not decide.
    """
    by_test = [list(_on_test(name, *result)) for name, result in tests.items()]
    concerns = []
    for concern in (concern for own in by_test for concern in own):
        sharing = sum(any(other.level >= concern.level for other in own) for own in by_test)
        decides = 2 * sharing >= len(tests)
        concerns.append(concern if decides else concern._replace(level=Fitness.LIMITED))
    if not tests:
        concerns.append(Concern(Fitness.UNPROVEN, "It has not been scored on a test set."))
    if validation_flags is not None and validation_flags < FEWEST_FLAGS:
        reason = (
            f"Its threshold flags only {validation_flags} of the validation posts, too few "
            "to tell how it will do. Label more posts, or ask train.threshold for less."
        )
        concerns.append(Concern(Fitness.UNPROVEN, reason))
    concerns += _on_groups(hatecheck or {})
    concerns.sort(key=lambda concern: -concern.level)
    return f"{subject} {_VERDICTS[concerns[0].level if concerns else Fitness.FIT]}", concerns


def _on_test(name: str, matrix: np.ndarray, hate: Sequence[int]) -> Iterator[Concern]:
    flags, posts = Flags.of(matrix, hate), int(matrix.sum())
    rates = flags.rates()
    if flags.hateful and flags.right < _LEAST_RECALL * flags.hateful:
        reason = f"On {name} it finds only {flags.right:,} of the {flags.hateful:,} hateful posts."
        yield Concern(Fitness.UNFIT, reason)
    accuracy, majority = matrix.trace() / posts, matrix.sum(axis=1).max() / posts
    below = (
        f"It is right on {accuracy:.1%} of the posts, where always answering the commonest class "
        f"is right on {majority:.1%}."
    )
    false_alarms = rates.get("false_positive_rate", {}).get("value", 0)
    if accuracy <= majority and flags.wrong:
        flagged = (
            f"On {name} it flags {rates['flag_rate']['value']:.0%} of all posts, and "
            f"{1 - rates['precision']['value']:.0%} of those flags are wrong."
        )
        by_chance = 0 < flags.hateful / posts >= rates["precision"]["value"]
        grave = by_chance or false_alarms > _MOST_FALSE_ALARMS
        yield Concern(Fitness.UNFIT if grave else Fitness.LIMITED, f"{flagged} {below}")
    elif false_alarms > _MOST_FALSE_ALARMS:
        yield Concern(Fitness.LIMITED, f"On {name} it flags {false_alarms:.0%} of the other posts.")
    yield from _on_size(name, flags)


def _on_size(name: str, flags: Flags) -> Iterator[Concern]:
    if not 0 < flags.hateful < sum(flags):
        lacking = "harmless" if flags.hateful else "hateful"
        yield Concern(Fitness.UNPROVEN, f"There is no {lacking} post in {name}.")
    elif (margin := flags.f1_margin()) > _WIDEST_MARGIN or flags.hateful < _FEWEST_HATEFUL:
        # An interval narrows with the square root of the number of posts.
        times = max((margin / _USEFUL_MARGIN) ** 2, 2 * _FEWEST_HATEFUL / flags.hateful)
        yield Concern(
            Fitness.UNPROVEN,
            f"There are only {flags.hateful:,} hateful posts in {name}, so the F1 of its flags "
            f"is known only to within {margin:.2f}. A useful interval, within {_USEFUL_MARGIN}, "
            f"needs about {_round_up(times * sum(flags)):,} labelled test posts, of which "
            f"{_round_up(times * flags.hateful):,} would be hateful.",
        )


def _round_up(count: float) -> int:
    """To two significant digits."""
    unit = 10 ** max(0, len(str(ceil(count))) - 2)
    return ceil(count / unit) * unit


def _on_groups(hatecheck: Mapping[str, Any]) -> Iterator[Concern]:
    passed = hatecheck.get("non_hateful", {}).get("target", {})
    groups = [
        f"{1 - rate['value']:.0%} of those about {group}"
        for group, rate in sorted(passed.items(), key=lambda item: item[1]["value"])
        if 1 - rate["high"] > _MOST_FOR_A_GROUP
    ]
    if groups:
        reason = f"Of HateCheck's non-hateful sentences, it flags {', '.join(groups)}."
        yield Concern(Fitness.LIMITED, reason)
