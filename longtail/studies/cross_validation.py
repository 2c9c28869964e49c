"""Training on all folds but one and scoring that one, for each in turn."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.corpora.split_settings import SplitSettings
from longtail.corpora.splits import Splits
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError
from longtail.scoring.folder import Description
from longtail.scoring.scorer import Scorer
from longtail.studies.folds import hold_out
from longtail.text.vector_table import VectorTable
from longtail.training.examples import model_inputs
from longtail.training.fit import fit_model
from longtail.training.settings import TrainingRecipe
from longtail.training.weights import Weights


def cross_validate(
    recipe: TrainingRecipe,
    whole: Splits,
    column: str,
    split: SplitSettings,
    vectors: Mapping[str, VectorTable],
    work: Path,
) -> tuple[pa.Table, list[dict[str, Any]]]:
    """Each tweet's fold and held-out label, in the set's order, and each fold's training record."""
    if column not in whole.training.column_names:
        raise LongtailError(
            f"too few authors of {whole.name} are known to keep them apart; hydrate it from "
            "archives that have author_id, or name another set in study.checks.authors"
        )
    folds = whole.training[column].to_numpy()
    predicted, records = np.empty(len(folds), np.int64), []
    for fold in np.unique(folds).tolist():
        splits = hold_out(whole, column, fold, split)
        fitted = fit_model(recipe, splits, vectors, [], work / str(fold))
        assert fitted is not None  # a study trains in one process
        weights, record = fitted
        inputs = model_inputs(splits.tests[whole.name], recipe.model_settings())
        scorer = _scorer(recipe, splits, weights, record["device"])
        predicted[folds == fold] = scorer.probabilities(inputs).argmax(axis=1)
        log.info("fold %d: validation macro F1 %.4f", fold, record["validation_macro_f1"])
        records.append({key: value for key, value in record.items() if key != "curve"})
    return pa.table({"fold": folds, "predicted": predicted}), records


def _scorer(recipe: TrainingRecipe, splits: Splits, weights: Weights, device: str) -> Scorer:
    """The weights, loaded as a model folder's would be."""
    description = Description.uncalibrated(recipe.arch, recipe.settings, splits.classes, [])
    with TemporaryDirectory() as folder:
        weights.save(Path(folder))
        return description.load_scorer(Path(folder), device, "fp32")
