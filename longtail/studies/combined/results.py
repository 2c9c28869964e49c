"""The finished units' results, as estimates that can be averaged and paired."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from longtail.analysis.bootstrap import Estimate
from longtail.studies.combined.row_scores import RowScores

DETOXIFY_NOTE = (
    "Differences from Detoxify are from whichever of identity_hate and toxic has the higher AUC on "
    "those very rows, which favours Detoxify."
)


class Area(NamedTuple):
    """An AUC, and the digests of the sets of rows that it was measured on."""

    estimate: Estimate
    rows: frozenset[str]


@dataclass
class Results:
    units: Mapping[str, Mapping[str, Any]]  # only those that are finished
    _areas: dict[tuple[str, str, str], Area | None] = field(default_factory=dict)

    def rows(self, unit: str, test: str) -> RowScores | None:
        scored = self.units.get(unit, {}).get("sets", {}).get(test)
        return RowScores.unpack(scored["rows"]) if scored else None

    def auc(self, unit: str, test: str, output: str) -> Area | None:
        if (key := (unit, test, output)) not in self._areas:
            rows = self.rows(unit, test)
            area = rows.auc(output) if rows else None
            self._areas[key] = Area(area, frozenset([rows.digest])) if rows and area else None
        return self._areas[key]

    def detoxify(self, name: str, test: str) -> dict[str, Area]:
        """The AUC of each of Detoxify's outputs."""
        rows = self.rows(unit := f"detoxify-{name}", test)
        outputs = rows.log_odds if rows else ()
        return {output: area for output in outputs if (area := self.auc(unit, test, output))}


def best(areas: Mapping[str, Area]) -> Area | None:
    return max(areas.values(), key=lambda area: area.estimate.value, default=None)


def mean(areas: Sequence[Area | None]) -> Area | None:
    """None unless all are there, since means over different runs could not be compared."""
    known = [area for area in areas if area]
    if len(known) < len(areas):
        return None
    value = float(np.mean([area.estimate.value for area in known]))
    resampled = np.mean([area.estimate.resampled for area in known], axis=0)
    return Area(Estimate(value, resampled), frozenset().union(*(area.rows for area in known)))


def gain(area: Area | None, over: Area | None) -> Estimate | None:
    """The paired difference, if both were measured on the same rows."""
    return area.estimate - over.estimate if area and over and area.rows == over.rows else None


def stored(figure: Mapping[str, float] | None) -> Estimate | None:
    """A figure that was stored with its interval, for display alone."""
    if not figure:
        return None
    return Estimate(figure["value"], np.repeat([figure["low"], figure["high"]], 2))
