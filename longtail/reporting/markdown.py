"""Markdown in which any text stays text."""

import re
from collections.abc import Iterable, Sequence


def escaped(text: str) -> str:
    return re.sub(r"[\\|<>*`\[\]&]", r"\\\g<0>", " ".join(text.split()))


def table(header: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    lines = (map(escaped, row) for row in [header, ["---"] * len(header), *rows])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
