"""The parts of a report, and the report as Markdown. All strings in the parts are plain text."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from longtail.reporting.tables import markdown_cell, markdown_table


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


def in_words(key: str) -> str:
    return key.replace("_", " ")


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
