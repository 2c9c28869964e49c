"""A model's flags as a moderator counts them: precision, recall and false alarms."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from longtail.analysis.bootstrap import RESAMPLES
from longtail.analysis.intervals import share_with_interval


class Flags(NamedTuple):
    """A flag is any hateful class, and it is right if the post is in any hateful class."""

    right: int
    wrong: int
    missed: int
    passed: int

    @classmethod
    def of(cls, matrix: np.ndarray, hate: Sequence[int]) -> Self:
        """From a confusion matrix, whose rows are the true classes."""
        hateful = np.isin(np.arange(len(matrix)), hate)
        cells = ((hateful, hateful), (~hateful, hateful), (hateful, ~hateful), (~hateful, ~hateful))
        return cls(*(int(matrix[rows][:, columns].sum()) for rows, columns in cells))

    @property
    def hateful(self) -> int:
        return self.right + self.missed

    def rates(self) -> dict[str, dict[str, float]]:
        """Each rate that has any posts to count, with Wilson's interval."""
        counts = {
            "precision": (self.right, self.right + self.wrong),
            "recall": (self.right, self.hateful),
            "false_positive_rate": (self.wrong, self.wrong + self.passed),
            "flag_rate": (self.right + self.wrong, sum(self)),
        }
        return {name: share_with_interval(*pair) for name, pair in counts.items() if pair[1]}

    def f1_margin(self) -> float:
        """Half the width of a 95% interval for the flags' F1.

        It is from Jeffreys's posterior, since resampling finds no doubt in a set with no mistakes.
        """
        drawn = np.random.default_rng(0).dirichlet(np.array(self) + 0.5, RESAMPLES)
        right, wrong, missed, _ = drawn.T
        return float(
            np.ptp(np.quantile(2 * right / (2 * right + wrong + missed), [0.025, 0.975])) / 2
        )
