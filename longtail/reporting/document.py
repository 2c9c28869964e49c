"""The parts of a report, and the report as Markdown. All strings in the parts are plain text."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from longtail.reporting.tables import Rounded, markdown_cell, markdown_table
from longtail.runtime.outputs import read_json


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
