"""YAML as DVC reads and writes it, and params.yaml as validated types.

Each module declares the settings that it uses.
"""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, overload

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from ruamel.yaml import YAML, YAMLError

from longtail.core.errors import LongtailError, uncapitalised

T = TypeVar("T")
Seed = Annotated[int, Field(ge=0, lt=2**32)]


def read_yaml(content: bytes, name: object = "the file", *, plain: bool = False) -> Any:
    """YAML 1.2, in which 1e-05 is a number and OFF is a word. Errors are blamed on `name`.

    Unless they are `plain`, the values keep their comments and layout for `yaml_bytes`.
    """
    yaml = YAML(typ="safe" if plain else "rt", pure=True)  # its errors quote the line
    yaml.preserve_quotes = True
    try:
        return yaml.load(content)
    except YAMLError as error:
        problem = " ".join(str(error).partition("\nTo suppress")[0].split())
        problem = problem.replace('in "<byte string>", ', "at ")
        raise LongtailError(f"{name} is not YAML: {problem}") from None


def yaml_bytes(values: Any, width: int | None = None) -> bytes:
    """Lines break where `dvc exp run -S` would break them, unless a `width` is given."""
    yaml, stream = YAML(), io.BytesIO()
    yaml.width = width
    yaml.dump(values, stream)
    return stream.getvalue()


class Settings(BaseModel):
    """A block of params.yaml. Its fields have no defaults, since that file holds them."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Params:
    def __init__(self, path: Path, name: str | None = None) -> None:
        """Errors are blamed on `name`, if the settings will not be those in the file."""
        self.path = Path(name or path)
        self._values = read_yaml(path.read_bytes(), path, plain=True)

    @overload
    def get(self, key: str, kind: type[T]) -> T: ...

    @overload
    def get(self, key: str, kind: object) -> Any: ...

    def get(self, key: str, kind: Any) -> Any:
        """The value at a dotted `key`, validated as `kind`."""
        value = self._values
        for part in key.split("."):
            if not isinstance(value, Mapping) or part not in value:
                raise LongtailError(f"{self.path}: {key} is missing; add it")
            value = value[part]
        return self.validate(key, value, kind)

    def set(self, key: str, value: object) -> None:
        """Change a setting here, and not in the file."""
        parent, _, name = key.rpartition(".")
        block = self._values
        for part in parent.split(".") if parent else ():
            block = block.setdefault(part, {})
        block[name] = value

    def validate(self, key: str, value: object, kind: Any) -> Any:
        """`value` as `kind`. A failure is blamed on `key`."""
        if isinstance(kind, type) and issubclass(kind, Settings) and isinstance(value, Mapping):
            self._refuse_unknown(f"{key}.", value, kind.model_fields)
        try:
            return TypeAdapter(kind).validate_python(value)
        except ValidationError as error:
            raise LongtailError(f"{self.path}: {_explain(key, error)}") from None

    def allow_only(self, key: str, allowed: Iterable[str]) -> None:
        """Refuse other keys in the block at `key`; the empty key is the top level."""
        block = self.get(key, dict) if key else self._values
        if not isinstance(block, Mapping):
            raise LongtailError(f"{self.path} holds no settings; restore it from Git")
        self._refuse_unknown(f"{key}." if key else "", block, allowed)

    def _refuse_unknown(self, prefix: str, block: Mapping, allowed: Iterable[str]) -> None:
        allowed = list(allowed)
        for name in block:
            if name not in allowed:
                raise LongtailError(
                    f"{self.path}: {prefix}{name} is not a setting; "
                    f"the keys there are {', '.join(allowed)}"
                )


def _explain(key: str, error: ValidationError) -> str:
    problems = error.errors()
    first = problems[0]
    place = ".".join([key, *map(str, first["loc"][:1])])
    if first["type"] == "missing":
        return f"{place} is missing; add it"
    # A union fails once for each of its members, all on the same value.
    reasons = [
        problem["msg"].removeprefix("Value error, ")
        for problem in problems
        if problem["loc"][:1] == first["loc"][:1]
    ]
    got = "" if isinstance(first["input"], Mapping) else f"got {first['input']!r}; "
    return f"{place}: {got}" + "; or ".join(map(uncapitalised, reasons))
