"""Reading the project's own source without running it: what a module imports, and what it says."""

import ast
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

# These only hand on names that are defined elsewhere. Following their imports would tie every
# stage to the scoring code and to the table of moved names.
_NOT_FOLLOWED = ("longtail",)


@dataclass(frozen=True)
class Source:
    code: str  # the same whatever the comments, docstrings and layout
    imports: frozenset[str]  # anywhere in the file; `from a import b` gives `a` and `a.b`
    data_files: tuple[Path, ...]  # the files of its package that its strings name


def imported_sources(*modules: str) -> dict[str, Source]:
    """The modules, and all that they import from their own packages or longtail, by name."""
    packages = {name.partition(".")[0] for name in (__name__, *modules)}
    sources: dict[str, Source] = {}
    waiting, seen = list(modules), set(_NOT_FOLLOWED)
    while waiting:
        name = waiting.pop()
        if name in seen or name.partition(".")[0] not in packages:
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])
        if path := _source_file(name):
            sources[name] = _read(name, path)
            waiting += sources[name].imports
    return sources


def _source_file(module: str) -> Path | None:
    package, *parts = module.split(".")
    base = Path(import_module(package).__path__[0], *parts)
    return next((p for p in (base / "__init__.py", base.with_suffix(".py")) if _exists(p)), None)


def _exists(path: Path) -> bool:
    """In this letter case, so that on macOS an imported class `Model` is not taken for model.py."""
    return path.is_file() and path.name in os.listdir(path.parent)  # noqa: PTH208


def _read(module: str, path: Path) -> Source:
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    code, imports, strings = _parse(path.read_bytes(), str(path), package)
    names = {string.rpartition("/")[2] for string in strings}
    files = (file for file in _data_files(path.parent) if file.name in names)
    return Source(code, imports, tuple(sorted(files)))


def _data_files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.is_file():
            yield from [path] if path.suffix != ".py" else []
        elif path.name != "__pycache__" and not (path / "__init__.py").exists():
            yield from _data_files(path)


@cache
def _parse(text: bytes, file: str, package: str) -> tuple[str, frozenset[str], frozenset[str]]:
    tree, strings = ast.parse(text, file), set()
    imports: set[str] = set()
    for node in _running_nodes(tree):
        if isinstance(node, ast.Import):
            imports.update(item.name for item in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            imports.update([origin, *(f"{origin}.{item.name}" for item in node.names)])
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            strings.add(node.value)
    return _spell(tree), frozenset(imports), frozenset(strings)


def _running_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """All but those under `if TYPE_CHECKING`, which only a type checker reads."""
    yield node
    only_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in getattr(node, "orelse", []) if only_types else ast.iter_child_nodes(node):
        yield from _running_nodes(child)


def _spell(node: object) -> str:
    """The syntax tree as text. Unlike `ast.dump`, it is the same under every supported Python."""
    if isinstance(node, list):
        return ",".join(_spell(item) for item in node if not _is_docstring(item))
    if not isinstance(node, ast.AST):
        return ascii(node)
    if isinstance(node, ast.JoinedStr):  # some Pythons leave empty strings in an f-string's tree
        return f"f({_spell([v for v in node.values if getattr(v, 'value', None) != ''])})"
    fields = ((name, _spell(value)) for name, value in ast.iter_fields(node) if value is not None)
    return f"{type(node).__name__}({';'.join(f'{name}={text}' for name, text in fields if text)})"


def _is_docstring(node: object) -> bool:
    value = node.value if isinstance(node, ast.Expr) else None
    return isinstance(value, ast.Constant) and isinstance(value.value, str)
