"""Turn predictions into metrics and the rows of the DVC plots."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from longtail.core.files import read_json, write_json
from longtail.core.metrics import rounded
from longtail.core.params import Params
from longtail.core.shards import read_manifest, read_shards
from longtail.core.splits import Splits
from longtail.evaluation.intervals import steady_roles
from longtail.evaluation.metrics import EvaluateSettings, unrounded_agreement
from longtail.evaluation.predictions import Outcome, surest_mistakes
from longtail.evaluation.results import (
    outcome_of,
    training_facts,
    write_details,
    write_scores,
    write_training,
)
from longtail.models.folder import TRAINING_RECORD, trained_roles
from stages.stage import run


def main(params: Params, out: Path) -> None:
    splits = Splits.load(out / "data/splits")
    models, predictions = trained_roles(out / "models"), out / "data/predictions"
    names = read_json(predictions / "models.json")

    def outcome(test: str, name: str, uniqueness: pa.Table) -> Outcome:
        table = pq.ParquetFile(predictions / name / f"{test}.parquet").read()
        return outcome_of(splits, test, table, uniqueness["bin"].to_numpy())

    runs = {
        test: {role: {n: outcome(test, n, uniqueness) for n in own} for role, own in names.items()}
        for test, uniqueness in Splits.load(out / "data/uniqueness").tests.items()
    }
    records = {role: read_json(path / TRAINING_RECORD) for role, path in models.items()}
    prevalence = params.get("evaluate", EvaluateSettings).prevalence
    write_scores(out, runs, prevalence, steady_roles(records))
    mistakes = [
        {"test_set": test, **mistake}
        for test, table in splits.tests.items()
        for mistake in surest_mistakes(runs[test]["teacher"]["teacher"], table["text"].to_pylist())
    ]
    write_json(out / "data/mistakes.json", mistakes)
    write_training(out, records)
    pool, labels = out / "data/pool", out / "data/pseudo_labels"
    shards = zip(read_shards(pool, ["average"]), read_shards(labels), strict=True)
    agreement = unrounded_agreement(shards if read_manifest(labels)["rows"] else [])
    write_json(out / "metrics/solid_agreement.json", rounded(agreement))
    unrounded = {"training": training_facts(records), "solid_agreement": agreement}
    write_details(out, splits, runs, unrounded)


if __name__ == "__main__":
    run(main)
