"""Turn predictions into metrics and the rows of the DVC plots."""

from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from longtail.core.files import read_json, write_json
from longtail.core.params import Params
from longtail.core.shards import read_manifest, read_shards
from longtail.core.splits import Splits
from longtail.evaluation.metrics import EvaluateSettings, solid_agreement
from longtail.evaluation.results import (
    read_labels,
    read_predictions,
    surest_mistakes,
    write_results,
)
from longtail.models.folder import TRAINING_RECORD, read_description, trained_roles
from stages.stage import run


def main(params: Params, out: Path) -> None:
    splits = Splits.load(out / "data/splits")
    models, predictions = trained_roles(out / "models"), out / "data/predictions"
    names = read_json(predictions / "models.json")

    runs: dict[str, Any] = {test: {role: {} for role in names} for test in splits.tests}
    each_label = defaultdict[str, Any](dict)
    for test, role in product(splits.tests, names):
        for name in names[role]:
            table = pq.ParquetFile(predictions / name / f"{test}.parquet").read()
            head = read_description(predictions / name)
            runs[test][role][name] = read_predictions(splits, test, table, head)
            if splits.is_combined and name == role:
                each_label[test][role] = read_labels(splits, test, table, head)
    uniqueness = Splits.load(out / "data/uniqueness").tests
    bins = {test: table["bin"].to_numpy() for test, table in uniqueness.items()}
    records = {role: read_json(path / TRAINING_RECORD) for role, path in models.items()}
    for role, record in records.items():
        if (head := read_description(predictions / role)).multi_label:
            record["labels"] = head.classes  # each has a threshold in the record
    pool, labels = out / "data/pool", out / "data/pseudo_labels"
    shards = zip(read_shards(pool, ["average"]), read_shards(labels), strict=True)
    agreement = solid_agreement(shards if read_manifest(labels)["rows"] else [])
    prevalence = params.get("evaluate", EvaluateSettings).prevalence
    write_results(out, splits, runs, bins, records, agreement, prevalence, each_label)
    mistakes = [
        {"test_set": test, **mistake}
        for test, table in splits.tests.items()
        for mistake in surest_mistakes(runs[test]["teacher"]["teacher"], table["text"].to_pylist())
    ]
    write_json(out / "data/mistakes.json", mistakes)


if __name__ == "__main__":
    run(main)
