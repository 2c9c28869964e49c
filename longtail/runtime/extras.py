"""The message for a missing optional dependency."""

from importlib.util import find_spec

from longtail.runtime.errors import LongtailError


def require_extra(module: str, extra: str, what: str) -> None:
    if find_spec(module) is None:
        raise LongtailError(
            f"{what} needs {module}; in longtail's checkout, run: pip install '.[{extra}]'"
        )
