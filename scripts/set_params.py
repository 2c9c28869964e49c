"""Change settings in a params.yaml, keeping its comments: set_params.py FILE KEY=VALUE...

`dvc exp run -S` would do it too, but on a first run it warns of every output that is not there yet.
"""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True  # to a YAML 1.1 reader, a bare OFF is false
    return yaml


def read_yaml(source: Path | str) -> Any:
    return _yaml().load(source)


def read_changes(arguments: list[str]) -> dict[str, Any]:
    changes = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals:
            sys.exit(f"error: cannot set {argument!r}; give KEY=VALUE, with a key of params.yaml")
        changes[key] = read_yaml(value)
    return changes


def set_params(path: Path, changes: Mapping[str, Any]) -> None:
    params = read_yaml(path)
    for key, value in changes.items():
        *parents, name = key.split(".")
        block = params
        for parent in parents:
            block = block.get(parent) if isinstance(block, dict) else None
        if not (isinstance(block, dict) and name in block):
            sys.exit(f"error: cannot set {key!r}; give KEY=VALUE, with a key of params.yaml")
        block[name] = value
    _yaml().dump(params, path)


if __name__ == "__main__":
    set_params(Path(sys.argv[1]), read_changes(sys.argv[2:]))
