"""From a recipe and normalised tweets to a model folder."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

from longtail import architectures
from longtail.corpora.splits import Splits
from longtail.runtime.fingerprints import code_fingerprint, files_fingerprint, fingerprint
from longtail.runtime.locations import cache_folder, project_path, resumable_work
from longtail.text.vector_table import VectorTable
from longtail.training.examples import Examples, gold_examples, model_inputs, pseudo_examples
from longtail.training.saving import save_model
from longtail.training.settings import Recipe


def train_model(
    recipe: Recipe,
    normalised: Path,
    target: Path,
    *,
    vectors: Path | None = None,
    pseudo_labels: Path | None = None,
    bias_probes: Path | None = None,
) -> None:
    """Train on the `normalised` splits, and on `pseudo_labels` if the recipe is a student's.

    `vectors` holds a folder for each vector source of the architecture. With `bias_probes`, the
    model's card also gives its biases and its test scores.
    """
    settings = recipe.model_settings()
    splits = Splits.load(normalised)
    pseudo: Iterable[Examples] = []
    if recipe.mix and pseudo_labels:
        pseudo = pseudo_examples(pseudo_labels, splits.classes, settings, recipe.mix)
    sources = settings.vector_sources()
    tables = {name: VectorTable.load(vectors / name) for name in sources} if vectors else {}
    with work_folder(recipe, *filter(None, [normalised, vectors, pseudo_labels])) as work:
        if fitted := fit_model(recipe, splits, tables, pseudo, work):
            save_model(target, recipe, splits, pseudo_labels, bias_probes, *fitted)


def fit_model(
    recipe: Recipe,
    splits: Splits,
    vectors: Mapping[str, VectorTable],
    pseudo: Iterable[Examples],
    work: Path,
) -> tuple[Any, dict[str, Any]] | None:
    """The network or scorer, and the run's record; None in DDP's other processes."""
    settings = recipe.model_settings()
    gold, validation = (
        gold_examples(
            model_inputs(table, settings),
            table["label"].to_numpy(),
            len(splits.classes),
            recipe.class_weights,
        )
        for table in (splits.training, splits.validation)
    )
    if recipe.arch in architectures.ESTIMATORS:
        return import_module(f"{__package__}.{recipe.arch}").fit(recipe, gold, pseudo, validation)

    from longtail.training.network import fit_network

    return fit_network(recipe, splits.classes, vectors, gold, pseudo, validation, work)


def work_folder(
    recipe: Recipe, *inputs: Path, purpose: object = None
) -> AbstractContextManager[Path]:
    """The place for checkpoints, which an interrupted run with the same inputs finds again."""
    if recipe.loop is None:
        return nullcontext(Path(os.devnull))  # scikit-learn fits in one go

    from pytorch_lightning.utilities import rank_zero_only

    from longtail.training.launchers import launch
    from longtail.training.network import placement

    place = placement(recipe.loop)
    checkpoints = map(project_path, recipe.model_settings().checkpoints())
    key = fingerprint(
        recipe.model_dump(),
        purpose,
        place,
        launch(place[2])[0],  # the steps of an epoch depend on the number of machines
        code_fingerprint(__name__),
        [files_fingerprint(path) for path in (*inputs, *filter(Path.is_dir, checkpoints))],
    )
    # Under DDP every process runs this function, and the first owns the folder.
    if rank_zero_only.rank == 0:  # type: ignore[attr-defined]
        return resumable_work("training", key)
    return nullcontext(cache_folder() / "training" / key)
