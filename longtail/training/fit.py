"""From a recipe and normalised tweets to trained weights, for every architecture."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from longtail.corpora.splits import Splits
from longtail.runtime.outputs import read_json
from longtail.text.vector_sources import SOURCES
from longtail.text.vector_table import VectorTable
from longtail.training.examples import Examples, pseudo_examples
from longtail.training.gold import dressed, labelled_examples, training_examples
from longtail.training.settings import TrainingRecipe
from longtail.training.weights import Weights, save_weights


def train_weights(
    recipe: TrainingRecipe,
    normalised: Path,
    target: Path,
    *,
    vectors: Path | None = None,
    pseudo_labels: Path | None = None,
) -> None:
    """Train on the `normalised` splits, and on `pseudo_labels` if the recipe is a student's.

    `vectors` holds a folder for each vector source of the architecture. Under DDP only the first
    process writes `target`.
    """
    settings = recipe.model_settings()
    splits = Splits.load(normalised)
    pseudo: Iterable[Examples] = []
    if recipe.mix and pseudo_labels:
        pseudo = pseudo_examples(pseudo_labels, splits.classes, settings, recipe.mix)
    sources = recipe.vector_sources()
    tables = {name: VectorTable.load(vectors / name) for name in sources} if vectors else {}
    with work_folder(recipe, *filter(None, [normalised, vectors, pseudo_labels])) as work:
        if fitted := fit_model(recipe, splits, tables, pseudo, work):
            weights, record = fitted
            if tables and vectors and (vectors / SOURCES).exists():
                record["vectors"] = read_json(vectors / SOURCES)
            save_weights(target, recipe, splits, pseudo_labels, weights, record)


def fit_model(
    recipe: TrainingRecipe,
    splits: Splits,
    vectors: Mapping[str, VectorTable],
    pseudo: Iterable[Examples],
    work: Path,
) -> tuple[Weights, dict[str, Any]] | None:
    """The weights and the run's record; None in DDP's other processes."""
    return _training_module(recipe).fit(
        recipe,
        gold=dressed(recipe, training_examples(recipe, splits)),
        pseudo=pseudo,
        validation=labelled_examples(recipe, splits, splits.validation),
        classes=splits.classes,
        vectors=vectors,
        work=work,
    )


def work_folder(
    recipe: TrainingRecipe, *inputs: Path, purpose: object = None
) -> AbstractContextManager[Path]:
    """The place for checkpoints, if the architecture keeps any."""
    if checkpoint_folder := getattr(_training_module(recipe), "checkpoint_folder", None):
        return checkpoint_folder(recipe, inputs, purpose)
    return nullcontext(Path(os.devnull))


def _training_module(recipe: TrainingRecipe) -> ModuleType:
    return import_module(recipe.model_settings().training_module)
