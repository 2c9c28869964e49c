"""What every stage is given: a params file and an output folder."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from longtail.core.console import log, reporting_errors
from longtail.core.files import (
    copy_folder,
    files_fingerprint,
    library_fingerprint,
    remember,
    remembered,
)
from longtail.core.params import Params

CHECKED_PARAMS = "params.yaml"  # in data/inputs: the settings that `configure` last saw


def if_present(path: Path) -> Path | None:
    """For an input that the root pipeline makes, and a study may not."""
    return path if path.exists() else None


def sharing_the_baseline(
    role: str,
    work: Callable[[], None],
    recipe: dict[str, Any],
    inputs: list[Path],
    outputs: list[Path],
) -> None:
    """Do `work`, which writes a folder named `role` in each of `outputs`.

    A `linear` teacher is usually the baseline again. If the baseline's folders were made by this
    code from the same `recipe` and `inputs`, they are copied. The result is the same either way,
    so the baseline is no dependency of the teacher.
    """
    baselines = [folder / "baseline" for folder in outputs]

    def facts() -> list[object]:
        present = filter(Path.exists, [*inputs, *baselines])
        return [recipe, library_fingerprint(""), *map(files_fingerprint, present)]

    if (role, recipe["arch"]) == ("teacher", "linear") and remembered(*facts()):
        log.info("the teacher is the same as the baseline, so that is copied")
        for baseline in baselines:
            copy_folder(baseline, baseline.with_name(role))
        return
    work()
    if role == "baseline":
        remember(*facts())


def run(main: Callable[..., None], *names: str, configuring: bool = False) -> None:
    """Call `main` with the params, the folder and a positional argument for each of `names`."""
    parser = argparse.ArgumentParser(description=main.__doc__)
    parser.add_argument("--params", type=Path, default=Path("params.yaml"))
    parser.add_argument("--out", type=Path, default=Path(), help="holds data/, models/, metrics/")
    for name in names:
        parser.add_argument(name)
    arguments = parser.parse_args()
    with reporting_errors():
        if not configuring:
            _configure_if_changed(arguments.params, arguments.out)
        main(Params(arguments.params), arguments.out, *(getattr(arguments, n) for n in names))


def _configure_if_changed(params: Path, out: Path) -> None:
    """`dvc repro -s` skips `configure`, which would leave typos unseen and links to old files."""
    checked = out / "data/inputs" / CHECKED_PARAMS
    if checked.exists() and checked.read_bytes() != params.read_bytes():
        options = ["--params", str(params), "--out", str(out)]
        if status := subprocess.call([sys.executable, "-m", "stages.configure", *options]):
            raise SystemExit(status)
