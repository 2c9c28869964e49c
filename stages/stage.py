"""What every stage is given: a params file and an output folder."""

import argparse
from collections.abc import Callable
from pathlib import Path

from longtail.core.console import reporting_errors
from longtail.core.params import Params


def if_present(path: Path) -> Path | None:
    """For an input that the root pipeline makes, and a study may not."""
    return path if path.exists() else None


def run(main: Callable[..., None], *names: str) -> None:
    """Call `main` with the params, the folder and a positional argument for each of `names`."""
    parser = argparse.ArgumentParser(description=main.__doc__)
    parser.add_argument("--params", type=Path, default=Path("params.yaml"))
    parser.add_argument("--out", type=Path, default=Path(), help="holds data/, models/, metrics/")
    for name in names:
        parser.add_argument(name)
    arguments = parser.parse_args()
    with reporting_errors():
        main(Params(arguments.params), arguments.out, *(getattr(arguments, n) for n in names))
