"""The `study` block, its cells, and what each cell trains."""

from itertools import product
from typing import Self

from pydantic import Field, model_validator

from longtail.core.errors import LongtailError
from longtail.core.params import Params, Settings
from longtail.training.recipe import TrainingRecipe, read_recipe
from studies.settings import Architecture, Architectures, Names, Study

ORDER, AUTHORS = "order", "authors"  # two of the checks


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


class LongTailStudy(Study):
    sets: Names
    architectures: Architectures
    vectors: Names
    folds: int = Field(ge=2, le=100)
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


def cell_recipe(params: Params, cell: Cell) -> TrainingRecipe:
    """The architecture's recipe, with the cell's vectors and word order."""
    recipe = read_recipe(params, cell.arch).for_training()
    settings = dict(recipe.settings)
    if isinstance(settings.get("vectors"), str):
        control = params.get("study.vectors", Names)[0]
        settings["vectors"] = control if cell.variant in (ORDER, AUTHORS) else cell.variant
    if cell.variant == ORDER:
        if "word_order" not in settings:
            raise LongtailError(f"study.checks.order: {cell.arch} has no word_order; leave it out")
        settings["word_order"] = "alphabetical"
    return recipe.model_copy(update={"settings": settings})
