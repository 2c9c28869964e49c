"""Turn predictions into metrics and the rows of the DVC plots."""

from pathlib import Path

import pyarrow.parquet as pq

from longtail.analysis.agreement import solid_agreement
from longtail.analysis.results import outcome_of, write_results, write_training
from longtail.corpora.splits import Splits
from longtail.runtime.outputs import read_json, write_json
from longtail.runtime.params import Params
from longtail.scoring.folder import TRAINING_RECORD, trained_roles
from longtail.shards import read_shards
from stages.stage import run


def main(params: Params, out: Path) -> None:
    splits = Splits.load(out / "data/splits")
    models = trained_roles(out / "models")
    outcomes = {
        test: {
            role: outcome_of(
                splits,
                test,
                pq.ParquetFile(out / f"data/predictions/{role}/{test}.parquet").read(),
                uniqueness["bin"].to_numpy(),
            )
            for role in models
        }
        for test, uniqueness in Splits.load(out / "data/uniqueness").tests.items()
    }
    write_results(out, splits, outcomes)
    write_training(out, {role: read_json(path / TRAINING_RECORD) for role, path in models.items()})
    shards = zip(
        read_shards(out / "data/pool", ["average"]),
        read_shards(out / "data/pseudo_labels"),
        strict=True,
    )
    write_json(out / "metrics/solid_agreement.json", solid_agreement(shards))


if __name__ == "__main__":
    run(main)
