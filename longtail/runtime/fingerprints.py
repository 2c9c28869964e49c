"""Short digests that tell whether data, settings or code have changed."""

import ast
import hashlib
import json
from importlib import import_module
from pathlib import Path

from longtail.runtime.locations import files_under


def fingerprint(*values: object) -> str:
    """A digest of JSON-like values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_fingerprint(path: Path) -> str:
    """A digest of a file's or folder's contents, wherever it is copied."""
    return fingerprint([(str(file.relative_to(path)), sha256(file)) for file in files_under(path)])


def code_fingerprint(*modules: str) -> str:
    """A digest of the named modules and of what they import from their packages or this one."""
    packages = {name.partition(".")[0] for name in (__name__, *modules)}
    sources: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        name = waiting.pop()
        package, *parts = name.split(".")
        if name in sources or package not in packages:
            continue
        path = Path(import_module(package).__path__[0], *parts).with_suffix(".py")
        if not path.is_file():
            continue
        sources[name] = path.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(sources[name])):
            if isinstance(node, ast.ImportFrom) and node.module:
                waiting += [node.module, *(f"{node.module}.{item.name}" for item in node.names)]
            elif isinstance(node, ast.Import):
                waiting += [item.name for item in node.names]
    return fingerprint(sources)
