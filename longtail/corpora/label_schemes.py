"""How the classes of one data set relate to those of a model that learns from several.

Sets disagree on what they label, so each of a set's classes allows one or more of the model's. For
example, a post that EDOS calls "not sexist" may be `neither` or `offensive`, but not `hate`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

COMBINED = "combined"  # the value of data.name
COMBINED_CLASSES = ("neither", "offensive", "hate")  # from the least severe to the most


@dataclass(frozen=True)
class LabelScheme:
    classes: list[str]
    hate_classes: list[str]
    allows: list[list[bool]]  # (the set's classes, the model's classes)

    @classmethod
    def same_as_model(cls, classes: Sequence[str], hate_classes: Sequence[str]) -> Self:
        return cls(list(classes), list(hate_classes), np.eye(len(classes), dtype=bool).tolist())

    @property
    def hate(self) -> list[int]:
        return [self.classes.index(name) for name in self.hate_classes]

    def probabilities(self, of_model: np.ndarray) -> np.ndarray:
        """For each of the set's classes, the sum of the probabilities that it allows.

        Where two classes allow the same one of the model's, the sums are scaled to add up to one.
        """
        allows = np.array(self.allows)
        sums = of_model @ allows.T
        if (allows.sum(axis=0) == 1).all():
            return sums
        return sums / sums.sum(axis=1, keepdims=True).clip(1e-30)

    def labels(self, model_labels: np.ndarray, of_model: np.ndarray) -> np.ndarray:
        """The set's class that allows each label. If several or none do, it is the likeliest."""
        fitting = np.array(self.allows).T[model_labels]
        return (self.probabilities(of_model) + 2 * fitting).argmax(axis=1)
