"""What every stage is given: a params file and an output folder."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from longtail.core.console import reporting_errors
from longtail.core.params import Params

CHECKED_PARAMS = "params.yaml"  # in data/inputs: the settings that `configure` last saw


def if_present(path: Path) -> Path | None:
    """For an input that the root pipeline makes, and a study may not."""
    return path if path.exists() else None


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
