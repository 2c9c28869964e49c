"""What the report says of the behavioural test that dresses posts as tweets."""

from collections.abc import Iterator
from typing import Any

from longtail.analysis.fitness import FEWEST_POSTS
from longtail.behaviour.dressing import UNDRESSED
from longtail.reporting.document import Caution, Grid, Heading, Part, ranged
from longtail.reporting.wording import as_label

_LEAST_RECALL_LEFT = 0.9  # under a dressing; a teacher that surely keeps less gets a warning
_DRESSINGS = {"olid_style": "@USER @USER … #MAGA URL", "sign_off": "Sign-off"}


def _dressing_label(kind: str) -> str:
    return _DRESSINGS.get(kind, as_label(kind))


def dressing_section(found: dict[str, Any], from_hatecheck: bool) -> Iterator[Part]:
    posts = "HateCheck's cases" if from_hatecheck else "test posts"
    yield Heading("Dressing", 3)
    yield (
        f"A sample of {posts} is dressed in the trimmings of a tweet, which should change no "
        "label. Recall left is the recall on the hateful posts, as a share of the recall on the "
        "same posts undressed. False alarms are the share of the non-hateful posts that are "
        "flagged. A dressing that makes every post look hateful raises both."
    )
    figures = ("recall", "left", "false_positive_rate")
    rows = [
        [role, _dressing_label(kind), *(ranged(own.get(key), "z.1%") for key in figures)]
        for role, kinds in found.items()
        for kind, own in kinds.items()
    ]
    yield Grid(["Model", "Dressing", "Recall", "Recall left", "False alarms"], rows)


def dressing_warnings(kinds: dict[str, Any]) -> Iterator[Part]:
    left = {kind: own["left"] for kind, own in kinds.items() if "left" in own}
    weak = [kind for kind in left if left[kind]["high"] < _LEAST_RECALL_LEFT]
    if weak and kinds[UNDRESSED]["recall"]["count"] >= FEWEST_POSTS:
        worst = min(weak, key=lambda kind: left[kind]["value"])
        yield Caution(
            f"The teacher keeps only {left[worst]['value']:.0%} of its recall when hateful posts "
            f'are dressed as tweets with "{_dressing_label(worst)}".'
        )
