"""Gather the test sets' predictions: from packaging, or scored here for seeds and a reference."""

import shutil
from pathlib import Path

import pyarrow.parquet as pq

from longtail.core.console import progress
from longtail.core.files import atomic_folder, read_json, write_json
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.evaluation.metrics import EvaluateSettings
from longtail.models.folder import DESCRIPTION, trained_roles
from longtail.models.model import Model, predict_table
from longtail.models.registry import ScoringSettings
from stages.stage import run


def models_by_role(params: Params, models: Path) -> dict[str, dict[str, Path]]:
    found = {role: {role: path} for role, path in trained_roles(models).items()}
    for seed in read_json(models / "seeds/seeds.json"):
        found["teacher"][f"teacher_seed{seed}"] = models / "seeds" / seed
    for path in params.get("evaluate", EvaluateSettings).own_paths():
        found["reference"] = {"reference": path}
    return found


def main(params: Params, out: Path) -> None:
    settings, splits = params.get("predict", ScoringSettings), Splits.load(out / "data/splits")
    roles = models_by_role(params, out / "models")
    with atomic_folder(out / "data/predictions") as folder:
        write_json(folder / "models.json", {role: list(own) for role, own in roles.items()})
        for name, path in (item for own in roles.values() for item in own.items()):
            (folder / name).mkdir()
            shutil.copyfile(path / DESCRIPTION, folder / name / DESCRIPTION)
            if (packaged := out / "data/probabilities" / name).exists():
                for file in packaged.glob("*.parquet"):
                    shutil.copyfile(file, folder / name / file.name)
                continue
            model = Model.load(path, **settings.model_dump())
            with progress(name, "tweets", sum(map(len, splits.tests.values()))) as bar:
                for test, tweets in splits.tests.items():
                    table = predict_table(model, tweets, bar.update)
                    pq.write_table(table, folder / name / f"{test}.parquet")


if __name__ == "__main__":
    run(main)
