"""Write each table of a study that has run as Markdown, CSV and LaTeX.

python -m studies.export long_tail tables
"""

import argparse
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

import pyarrow as pa

from longtail.core.console import reporting_errors
from longtail.core.errors import LongtailError
from longtail.core.files import atomic_folder, write_text
from longtail.core.params import Params
from longtail.datasets.tables.writer import write_tables
from longtail.evaluation.intervals import Estimate
from longtail.reports.document import Spread, Table

# Each study, and the last of its data that the tables need.
_STUDIES = {"long_tail": "data/errors.csv", "offenseval": "data/predictions"}


def _flat(table: Table) -> pa.Table:
    """One number to a field. The notes follow the rows, in the first column."""
    columns: dict[str, list[str]] = {}
    for title, cells in zip(table.header, zip(*table.rows, strict=True), strict=True):
        fields = list(map(_fields, cells))
        for suffix in max(fields, key=len):
            values = (field.get(suffix, None) for field in fields)
            texts = [f"{v:z.4f}" if isinstance(v, float) else v for v in values]
            notes = [""] * len(table.notes) if columns else table.notes
            columns[title + suffix] = ["" if t is None else str(t) for t in (*texts, *notes)]
    return pa.table(columns)


def _fields(value: object) -> dict[str, object]:
    """A cell's CSV fields, by what each adds to the column's name."""
    if isinstance(value, Spread):
        return {"": value.value, " SD": value.deviation}
    if isinstance(value, Estimate):
        return dict(zip(("", " low", " high"), (value.value, *value.interval), strict=True))
    return {"": value}


def save_tables(target: Path, tables: Iterable[Table]) -> None:
    with atomic_folder(target) as folder:
        for table in tables:
            write_text(folder / f"{table.name}.md", table.markdown())
            write_text(folder / f"{table.name}.tex", table.latex())
            write_tables(iter([]), _flat(table), folder / f"{table.name}.csv")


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
