"""The `study` block of each study."""

from collections.abc import Hashable
from itertools import product
from pathlib import Path
from typing import Annotated, Self, TypeVar

from pydantic import AfterValidator, Field, model_validator

from longtail import architectures
from longtail.corpora.split_settings import SplitSettings
from longtail.runtime.params import Seed, Settings
from longtail.text.vector_sources import Source
from longtail.training.settings import TrainingRecipe

TWEETEVAL = "tweeteval"
ORDER, AUTHORS = "order", "authors"  # two of the checks
T = TypeVar("T", bound=Hashable)


def _distinct(items: list[T]) -> list[T]:
    if not items or len(set(items)) < len(items):
        raise ValueError("list at least one name, and each only once")
    return items


def _architecture(name: str) -> str:
    if name not in architectures.names():
        raise ValueError(f"choose among {', '.join(architectures.names())}")
    return name


Architecture = Annotated[str, AfterValidator(_architecture)]
Names = Annotated[list[str], AfterValidator(_distinct)]
Architectures = Annotated[list[Architecture], AfterValidator(_distinct)]


class Pretraining(Settings):
    """All that decides a vector source before it meets a data set."""

    source: Source
    corpus: str
    profile: str
    seed: Seed

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())


class OffensEvalStudy(Settings):
    candidates: Architectures
    corpus: str


class Check(Settings):
    """A further experiment on one set, held against that set's cells of the matrix."""

    set: str
    architectures: list[Architecture]  # none leaves the check out


class VectorsCheck(Check):
    vectors: str


class Checks(Settings):
    vectors: VectorsCheck
    order: Check
    authors: Check


class Cell(Settings):
    """One cross-validation. `variant` is a vector source, or else ORDER or AUTHORS."""

    set: str
    arch: str
    variant: str

    @property
    def name(self) -> str:
        return f"{self.set}-{self.arch}-{self.variant}"


class Experiment(Settings):
    """All that decides a cell besides its data and vectors."""

    recipe: TrainingRecipe
    split: SplitSettings
    by_author: bool


class LongTailStudy(Settings):
    sets: Names
    architectures: Architectures
    vectors: Names
    folds: int = Field(ge=2, le=100)
    corpus: str
    checks: Checks

    @model_validator(mode="after")
    def _checks_have_controls(self) -> Self:
        for name, check in self.checks:
            if check.architectures and check.set not in self.sets:
                raise ValueError(f"checks.{name}.set is {check.set}; add it to study.sets")
            if missing := [arch for arch in check.architectures if arch not in self.architectures]:
                raise ValueError(f"checks.{name} has {missing[0]}; add it to study.architectures")
        if self.checks.vectors.architectures and self.checks.vectors.vectors in self.vectors:
            raise ValueError(
                "checks.vectors.vectors is in study.vectors already; "
                "name another, or leave that check's architectures empty"
            )
        return self

    def cells(self) -> list[Cell]:
        """The matrix, then the checks."""
        triples = list(product(self.sets, self.architectures, self.vectors))
        for name, check in self.checks:
            variant = check.vectors if isinstance(check, VectorsCheck) else name
            triples += [(check.set, arch, variant) for arch in check.architectures]
        return [Cell(set=name, arch=arch, variant=variant) for name, arch, variant in triples]
