"""What the `study` blocks have in common, and the vector sources that they make ready."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Annotated, Self, TypeVar

from pydantic import AfterValidator

from longtail.core.errors import LongtailError
from longtail.core.params import Params, Seed, Settings
from longtail.core.paths import link_inputs, project_path
from longtail.models import registry
from longtail.text.profiles import Profile
from longtail.text.vector_sources import FileSource, Source, TrainedSource, own_paths, read_sources
from longtail.training.recipe import Recipe

TWEETEVAL = "tweeteval"
_T = TypeVar("_T", bound=Hashable)


def _distinct(items: list[_T]) -> list[_T]:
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


class Study(Settings):
    corpus: str
    profile: Profile


class Pretraining(Settings):
    """All that decides a vector source before it meets a data set."""

    source: Source
    corpus: str
    profile: str
    seed: Seed

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())


def pretrainings(params: Params) -> dict[str, Pretraining]:
    """One for each name under embed.sources."""
    corpus, profile = params.get("study.corpus", str), params.get("study.profile", Profile)
    seed = params.get("seed", Seed)
    return {
        name: Pretraining(source=source, corpus=corpus, profile=profile, seed=seed)
        for name, source in read_sources(params).items()
    }


def link_vectors(params: Params, recipes: Sequence[Recipe], folder: Path) -> None:
    """Check that the models can share the vector sources, and link to the files behind each."""
    profile = params.get("study.profile", Profile)
    for recipe in recipes:
        settings = recipe.model_settings()
        if settings.vector_sources() and settings.profile != profile:
            raise LongtailError(
                f"model.{recipe.arch}.profile is {settings.profile}, but the word models share "
                f"vectors for study.profile, which is {profile}; make the two the same"
            )
    folder.mkdir()
    for name, job in pretrainings(params).items():
        if isinstance(job.source, FileSource) and not job.source.path:
            raise LongtailError(f"embed.sources.{name}.path is empty; name a file of vectors")
        reads_corpus = isinstance(job.source, TrainedSource) and job.corpus != TWEETEVAL
        paths = [project_path(job.corpus)] if reads_corpus else own_paths(job.source)
        link_inputs(folder / name, paths)
