"""Applying a variant's dotted changes to the study's settings."""

import json
from collections.abc import Mapping
from typing import Any

from longtail.runtime.errors import LongtailError


def changed(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `values` with the changes made in order. In a key, `*` stands for every block."""
    result = _copy(values)
    for key, value in changes.items():
        *parents, last = key.split(".")
        blocks = [result]
        for parent in parents:
            inner = (b.values() if parent == "*" else [b.get(parent)] for b in blocks)
            blocks = [block for each in inner for block in each if isinstance(block, dict)]
        if not blocks or (not parents and last not in result):
            raise LongtailError(f"{key} is not a setting; correct its spelling")
        for block in blocks:
            block[last] = _copy(value)
    return result


def _copy(value: object) -> Any:
    """Unlike `deepcopy`, this parts the blocks that a YAML anchor made into one object."""
    return json.loads(json.dumps(value, default=str))
