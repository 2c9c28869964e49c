"""The `split` block."""

from datetime import date
from typing import Self

from pydantic import Field, model_validator

from longtail.runtime.params import Seed, Settings


class SplitSettings(Settings):
    seed: Seed
    validation: float = Field(gt=0, lt=1)
    test: float = Field(gt=0, lt=1)
    draw_test: bool
    by_author: bool
    validation_from: date | None
    test_from: date | None
    day_first: bool | None

    @model_validator(mode="after")
    def _leaves_training(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test must add up to less than 1")
        if self.validation_from and self.test_from and self.validation_from >= self.test_from:
            raise ValueError("validation_from must come before test_from")
        if self.by_author and (self.validation_from or self.test_from):
            raise ValueError("an author writes on many dates; split by author or by date")
        return self
