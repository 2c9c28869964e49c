"""Taking a caller's values as a list, and cutting texts into chunks of bounded memory."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np


def column_values(values: Any, role: str) -> list[Any]:
    """The values as a list. A table or dict gives its column named `role`, or else its only one."""
    names = getattr(values, "column_names", getattr(values, "columns", None))  # Arrow's; pandas's
    if names is not None or isinstance(values, Mapping):
        names = list(values if names is None else names)
        chosen = [name for name in names if str(name).casefold() == role] or names
        if len(chosen) != 1:
            shown = ", ".join(repr(name)[:30] for name in names[:8]) + (
                ", ..." if names[8:] else ""
            )
            raise TypeError(
                f"expected a list of {role}s, and cannot tell which of [{shown}] holds them; pass "
                "one column, as in frame[NAME], or a dict's .values()"
            )
        values = values[chosen[0]]
        if isinstance(values, Mapping):
            raise TypeError(f"expected a list of {role}s, and got a dict of dicts; pass a list")
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"expected a list of {role}s; put a single one in a list")
    if len(shape := getattr(values, "shape", ())) > 1:
        if shape[1:] != (1,):
            raise TypeError(f"expected a list of {role}s, and got the shape {shape}; pass a column")
        values = np.asarray(values).ravel()
    return values.to_pylist() if hasattr(values, "to_pylist") else list(values)


def chunks(lengths: Iterable[int], rows: int, characters: int) -> Iterator[slice]:
    """Consecutive slices, each of which ends once it has `rows` texts or `characters` in all."""
    start = end = size = 0
    for end, length in enumerate(lengths, start=1):
        size += length
        if end - start == rows or size >= characters:
            yield slice(start, end)
            start, size = end, 0
    if end > start:
        yield slice(start, end)
