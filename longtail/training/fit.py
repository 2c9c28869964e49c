"""From a recipe and normalised tweets to word vectors, and to a folder of trained weights."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from longtail.core.console import log, progress
from longtail.core.files import atomic_copy, atomic_folder, read_json, write_json
from longtail.core.paths import project_path
from longtail.core.shards import read_shards
from longtail.core.splits import Splits, label_columns
from longtail.models.model import Model, predict_table
from longtail.text import duplicates
from longtail.text.profiles import PROFILES, save_normaliser
from longtail.text.vector_sources import SOURCES, VectorRequest, VectorTable
from longtail.training.augmenting import augmented
from longtail.training.examples import (
    Examples,
    labelled_examples,
    pseudo_examples,
    training_examples,
)
from longtail.training.recipe import TrainingRecipe

RECORD = "record.json"  # the run's device, rows and learning curve
_TAUGHT = "_splits"  # among the pseudo-labels, where readers of Parquet skip such a name


class Weights(Protocol):
    def save(self, folder: Path) -> None:
        """Write the files that the architecture's `load_scorer` reads."""


def write_vectors(
    requests: Mapping[Path, VectorRequest], splits: Splits, pool: Path | None, seed: int
) -> None:
    """Fill each request's folder. Vectors that several of them ask for are built once."""
    built: dict[tuple[str, str], VectorTable] = {}
    for folder, request in requests.items():
        write_json(folder / SOURCES, request.model_dump()["sources"])
        for name, source in request.sources.items():
            from longtail.text.vectors import build_vectors  # gensim is slow to import

            if (key := (request.profile, name)) not in built:
                built[key] = build_vectors(
                    source,
                    splits.training[request.profile].to_pylist(),
                    _texts(read_shards(pool, ["text"])) if pool else [],
                    profile=request.profile,
                    common_words=request.common_words,
                    seed=seed,
                )
                log.info("%s: %d words, %d wide", name, *built[key].matrix.shape)
            built[key].save(folder / name)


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
    if recipe.finished:
        _copy_finished(Path(recipe.finished), target)
        return
    settings = recipe.model_settings()
    splits = Splits.load(taught_splits(pseudo_labels) or normalised)
    pseudo: Iterable[Examples] = []
    if recipe.mix and pseudo_labels:
        pseudo = pseudo_examples(pseudo_labels, splits.classes, settings, recipe.mix)
    sources = recipe.vector_sources()
    tables = {name: VectorTable.load(vectors / name) for name in sources} if vectors else {}
    with work_folder(recipe, *filter(None, [normalised, vectors, pseudo_labels])) as work:
        if fitted := fit_model(recipe, splits, tables, pseudo, work):
            weights, record = fitted
            record["gold_rows"] = len(splits.training)  # each once, whatever its source's passes
            if tables and vectors and (vectors / SOURCES).exists():
                record["vectors"] = read_json(vectors / SOURCES)
            _save_weights(target, recipe, splits, pseudo_labels, weights, record)


def _copy_finished(model: Path, target: Path) -> None:
    with atomic_copy(model, target) as folder:
        write_json(folder / RECORD, {"gold_rows": 0, "pseudo_rows": 0, "curve": []})


def write_taught_splits(teacher: Model, splits: Splits, pseudo_labels: Path) -> None:
    """Put a finished teacher's answers in place of the gold labels, for its student.

    The student then has the teacher's classes, and its thresholds are chosen to match its flags.
    """
    head, tables = teacher.description, []
    with progress("labelling", "tweets", len(splits.training) + len(splits.validation)) as bar:
        for table in (splits.training, splits.validation):
            answers = predict_table(teacher, table.select(["id", "text"]), bar.update)
            shares = np.column_stack([answers[f"p_{name}"] for name in head.classes])
            columns = label_columns(head.flags(shares), shares)
            kept = [name for name in table.column_names if name in ("id", "text", *PROFILES)]
            tables.append(pa.table({name: table[name] for name in kept} | columns))
    name, classes = f"the teacher's labels for {splits.name}", (head.classes, head.hate_classes)
    taught = Splits(name, *classes, tables[0], tables[1], {}, multi_label=head.multi_label)
    taught.save(pseudo_labels / _TAUGHT)


def taught_splits(pseudo_labels: Path | None) -> Path | None:
    return pseudo_labels / _TAUGHT if pseudo_labels and (pseudo_labels / _TAUGHT).exists() else None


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
        gold=augmented(recipe, training_examples(recipe, splits)),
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


def _save_weights(
    target: Path,
    recipe: TrainingRecipe,
    splits: Splits,
    pool: Path | None,
    weights: Weights,
    record: dict[str, Any],
) -> None:
    with atomic_folder(target) as folder:
        weights.save(folder)
        save_normaliser(recipe.settings["profile"], folder)
        seen = {
            duplicates.GOLD: [splits.training, splits.validation],
            duplicates.POOL: read_shards(pool, ["text"]) if pool else None,
        }
        for name, tables in seen.items():
            earlier = project_path(recipe.start.folder) / name if recipe.start else None
            if tables or (earlier and earlier.exists()):
                inherited = duplicates.read_hashes(earlier) if earlier else ()
                duplicates.save_hashes(folder / name, _texts(tables or []), inherited)
        write_json(folder / RECORD, record)
    log.info("trained %s: validation macro F1 %.4f", recipe.arch, record["validation_macro_f1"])


def _texts(tables: Iterable[pa.Table]) -> Iterator[str]:
    return (text for table in tables for text in table["text"].to_pylist())
