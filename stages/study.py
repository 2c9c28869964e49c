"""What the `configure` stages of the studies write."""

from collections.abc import Sequence
from pathlib import Path

from longtail.runtime.errors import LongtailError
from longtail.runtime.links import link_inputs
from longtail.runtime.locations import project_path
from longtail.runtime.outputs import write_json
from longtail.runtime.params import Params, Seed
from longtail.studies.settings import TWEETEVAL, Pretraining
from longtail.text.vector_sources import FileSource, TrainedSource, own_paths, read_sources
from longtail.training.settings import Recipe
from stages.configure import ROOT, write_code_fingerprints


def write_code(plan: Path, study: str) -> None:
    """Write the fingerprints that the study's stages depend on into `plan`/code."""
    write_code_fingerprints(plan / "code", ROOT / "studies" / study / "dvc.yaml")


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
