"""Cross-validate one architecture on one set."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.core.files import atomic_file, write_json
from longtail.core.metrics import confusion
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.datasets.settings import SplitSettings
from longtail.models.folder import Description
from longtail.models.registry import Scorer
from longtail.text.vector_sources import VectorTable
from longtail.training.examples import model_inputs
from longtail.training.fit import Weights, fit_model, work_folder
from longtail.training.recipe import TrainingRecipe
from stages.stage import run
from studies.long_tail.folds import BY_AUTHOR, BY_TWEET, hold_out
from studies.long_tail.settings import AUTHORS, Cell, cell_recipe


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
        predicted[folds == fold] = scorer.logits(inputs).argmax(axis=1)
        log.info("fold %d: validation macro F1 %.4f", fold, record["validation_macro_f1"])
        records.append({key: value for key, value in record.items() if key != "curve"})
    return pa.table({"fold": folds, "predicted": predicted}), records


def _scorer(recipe: TrainingRecipe, splits: Splits, weights: Weights, device: str) -> Scorer:
    """The weights, loaded as a model folder's would be."""
    description = Description.uncalibrated(recipe.arch, recipe.settings, splits.classes, [])
    with TemporaryDirectory() as folder:
        weights.save(Path(folder))
        return description.load_scorer(Path(folder), device, "fp32")


def main(params: Params, out: Path, name: str, arch: str, variant: str) -> None:
    cell = Cell(set=name, arch=arch, variant=variant)
    recipe, split = cell_recipe(params, cell), params.get("split", SplitSettings)
    normalised = out / f"data/sets/{name}/data/normalised"
    folders = {source: out / "data/vectors" / name / source for source in recipe.vector_sources()}
    whole, column = Splits.load(normalised), BY_AUTHOR if variant == AUTHORS else BY_TWEET
    vectors = {source: VectorTable.load(folder) for source, folder in folders.items()}
    purpose = [column, split.model_dump(mode="json")]
    with work_folder(recipe, normalised, *folders.values(), purpose=purpose) as work:
        answers, records = cross_validate(recipe, whole, column, split, vectors, work)
    with atomic_file(out / f"data/cells/{cell.name}.parquet") as path:
        pq.write_table(answers, path)

    true, (folds, predicted) = whole.training["label"].to_numpy(), (c.to_numpy() for c in answers)
    for fold, record in zip(sorted(set(folds)), records, strict=True):
        matrix = confusion(true[folds == fold], predicted[folds == fold], len(whole.classes))
        # A row of text for each true class keeps the file short enough to read in a diff.
        rows = (" ".join(map(str, row)) for row in matrix)
        record["confusion"] = dict(zip(whole.classes, rows, strict=True))
    write_json(out / f"metrics/cells/{cell.name}.json", records)


if __name__ == "__main__":
    run(main, "name", "arch", "variant")
