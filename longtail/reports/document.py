"""A report's parts, such as tables and pictures, and writing them as Markdown or HTML."""

import base64
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from longtail.core.files import atomic_folder, read_json, write_text
from longtail.core.metrics import DIGITS
from longtail.datasets.tables.writer import write_tables
from longtail.evaluation.intervals import Estimate

# An underscore between letters, as in cnn_gru, is no emphasis.
_MARKUP = r"[\\|<>*`\[\]&~$]|(?<![^\W_])_|_(?![^\W_])"


def escaped(text: str) -> str:
    return re.sub(_MARKUP, r"\\\g<0>", " ".join(text.split()))


def table(header: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    lines = (map(escaped, row) for row in [header, ["---"] * len(header), *rows])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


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
    return escaped(cell_text(value))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return table(header, (map(cell_text, row) for row in rows))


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


class Heading(NamedTuple):
    text: str
    level: int = 2


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


class Picture(NamedTuple):
    name: str  # of a PNG in plots/
    description: str


class Caution(NamedTuple):
    text: str


Part = str | Heading | Grid | Picture | Caution


def ranged(figure: Mapping[str, float] | None, form: str = "z.3f") -> str:
    """A value with its interval, and with its counts if it has them."""
    if not figure:
        return ""
    counts = f", {figure['count']:,} of {figure['of']:,}" if "of" in figure else ""
    return f"{figure['value']:{form}} ({figure['low']:{form}} to {figure['high']:{form}}){counts}"


def read_unrounded(metrics: Path, name: str) -> dict[str, Any]:
    """The figures of the metric file `name` before rounding, from their copy in details.json.

    A run of release 0.1.0 has no such copy, so its rounded figures are given, marked as such.
    """
    copies = read_json(metrics / "details.json").get("unrounded", {})
    if name in copies:
        return copies[name]
    return json.loads((metrics / f"{name}.json").read_bytes(), parse_float=Rounded)


def as_markdown(parts: Iterable[Part]) -> str:
    def one(part: Part) -> str:
        match part:
            case Heading():
                return f"{'#' * part.level} {markdown_cell(part.text)}"
            case Grid():
                return markdown_table(*part)
            case Picture():
                return f"![{part.description}](../plots/{part.name}.png)"
            case Caution():
                return f"**Warning:** {markdown_cell(part.text)}"
        return markdown_cell(part)

    return "\n\n".join(map(one, parts)) + "\n"


_TEMPLATE, _STYLESHEET = "report.html.j2", "report.css"


def as_html(parts: Sequence[Part], plots: Path, mistakes: Sequence[Mapping[str, Any]]) -> str:
    """The first of `parts` is the page's title. The pictures in `plots` are embedded."""
    title, *rest = parts
    images = {
        part.name: base64.b64encode((plots / f"{part.name}.png").read_bytes()).decode()
        for part in rest
        if isinstance(part, Picture)
    }
    template = _environment().get_template(_TEMPLATE)
    return template.render(
        title=title, parts=rest, images=images, mistakes=mistakes, stylesheet=_STYLESHEET
    )


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["cell_text"] = cell_text
    environment.filters["anchor"] = lambda text: "-".join(text.lower().split())
    for kind in (Heading, Grid, Picture, Caution):
        environment.tests[kind.__name__.lower()] = lambda part, kind=kind: isinstance(part, kind)
    return environment
