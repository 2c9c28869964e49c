"""A probe, which is one text of a behavioural test, and the counting of a model's answers."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from longtail.analysis.intervals import share_with_interval


class Probe(NamedTuple):
    check: str
    source: str  # a data set, or HateCheck's functionality
    group: str  # a target, a dialect, a disguise or a dressing
    hateful: bool
    text: str


Answers = Sequence[tuple[Probe, bool]]  # each probe, and whether it was flagged


def each(answers: Answers, key: Callable[[Probe], str], measure: Callable) -> dict[str, Any]:
    """Group the answers by `key`, and measure each group. Those with an empty key are left out."""
    groups = defaultdict(list)
    for answer in answers:
        groups[key(answer[0])].append(answer)
    return {name: measure(own) for name, own in groups.items() if name}


def rate(hits: Sequence[bool]) -> dict[str, float]:
    return share_with_interval(sum(hits), len(hits))


def flagged_share(answers: Answers) -> dict[str, float]:
    return rate([flagged for _, flagged in answers])
