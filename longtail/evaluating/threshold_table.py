"""What each threshold for hate would do, and finding the one that meets an aim."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from longtail.analysis.fitness import FEWEST_FLAGS
from longtail.runtime.errors import LongtailError

Aim = Literal["recall", "precision", "flag_rate"]
USUAL = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)


@dataclass(frozen=True)
class ThresholdTable:
    scores: np.ndarray  # a post is flagged if its score is above the threshold
    hateful: np.ndarray
    prevalence: float | None  # None is that of the posts themselves

    def __post_init__(self) -> None:
        if self.prevalence is None:
            return
        if not 0 < self.prevalence < 1:
            raise LongtailError(f"prevalence: got {self.prevalence}; give a share such as 0.01")
        if self.hateful.all() or not self.hateful.any():
            raise LongtailError("a stated prevalence needs both hateful and other posts; omit it")

    @property
    def hate_share(self) -> float:
        """The share of hateful posts that the table's rates assume."""
        return float(self.hateful.mean()) if self.prevalence is None else self.prevalence

    def _columns(self, thresholds: np.ndarray) -> dict[str, np.ndarray]:
        """A rate that has no posts to count is NaN."""
        groups = np.sort(self.scores[self.hateful]), np.sort(self.scores[~self.hateful])
        right, wrong = (len(own) - own.searchsorted(thresholds, "right") for own in groups)
        share = self.hate_share
        hits = share * right / max(1, len(groups[0]))
        flag_rate = hits + (1 - share) * wrong / max(1, len(groups[1]))
        with np.errstate(invalid="ignore"):
            rates = {"precision": hits / flag_rate, "recall": right / np.float64(len(groups[0]))}
        return rates | {"flag_rate": flag_rate, "flagged": right + wrong}

    def rows(self, thresholds: Sequence[float]) -> list[dict[str, float | None]]:
        columns = self._columns(np.array(thresholds))
        columns["flagged_per_thousand"] = 1000 * columns.pop("flag_rate")
        return [
            {"threshold": threshold}
            | {key: None if np.isnan(own[row]) else own[row].item() for key, own in columns.items()}
            for row, threshold in enumerate(thresholds)
        ]

    def choose(self, aim: Aim, wanted: float) -> tuple[float, list[str]]:
        """The highest threshold with that recall, or the lowest with that precision or flag rate.

        Also gives any warnings.
        """
        name = aim.replace("_", " ")
        if not 0 < wanted <= 1:
            raise LongtailError(f"{name}: got {wanted}; give a share such as 0.05 or 0.9")
        if aim != "flag_rate" and not self.hateful.any():
            raise LongtailError(
                f"a {name} needs hateful posts, and these have none; ask for a flag rate"
            )
        # Halfway between posts, so that rounding on another machine changes no label.
        edges = np.unique(np.r_[0, self.scores, 1])
        candidates = ((edges[1:] + edges[:-1]) / 2).clip(1e-12, 1 - 1e-12)
        columns = self._columns(candidates)
        found = columns[aim].round(12)
        meeting = np.flatnonzero(found <= wanted if aim == "flag_rate" else found >= wanted)
        if not meeting.size:
            best = found.min() if aim == "flag_rate" else np.nan_to_num(found).max()
            raise LongtailError(
                f"no threshold reaches a {name} of {wanted:g} on these posts, where the best is "
                f"{best:.3f}; ask for {'more' if aim == 'flag_rate' else 'less'}"
            )
        index = meeting[-1] if aim == "recall" else meeting[0]
        warnings = ["The threshold was chosen on these posts, so expect it to do worse on others."]
        if (flagged := columns["flagged"][index]) < FEWEST_FLAGS:
            warnings.append(f"It rests on {flagged} flagged posts, which are too few to trust.")
        return float(candidates[index]), warnings


def only_aim(
    threshold: float | None, recall: float | None, precision: float | None, flag_rate: float | None
) -> tuple[Aim, float] | None:
    aims: dict[Aim, float | None] = {
        "recall": recall,
        "precision": precision,
        "flag_rate": flag_rate,
    }
    given = [(aim, wanted) for aim, wanted in aims.items() if wanted is not None]
    if len(given) + (threshold is not None) > 1:
        raise LongtailError("give only one of a threshold, a recall, a precision and a flag rate")
    return next(iter(given), None)
