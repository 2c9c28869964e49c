"""Which of the project's files a module imports, directly or not, found by reading the source."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]


def source_of(module):
    base = ROOT.joinpath(*module.split("."))
    return next((p for p in (base.with_suffix(".py"), base / "__init__.py") if p.is_file()), None)


def imported_names(path):
    tree = ast.parse(path.read_text(encoding="utf-8"))
    # longtail.load imports the scoring code only when called, and no stage calls it.
    nodes = tree.body if path == ROOT / "longtail/__init__.py" else ast.walk(tree)
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (item.name for item in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{item.name}" for item in node.names)


def closure(module):
    """The project's files that hold code, and the outside packages."""
    files, outside, waiting = set(), set(), [module]
    while waiting:
        name = waiting.pop()
        path = source_of(name)
        if path is None:
            outside.add(name.split(".")[0])
        elif path not in files:
            files.add(path)
            waiting += imported_names(path)
            waiting += filter(None, [name.rpartition(".")[0]])
    with_code = (p for p in files if len(ast.parse(p.read_text(encoding="utf-8")).body) > 1)
    return {str(path.relative_to(ROOT)) for path in with_code}, outside
