"""The report as one HTML file, which loads nothing and runs nothing."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from longtail.reporting.document import Caution, Grid, Heading, Part, Picture
from longtail.reporting.tables import cell_text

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
