"""The `split` block."""

from datetime import date
from typing import Self

from pydantic import Field, model_validator

from longtail.corpora.data_settings import CUSTOM, DataSettings
from longtail.corpora.label_schemes import COMBINED
from longtail.corpora.unused_settings import unused_warnings
from longtail.runtime.errors import LongtailError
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
        if self.by_author and self.by_date:
            raise ValueError("by_author cannot be combined with a split by date; choose one")
        return self

    @property
    def by_date(self) -> bool:
        return bool(self.validation_from or self.test_from)

    def check_against(self, data: DataSettings) -> None:
        if self.draw_test and data.test_path:
            raise LongtailError(
                "split.draw_test would replace data.test_path; set only one of them"
            )
        if data.name != COMBINED:
            return
        remedies = {
            "by_author": "set by_author for a source in data.sources instead",
            "draw_test": "set it to false",
            **dict.fromkeys(("validation_from", "test_from"), "set it to null"),
        }
        for key, remedy in remedies.items():
            if getattr(self, key):
                raise LongtailError(f"split.{key} does not work with data.name combined; {remedy}")

    def unused(self, data: DataSettings) -> list[str]:
        """A warning for each setting that was changed but has no effect."""
        reasons = {}
        if self.validation_from:
            reasons["validation"] = "split.validation_from chooses the validation set"
        elif data.has_validation_set:
            reasons["validation"] = "the data has a validation set of its own"
        if self.test_from:
            reasons["test"] = "split.test_from chooses the test set"
        elif data.has_test_set and not self.draw_test:
            reasons["test"] = "the data has a test set of its own, and split.draw_test is false"
        capped = any(data.sources[name].limit for name in data.training_sources())
        if "validation" in reasons and "test" in reasons and not capped:
            reasons["seed"] = "no split is drawn at random"
        if not data.has_test_set:
            reasons["draw_test"] = "a test set is always drawn for data that has none"
        if not self.by_date:
            reasons["day_first"] = "neither split.validation_from nor split.test_from is set"
        elif data.name != CUSTOM:
            reasons["day_first"] = f"the dates of {data.name} come from its tweet IDs"
        return unused_warnings("split", self, reasons)
