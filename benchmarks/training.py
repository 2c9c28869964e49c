"""Time a network's training on real tweets, after the pipeline has prepared them.

    dvc exp run -S model.arch=cnn_gru
    python benchmarks/training.py

The rate is training tweets over the whole fit, with tokenising, validation and checkpoints. Run it
on an idle machine.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from longtail.core.hardware import share_cores
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.text.vector_sources import VectorTable
from longtail.training.fit import fit_model
from longtail.training.recipe import role_recipe


def main() -> None:
    share_cores()  # as a stage does, before torch is imported
    import torch

    from longtail.training import trainer  # noqa: F401 (importing Lightning is not training)

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(), help="the folder of a pipeline run")
    out = parser.parse_args().out
    data, recipe = out / "data", role_recipe(Params(out / "params.yaml"), "teacher")
    splits = Splits.load(data / "normalised")
    if recipe.loop is None:
        parser.error(f"{recipe.arch} is not a network")
    sources = recipe.model_settings().vector_sources()
    vectors = {name: VectorTable.load(data / "vectors/teacher" / name) for name in sources}
    with tempfile.TemporaryDirectory() as work:
        start = time.perf_counter()
        fitted = fit_model(recipe, splits, vectors, [], Path(work))
        seconds = time.perf_counter() - start
    if fitted:
        record = fitted[1]
        tweets = record["gold_rows"] * record["curve"][-1]["epoch"]
        result = {
            "arch": recipe.arch,
            "data_set": splits.name,
            "device": record["device_model"],
            "precision": record["precision"],
            "threads": torch.get_num_threads(),
            "seconds": round(seconds, 1),
            "tweets_per_second": round(tweets / seconds),
        }
        print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
