"""The `study` block of each study, and what their `configure` stages share."""

import re
from collections.abc import Hashable, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Self, TypeVar

from pydantic import AfterValidator, Field, model_validator

from longtail.core.errors import LongtailError
from longtail.core.files import (
    atomic_folder,
    files_fingerprint,
    library_fingerprint,
    write_json,
    write_text,
)
from longtail.core.labels import COMBINED
from longtail.core.params import Params, Seed, Settings
from longtail.core.paths import link_inputs, project_path
from longtail.datasets.pool import wants_traffic
from longtail.datasets.settings import SplitSettings
from longtail.models import registry
from longtail.text.vector_sources import FileSource, Source, TrainedSource, own_paths, read_sources
from longtail.training.recipe import Recipe, TrainingRecipe

TWEETEVAL = "tweeteval"
ORDER, AUTHORS = "order", "authors"  # two of the checks
T = TypeVar("T", bound=Hashable)


def _distinct(items: list[T]) -> list[T]:
    if not items or len(set(items)) < len(items):
        raise ValueError("list at least one name, and each only once")
    return items


def _architecture(name: str) -> str:
    if name not in registry.names():
        raise ValueError(f"choose among {', '.join(registry.names())}")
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


def check_limits(params: Params) -> None:
    if wants_traffic(params):
        raise LongtailError(
            "train.threshold is flag_rate, but this study has no traffic stage; choose another "
            "threshold, or use the root pipeline"
        )
    if params.get("data.name", str) == COMBINED:
        raise LongtailError(
            "data.name is combined, but this study scores one data set; name one, or use the root "
            "pipeline"
        )


def write_code(plan: Path, study: str) -> None:
    """Write the fingerprints that the study's stages depend on into `plan`/code."""
    root = Path(__file__).parents[1]
    pipeline = (root / "studies" / study / "dvc.yaml").read_text(encoding="utf-8")
    scripts = sorted([*root.glob("stages/*.py"), *root.glob("studies/**/*.py")])
    code = library_fingerprint("") + "".join(map(files_fingerprint, scripts))
    with atomic_folder(plan / "code") as folder:
        for module in set(re.findall(r"data/code/((?:stages|studies)[\w.]*\w)", pipeline)):
            write_text(folder / module, code)


def write_recipe(folder: Path, role: str, recipe: Recipe) -> None:
    """Packaging depends on the whole recipe, and training only on its own part."""
    write_json(folder / f"{role}.json", recipe.model_dump())
    write_json(folder / f"training/{role}.json", recipe.for_training().model_dump())


def link_vectors(
    params: Params, corpus: str, recipes: Sequence[Recipe], links: Path, plan: Path
) -> str:
    """Plan every vector source, and give the one profile that the word models share."""
    settings = [recipe.model_settings() for recipe in recipes]
    profiles = {item.profile for item in settings if item.vector_sources()} or {settings[0].profile}
    if len(profiles) > 1:
        raise LongtailError(
            f"the study's word models share their vectors, but have the profiles "
            f"{' and '.join(sorted(profiles))}; give them all one"
        )
    (profile,) = profiles
    (links / "vectors").mkdir()
    for name, source in read_sources(params).items():
        if isinstance(source, FileSource) and not source.path:
            raise LongtailError(f"embed.sources.{name}.path is empty; name a file of vectors")
        own_corpus = isinstance(source, TrainedSource) and corpus != TWEETEVAL
        paths = [project_path(corpus)] if own_corpus else own_paths(source)
        link_inputs(links / "vectors" / name, paths)
        job = Pretraining(
            source=source, corpus=corpus, profile=profile, seed=params.get("seed", Seed)
        )
        write_json(plan / f"sources/{name}.json", job.model_dump())
    return profile
