"""Change settings in a params.yaml, keeping its comments: set_params.py FILE KEY=VALUE...

`dvc exp run -S` would do it too, but on a first run it warns of every output that is not there yet.
"""

import sys
from pathlib import Path

from ruamel.yaml import YAML


def main(path: Path, changes: list[str]) -> None:
    yaml = YAML()
    yaml.preserve_quotes = True  # to a YAML 1.1 reader, a bare OFF is false
    params = yaml.load(path)
    for change in changes:
        key, equals, value = change.partition("=")
        *parents, name = key.split(".")
        block = params
        for parent in parents:
            block = block.get(parent) if isinstance(block, dict) else None
        if not (equals and isinstance(block, dict) and name in block):
            sys.exit(f"error: cannot set {change!r}; give KEY=VALUE, with a key of params.yaml")
        block[name] = yaml.load(value)
    yaml.dump(params, path)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
