"""Score the candidates on the drawn test set, and teacher and student on the last one."""

import shutil
from pathlib import Path

import pyarrow.parquet as pq

from longtail.core.console import progress
from longtail.core.files import atomic_folder, write_json
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.models.folder import DESCRIPTION, trained_roles
from longtail.models.model import Model, predict_table
from longtail.models.registry import ScoringSettings
from stages.stage import run
from studies.offenseval.settings import OffensEvalStudy


def main(params: Params, out: Path) -> None:
    settings = params.get("predict", ScoringSettings)
    splits = Splits.load(out / "data/splits")
    names = params.get("study", OffensEvalStudy).candidates
    by_test = {splits.name: {arch: out / "models/candidates" / arch for arch in names}}
    # The official test, or the drawn one if the set has no other.
    last = next((test for test in splits.tests if test != splits.name), splits.name)
    by_test[last] = by_test.get(last, {}) | trained_roles(out / "models")
    with atomic_folder(out / "data/predictions") as folder:
        write_json(folder / "models.json", {test: list(each) for test, each in by_test.items()})
        for test, models in by_test.items():
            (folder / test).mkdir()
            tweets = splits.tests[test]
            for name, path in models.items():
                model = Model.load(path, device=settings.device, precision=settings.precision)
                with progress(f"{name} on {test}", "tweets", len(tweets)) as bar:
                    table = predict_table(model, tweets, bar.update)
                pq.write_table(table, folder / test / f"{name}.parquet")
                (folder / name).mkdir(exist_ok=True)
                shutil.copyfile(path / DESCRIPTION, folder / name / DESCRIPTION)


if __name__ == "__main__":
    run(main)
