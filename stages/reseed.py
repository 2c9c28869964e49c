"""Train the teacher again with each of `seeds`, so that comparisons can allow for their luck."""

import shutil
import subprocess
import sys
from pathlib import Path

from longtail.core.files import (
    atomic_folder,
    code_fingerprint,
    files_fingerprint,
    fingerprint,
    write_json,
)
from longtail.core.params import Params, Seed
from longtail.core.paths import resumable_work
from longtail.training.recipe import TrainingRecipe
from stages import one_seed
from stages.stage import run

_INPUTS = ("recipes/training/teacher.json", "inputs/teacher", "normalised", "vectors/teacher")


def main(params: Params, out: Path) -> None:
    own = TrainingRecipe.load(out / "data/recipes/training/teacher.json").seed
    seeds = [str(seed) for seed in sorted(set(params.get("seeds", list[Seed])) - {own})]
    inputs = [files_fingerprint(out / "data" / name) for name in _INPUTS]
    with resumable_work("seeds", fingerprint(inputs, code_fingerprint(one_seed.__name__))) as work:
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
