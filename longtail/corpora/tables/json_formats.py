"""Reading JSON Lines, and JSON documents that hold a list of rows."""

import json
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from longtail.corpora.tables.files import MAX_LINE, Line
from longtail.corpora.tables.posts import records_in
from longtail.runtime.errors import LongtailError

# A number with a point stays as it is written, so that a damaged ID can be told.
_decode = json.JSONDecoder(parse_float=str).decode


def json_records(
    lines: Iterator[Line], on_broken: Callable[[int], object] | None
) -> Iterator[tuple[str, dict[str, Any]]]:
    """A line that is no JSON object is an error, unless `on_broken` takes its number."""
    lines = (line for line in lines if line[1].strip())
    if (first := next(lines, None)) is None:
        return
    lines = chain([first], lines)
    if first[1].lstrip().startswith("[") or first[1].strip() == "{":
        yield from _document(lines)
        return
    for number, text in lines:
        try:
            content = _decode(text)
        except (ValueError, RecursionError):
            content = None
        if isinstance(content, dict):
            for record in records_in(content):
                yield f"line {number}", record
        elif on_broken and number != first[0]:
            on_broken(number)
        else:
            raise LongtailError(
                f"line {number} is not a whole JSON object; write one object on each line"
            )


def _document(lines: Iterator[Line]) -> Iterator[tuple[str, dict[str, Any]]]:
    parts, size = [], 0
    for _, text in lines:
        parts.append(text)
        if (size := size + len(text)) > MAX_LINE:
            raise LongtailError(
                f"one JSON document may have {MAX_LINE:,} characters; save it as JSON Lines"
            )
    try:
        content = _decode("\n".join(parts))
    except (ValueError, RecursionError) as error:
        raise LongtailError(f"it is not JSON ({error}); write one object on each line") from None
    for number, item in enumerate(content if isinstance(content, list) else [content], start=1):
        # A bare value in a list is a tweet, or an ID, as a bare line is.
        for record in records_in(item) if isinstance(item, dict) else [{"text": item}]:
            yield f"item {number}", record
