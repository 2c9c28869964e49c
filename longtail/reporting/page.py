"""The report as one HTML file, which loads nothing and runs nothing."""

import base64
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from longtail.reporting.document import Caution, Grid, Heading, Part, Picture
from longtail.reporting.tables import cell_text

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def as_html(parts: Sequence[Part], plots: Path, mistakes: Sequence[Mapping[str, Any]]) -> str:
    title, *rest = [*parts, Heading("Surest mistakes")]
    assert isinstance(title, Heading)
    sections = (part.text for part in rest if isinstance(part, Heading) and part.level == 2)
    links = " ".join(f'<a href="#{_anchor(text)}">{escape(text)}</a>' for text in sections)
    style = Path(__file__).with_name("templates").joinpath("report.css").read_text(encoding="utf-8")
    lines = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title.text)}</title><style>{style}</style></head><body><main>",
        _part(title, plots),
        f"<nav>{links}</nav>",
        *(_part(part, plots) for part in rest),
        _mistakes(mistakes),
        "</main></body></html>\n",
    ]
    return "\n".join(lines)


def _anchor(text: str) -> str:
    return escape("-".join(text.lower().split()))


def _part(part: Part, plots: Path) -> str:
    match part:
        case Heading(text, level):
            return f'<h{level} id="{_anchor(text)}">{escape(text)}</h{level}>'
        case Grid(header, rows):
            head = "".join(f"<th>{escape(name)}</th>" for name in header)
            body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
            return f'<div class="wide" tabindex="0"><table><tr>{head}</tr>{body}</table></div>'
        case Picture(name, description):
            data = base64.b64encode((plots / f"{name}.png").read_bytes()).decode()
            image = f'<img alt="{escape(description)}" src="data:image/png;base64,{data}">'
            return f'<div class="wide" tabindex="0">{image}</div>'
        case Caution(text):
            return f'<p class="caution"><strong>Warning:</strong> {escape(text)}</p>'
    return f"<p>{escape(part)}</p>"


def _cell(value: object) -> str:
    kind = f' class="{value}"' if value in ("better", "worse") else ""
    return f"<td{kind}>{escape(cell_text(value))}</td>"


def _mistakes(mistakes: Sequence[Mapping[str, Any]]) -> str:
    if not mistakes:
        return "<p>The teacher made none.</p>"
    items = "".join(
        "<li><small>{}</small><blockquote>{}</blockquote></li>".format(
            escape(
                f"{m['test_set']}: labelled {m['class']}, but the teacher says {m['predicted']} "
                f"with probability {m['probability']:.3f}"
            ),
            escape(m["text"]),
        )
        for m in mistakes
    )
    warning = "Content warning: these tweets may be hateful or abusive. Show them."
    return f'<details><summary>{warning}</summary><ul class="tweets">{items}</ul></details>'
