"""Train the teacher again with each of `seeds`, so that comparisons can allow for their luck."""

import shutil
import subprocess
import sys
from pathlib import Path

from longtail.core.files import (
    atomic_folder,
    files_fingerprint,
    fingerprint,
    library_fingerprint,
    write_json,
)
from longtail.core.params import Params, Seed
from longtail.core.paths import resumable_work
from longtail.training.recipe import TRAINING_PACKAGES, role_recipe
from stages import one_seed
from stages.stage import run

_INPUTS = ("inputs/teacher", "normalised", "vectors/teacher")


def main(params: Params, out: Path) -> None:
    recipe = role_recipe(params, "teacher").for_training()
    seeds = [str(seed) for seed in sorted(set(params.get("seeds", list[Seed])) - {recipe.seed})]
    inputs = [files_fingerprint(out / "data" / name) for name in _INPUTS]
    code = library_fingerprint(*TRAINING_PACKAGES), files_fingerprint(Path(one_seed.__file__))
    with resumable_work("seeds", fingerprint(recipe.model_dump(), inputs, code)) as work:
        for seed in seeds:
            # A command of its own, because DDP starts its other processes by repeating the command.
            command = [sys.executable, "-m", one_seed.__name__, "--params", str(params.path)]
            command += ["--out", str(out), seed, str(work / seed)]
            if not (work / seed).exists() and (status := subprocess.run(command).returncode):
                raise SystemExit(status)
        with atomic_folder(out / "data/weights/seeds") as folder:
            write_json(folder / "seeds.json", seeds)
            for seed in seeds:
                shutil.copytree(work / seed, folder / seed)


if __name__ == "__main__":
    run(main)
