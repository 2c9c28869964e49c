"""How the settings of a run differ from the paper's."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from longtail.studies.offenseval.pool_table import PAPER_POOL
from longtail.studies.reports import departures_note, describe_vectors
from longtail.studies.settings import Pretraining
from longtail.text.vector_sources import DownloadSource
from longtail.training.settings import Recipe

_GLOVE = DownloadSource(kind="download", name="glove-twitter-50")
_EPOCHS, _STUDENT_EPOCHS, _LEARNING_RATE = 20, 2, 1e-3


def departures(plan: Path, candidates: Sequence[str], teacher: str, pool_size: int) -> str:
    found = [
        "the split is drawn here, with near-duplicates kept together",
        "the teacher is chosen on validation, not on test",
        "pseudo-labelled tweets get no class weights",
    ]
    for arch in candidates:
        recipe = Recipe.load(plan / arch / "teacher.json")
        found += _of_recipe(recipe)
        for name in recipe.model_settings().vector_sources():
            vectors = Pretraining.load(plan / f"sources/{name}.json")
            if vectors.source != _GLOVE:
                found.append(f"{name} is {describe_vectors(vectors)}")
    if pool_size != PAPER_POOL:
        found.append(f"the pool has {pool_size:,} tweets, not {PAPER_POOL:,}")
    epochs = Recipe.load(plan / teacher / "student.json").settings.get("epochs", _STUDENT_EPOCHS)
    if epochs != _STUDENT_EPOCHS:
        found.append(f"the student's epochs are {epochs}, not {_STUDENT_EPOCHS}")
    return departures_note(found)


def _of_recipe(recipe: Recipe) -> Iterator[str]:
    arch, settings = recipe.arch, recipe.settings
    if recipe.class_weights != "balanced":
        yield f"class weights are {recipe.class_weights}, not balanced"
    if recipe.loop:
        yield "batches hold tweets of similar length, padding is masked and gradients are clipped"
        if settings["weight_decay"]:
            yield f"{arch} has a weight decay of {settings['weight_decay']:g}"
        if settings["warmup"] is not None:
            yield f"{arch}'s learning rate warms up, then falls to zero"
        if recipe.loop.patience or recipe.loop.keep == "best":
            yield "validation chooses the epoch"
        if settings["epochs"] != _EPOCHS:
            yield f"{arch}'s epochs are {settings['epochs']}, not {_EPOCHS}"
        if settings["learning_rate"] != _LEARNING_RATE:
            yield f"{arch}'s learning rate is {settings['learning_rate']:g}, not {_LEARNING_RATE:g}"
    if settings.get("frozen_layers") is not None:
        yield f"{arch}'s embeddings and lowest {settings['frozen_layers']} layers are frozen"
    if arch in ("dme", "cdme"):
        yield "dme and cdme sum their weighted sources, as Kiela et al. do"
