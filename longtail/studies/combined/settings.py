"""The `study` and `method` blocks."""

import re
from itertools import product
from typing import Annotated, Any, NamedTuple

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from longtail.runtime.params import Seed, Settings
from longtail.studies.settings import Names

BASE = "base"  # the variant that the others are compared with
ROLES = ("teacher", "student")
Fraction = Annotated[float, Field(gt=0, lt=1)]
Changes = dict[str, Any]  # by dotted key


class Adaptation(Settings):
    learning_rate: PositiveFloat
    batch_size: PositiveInt
    mask_rate: Fraction
    head_only: float = Field(ge=0, lt=1)  # the share of the steps before the encoder learns too


class Oversampling(Settings):
    share: Fraction
    copies: int = Field(ge=2)


class Method(Settings):
    """What a variant can change besides the main pipeline's settings."""

    validation_rows: PositiveInt | None
    dressed_source: str
    dressed_posts: PositiveInt
    adaptation: Adaptation | None
    oversampling: Oversampling | None


class Detoxify(Settings):
    checkpoint: str
    sets: Names


class Run(NamedTuple):
    variant: str
    left_out: str
    seed: int

    @property
    def name(self) -> str:
        return "-".join(map(str, self))


class CombinedStudy(Settings):
    left_out: Names
    seeds: list[Seed] = Field(min_length=1)
    variants: dict[str, Changes]
    strongest: Changes
    detoxify: Detoxify

    @field_validator("variants")
    @classmethod
    def _named_well(cls, variants: dict[str, Changes]) -> dict[str, Changes]:
        if BASE not in variants:
            raise ValueError(f"add one named {BASE}, to compare the others with")
        if wrong := [name for name in variants if not re.fullmatch(r"\w+", name)]:
            raise ValueError(f"the name {wrong[0]!r} must be made of letters, digits and _")
        return variants

    def runs(self) -> list[Run]:
        return [Run(*each) for each in product(self.variants, self.left_out, self.seeds)]

    def units(self) -> list[str]:
        """The name of every unit's settings file and result file."""
        return [
            *(run.name for run in self.runs()),
            *(f"strongest-{role}" for role in ROLES),
            *(f"detoxify-{name}" for name in self.detoxify.sets),
        ]
