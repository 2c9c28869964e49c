"""Making each name in the table of moved names importable from its old place."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from longtail.compatibility.moved_names import MOVED

_PREFIX = "longtail."


def new_place(module: str, name: str) -> tuple[str, str] | None:
    """The module and name that `module.name` has today, if the table lists it."""
    old = module.removeprefix(_PREFIX)
    if not module.startswith(_PREFIX) or not (new := MOVED.get(f"{old}:{name}", MOVED.get(old))):
        return None
    new_module, _, new_name = new.partition(":")
    return _PREFIX + new_module, new_name or name


class _ForwardingModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if not name.startswith("__") and (place := new_place(self.__name__, name)):
            return getattr(import_module(place[0]), place[1])
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


class _SourceLoader(SourceFileLoader):
    """For a module that still has a file."""

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _ForwardingModule(spec.name)


class _EmptyLoader(_SourceLoader):
    """For a module whose file is gone."""

    def exec_module(self, module: ModuleType) -> None:
        pass


class _Finder:
    def __init__(self) -> None:
        self.modules = {_PREFIX + old.partition(":")[0] for old in MOVED}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.modules:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:
            return ModuleSpec(name, _EmptyLoader(name, ""))
        spec.loader = _SourceLoader(name, spec.origin)
        return spec


def forward_moved_names() -> None:
    """Call this before any module in the table is imported. It affects no other module."""
    sys.meta_path.insert(0, _Finder())
