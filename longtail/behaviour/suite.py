"""The probes of all the behavioural tests, with an account of how they were chosen."""

from dataclasses import dataclass, field
from typing import Any

from longtail.behaviour.probe import Probe
from longtail.runtime.console import log


@dataclass
class Suite:
    probes: list[Probe] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    transfer: dict[str, Any] = field(default_factory=dict)  # each set's mapping and counts
    unavailable: list[str] = field(default_factory=list)  # checks whose files could not be fetched
    everyday: dict[str, Any] = field(default_factory=dict)  # the counts of its tweets
    dressed: str = ""  # whose posts are dressed: "hatecheck" or "test_sets"
    # For a combined model, the classes that count as offence or hate.
    offence_or_hate: list[str] = field(default_factory=list)

    def skip(self, what: str, reason: object) -> None:
        log.info("skipping %s: %s", what, reason)
        self.skipped[what] = str(reason)
