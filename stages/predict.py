"""Score every test set's raw text with every model."""

from pathlib import Path

import pyarrow.parquet as pq

from longtail.corpora.splits import Splits
from longtail.runtime.console import progress
from longtail.runtime.outputs import whole_folder
from longtail.runtime.params import Params
from longtail.scoring.folder import trained_roles
from longtail.scoring.model import Model
from longtail.scoring.predictions import predict_table
from longtail.scoring.settings import ScoringSettings
from stages.stage import run


def main(params: Params, out: Path) -> None:
    settings = params.get("predict", ScoringSettings)
    tests = Splits.load(out / "data/splits").tests
    with whole_folder(out / "data/predictions") as folder:
        for role, path in trained_roles(out / "models").items():
            model = Model.load(path, device=settings.device, precision=settings.precision)
            (folder / role).mkdir()
            with progress(role, "tweets", sum(map(len, tests.values()))) as bar:
                for name, test in tests.items():
                    table = predict_table(model, test, bar.update)
                    pq.write_table(table, folder / role / f"{name}.parquet")


if __name__ == "__main__":
    run(main)
