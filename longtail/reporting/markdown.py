"""Markdown in which any text stays text."""

import re
from collections.abc import Iterable, Sequence

# An underscore between letters, as in cnn_gru, is no emphasis.
_MARKUP = r"[\\|<>*`\[\]&~$]|(?<![^\W_])_|_(?![^\W_])"


def escaped(text: str) -> str:
    return re.sub(_MARKUP, r"\\\g<0>", " ".join(text.split()))


def table(header: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    lines = (map(escaped, row) for row in [header, ["---"] * len(header), *rows])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
