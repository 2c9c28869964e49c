"""A table of results, as Markdown, CSV and LaTeX."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from longtail.analysis.bootstrap import Estimate
from longtail.analysis.metrics import DIGITS
from longtail.corpora.tables.writer import write_tables
from longtail.reporting import markdown
from longtail.runtime.outputs import atomic_folder, write_text

_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "*": "{*}"}
    | {"±": r"$\pm$", "≤": r"$\leq$", "≥": r"$\geq$"}
)


class Spread(NamedTuple):
    """A pooled score, and the standard deviation of the folds' own."""

    value: float
    deviation: float


class Share(float):
    """Shown as a percentage, and kept as a fraction in CSV."""


class Rounded(float):
    """A figure that was rounded when it was stored. It is shown with every digit that it has."""


def as_stored(figure: float) -> float:
    """A metric file's figure as a cell, so that it is not rounded a second time."""
    return figure if isinstance(figure, int) else Rounded(figure)


def share(part: float, whole: float) -> Share | None:
    return Share(part / whole) if whole else None


def cell_text(value: object) -> str:
    match value:
        case Spread():
            return f"{value.value:.3f} ± {value.deviation:.3f}"
        case Estimate():
            return "{} ({} to {})".format(*map(cell_text, (value.value, *value.interval)))
        case Share():
            return f"{value:.1%}"
        case Rounded():
            return f"{value:z.{DIGITS}f}"
        case float():
            return f"{value:z.3f}"
        case int():
            return f"{value:,}"
    return "" if value is None else " ".join(str(value).split())


def _fields(value: object) -> dict[str, object]:
    """A cell's CSV fields, by what each adds to the column's name."""
    if isinstance(value, Spread):
        return {"": value.value, " SD": value.deviation}
    if isinstance(value, Estimate):
        return dict(zip(("", " low", " high"), (value.value, *value.interval), strict=True))
    return {"": value}


def markdown_cell(value: object) -> str:
    return markdown.escaped(cell_text(value))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return markdown.table(header, (map(cell_text, row) for row in rows))


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    notes: Sequence[str] = ()

    def markdown(self) -> str:
        parts = [f"## {markdown_cell(self.title)}", markdown_table(self.header, self.rows)]
        return "\n\n".join([*parts, *map(markdown_cell, self.notes)]) + "\n"

    def latex(self) -> str:
        """A float that needs no package."""

        def line(row: Sequence[object]) -> str:
            return " & ".join(cell_text(cell).translate(_LATEX) for cell in row) + r" \\"

        align = "".join("l" if isinstance(cell, str) else "r" for cell in self.rows[0])
        lines = [
            r"\begin{table}[htbp]",
            rf"\caption{{{self.title.translate(_LATEX)}}}",
            r"\scriptsize",
            rf"\centerline{{\begin{{tabular}}{{{align}}}",
            *(r"\hline", line(self.header), r"\hline", *map(line, self.rows), r"\hline"),
            r"\end{tabular}}",
            *(rf"\par\smallskip {note.translate(_LATEX)}" for note in self.notes),
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def flat(self) -> pa.Table:
        """One number to a field. The notes follow the rows, in the first column."""
        columns: dict[str, list[str]] = {}
        for title, cells in zip(self.header, zip(*self.rows, strict=True), strict=True):
            fields = list(map(_fields, cells))
            for suffix in max(fields, key=len):
                values = (field.get(suffix, None) for field in fields)
                texts = [f"{v:z.4f}" if isinstance(v, float) else v for v in values]
                notes = [""] * len(self.notes) if columns else self.notes
                columns[title + suffix] = ["" if t is None else str(t) for t in (*texts, *notes)]
        return pa.table(columns)


def save_tables(target: Path, tables: Iterable[Table]) -> None:
    with atomic_folder(target) as folder:
        for table in tables:
            write_text(folder / f"{table.name}.md", table.markdown())
            write_text(folder / f"{table.name}.tex", table.latex())
            write_tables(iter([]), table.flat(), folder / f"{table.name}.csv")
