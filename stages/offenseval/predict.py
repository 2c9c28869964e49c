"""Score the candidates on the drawn test set, and teacher and student on the official ones."""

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
from longtail.studies.settings import OffensEvalStudy
from stages.stage import run


def main(params: Params, out: Path) -> None:
    settings = params.get("predict", ScoringSettings)
    splits = Splits.load(out / "data/splits")
    names = params.get("study", OffensEvalStudy).candidates
    candidates = {arch: out / "models/candidates" / arch for arch in names}
    with whole_folder(out / "data/predictions") as folder:
        for test, tweets in splits.tests.items():
            (folder / test).mkdir()
            models = candidates if test == splits.name else trained_roles(out / "models")
            for name, path in models.items():
                model = Model.load(path, device=settings.device, precision=settings.precision)
                with progress(f"{name} on {test}", "tweets", len(tweets)) as bar:
                    table = predict_table(model, tweets, bar.update)
                pq.write_table(table, folder / test / f"{name}.parquet")


if __name__ == "__main__":
    run(main)
