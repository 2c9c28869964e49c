"""One text of a behavioural test."""

from typing import NamedTuple


class Probe(NamedTuple):
    check: str
    source: str  # a data set, or HateCheck's functionality
    group: str  # a target, a dialect or a disguise
    hateful: bool
    text: str
