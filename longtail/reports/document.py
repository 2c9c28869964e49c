"""The typed parts of a document, and writing them as Markdown, HTML or LaTeX.

Every report, card and table is a list of parts. Their text is escaped, so that a user's names stay
text. Only `Markup` is written as it is.
"""

import base64
import html
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from longtail.core.metrics import DIGITS
from longtail.evaluation.intervals import Estimate

# An underscore between letters, as in cnn_gru, is no emphasis.
_MARKUP = r"[\\|<>*`\[\]&~$]|(?<![^\W_])_|_(?![^\W_])"
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "*": "{*}"}
    | {"±": r"$\pm$", "≤": r"$\leq$", "≥": r"$\geq$"}
)


class Heading(NamedTuple):
    text: str
    level: int = 2


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def without_empty_columns(self) -> Self:
        kept = [n for n in range(len(self.header)) if any(cell_text(row[n]) for row in self.rows)]
        return type(self)([self.header[n] for n in kept], [[r[n] for n in kept] for r in self.rows])


class Picture(NamedTuple):
    name: str  # of a PNG in plots/
    description: str


class Caution(NamedTuple):
    text: str
    label: str = "Warning"


class Bullets(NamedTuple):
    items: Sequence[str]


class Markup(NamedTuple):
    """The program's own Markdown, such as code. It must hold nothing that a user named."""

    text: str


class Figures(NamedTuple):
    """A few figures to show large. Each starts a sentence, and comes with the rest of it."""

    items: Sequence[tuple[str, str]]


class Folded(NamedTuple):
    """Markdown that GitHub and GitLab show only after a click on its title."""

    title: str
    parts: Sequence["Part"]


# A string is a paragraph.
Part = str | Heading | Grid | Picture | Caution | Bullets | Markup | Figures | Folded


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


def ranged(figure: Mapping[str, float] | None, form: str = "z.3f", *, counts: bool = True) -> str:
    """A value with its interval, and with its counts if it has them."""
    if not figure:
        return ""
    end = f", {figure['count']:,} of {figure['of']:,}" if counts and "of" in figure else ""
    return f"{figure['value']:{form}} ({figure['low']:{form}} to {figure['high']:{form}}){end}"


def as_markdown(parts: Iterable[Part]) -> str:
    return "\n\n".join(map(_markdown, parts)) + "\n"


def _markdown(part: Part) -> str:
    match part:
        case Heading():
            return f"{'#' * part.level} {_escaped(part.text)}"
        case Grid():
            rows = [part.header, ["---"] * len(part.header), *part.rows]
            return "\n".join(f"| {' | '.join(map(_escaped, row))} |" for row in rows)
        case Picture():
            return f"![{part.description}](../plots/{part.name}.png)"
        case Caution():
            return f"**{part.label}:** {_escaped(part.text)}"
        case Bullets():
            return "\n".join(f"- {_escaped(item)}" for item in part.items)
        case Figures():
            return "\n".join(f"- **{_escaped(big)}** {_escaped(rest)}" for big, rest in part.items)
        case Folded():
            summary = f"<details><summary>{html.escape(part.title)}</summary>"
            return f"{summary}\n\n{as_markdown(part.parts)}\n</details>"
        case Markup():
            return part.text
    return _escaped(part)


def _escaped(value: object) -> str:
    return re.sub(_MARKUP, r"\\\g<0>", cell_text(value))


def as_html(
    parts: Sequence[Part],
    plots: Path,
    mistakes: Sequence[Mapping[str, Any]],
    teacher: str = "model",
) -> str:
    """The first of `parts` is the page's title. The pictures in `plots` are embedded.

    The `mistakes` are those of the model that the page calls `teacher`.
    """
    title, *rest = parts
    images = {
        part.name: base64.b64encode((plots / f"{part.name}.png").read_bytes()).decode()
        for part in rest
        if isinstance(part, Picture)
    }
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
    for kind in (Heading, Grid, Picture, Caution, Figures):
        environment.tests[kind.__name__.lower()] = lambda part, kind=kind: isinstance(part, kind)
    template = environment.get_template("report.html.j2")
    return template.render(
        title=title, parts=rest, images=images, mistakes=mistakes, teacher=teacher
    )


@dataclass(frozen=True)
class Table:
    """A table for a paper."""

    name: str  # of its files
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    notes: Sequence[str] = ()

    def markdown(self) -> str:
        return as_markdown([Heading(self.title), Grid(self.header, self.rows), *self.notes])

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
