"""Write each table of a study that has run as Markdown, CSV and LaTeX.

python -m studies.export long_tail tables
"""

import argparse
from importlib import import_module
from pathlib import Path

from longtail.core.console import reporting_errors
from longtail.core.errors import LongtailError
from longtail.core.params import Params
from longtail.reports.document import save_tables

# Each study, and the last of its data that the tables need.
_STUDIES = {"long_tail": "data/errors.csv", "offenseval": "data/predictions"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=list(_STUDIES))
    parser.add_argument("folder", type=Path, help="a new folder")
    arguments = parser.parse_args()
    study = Path("studies", arguments.study)
    if arguments.folder.exists():
        raise LongtailError(f"{arguments.folder} exists already; name a new folder")
    if not (study / _STUDIES[arguments.study]).exists():
        raise LongtailError(f"{study} has not run here; run `dvc repro {study}/dvc.yaml` first")
    report = import_module(f"studies.{arguments.study}.report")
    save_tables(arguments.folder, report.study_tables(Params(study / "params.yaml"), study))


if __name__ == "__main__":
    with reporting_errors():
        main()
