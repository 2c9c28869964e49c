"""What the project's modules import, read from their source."""

import ast
from functools import cache
from importlib.util import resolve_name

from tests.building import ROOT


@cache
def source_files():
    """Each module's file, by its name."""
    paths = (p for top in ("longtail", "stages", "studies") for p in (ROOT / top).rglob("*.py"))
    names = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in paths}
    return {name.removesuffix(".__init__"): path for name, path in names.items()}


@cache
def imports_of(module):
    """Anywhere in its file. `from a import b` gives `a` and `a.b`."""
    path, names = source_files()[module], set()
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    for node in _running_nodes(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names.update(item.name for item in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            names.update([origin, *(f"{origin}.{item.name}" for item in node.names)])
    return names


def _running_nodes(node):
    yield node
    only_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in node.orelse if only_types else ast.iter_child_nodes(node):
        yield from _running_nodes(child)


def modules_in(package):
    return {name for name in source_files() if f"{name}.".startswith(f"{package}.")}


def reached_from(*modules):
    """The modules, and those of the project that they import, directly or through others.

    The three top packages' own files decide no result, and are left out.
    """
    reached, waiting = set(), list(modules)
    while waiting:
        if (name := waiting.pop()) in source_files() and "." in name and name not in reached:
            reached.add(name)
            waiting += imports_of(name)
    return reached


def code_imported_by(*modules):
    """The files that a stage which runs `modules` must depend on."""
    reached = reached_from(*modules)
    # Architectures, and the modules that train and score them, are imported by name.
    for trigger, package in {"models.registry": "models", "training.fit": "training"}.items():
        if f"longtail.{trigger}" in reached:
            reached |= reached_from(*modules_in(f"longtail.{package}"))
    return {source_files()[name] for name in reached}
