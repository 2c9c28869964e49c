"""The one kind of error that users can put right, and the wording of common ones."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec


class LongtailError(Exception):
    """A failure that the user can put right. Its one line gives the cause and a remedy."""

    exit_code = 1


class UnavailableError(LongtailError):
    """A public file is in no cache or mirror and cannot be downloaded."""

    exit_code = 69  # EX_UNAVAILABLE; `make run` answers it with the demo


def not_allowed(key: str, value: object, allowed: Iterable[str]) -> LongtailError:
    return LongtailError(f"{key}: got {value!r}; choose one of {', '.join(allowed)}")


@contextmanager
def rewording(changes: Mapping[str, str]) -> Iterator[None]:
    """Replace patterns in an error, in turn, so that its remedy works where it is shown."""
    try:
        yield
    except LongtailError as error:
        message = str(error)
        for pattern, replacement in changes.items():
            message = re.sub(pattern, replacement, message)
        raise type(error)(message) from None


def first_line(error: BaseException) -> str:
    """The gist of a library's error, for quoting inside a one-line message."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")


def uncapitalised(sentence: str) -> str:
    """For quoting in the middle of a message. A first word such as YAML keeps its capitals."""
    return sentence if sentence[:2].isupper() else sentence[:1].lower() + sentence[1:]


def require_extra(module: str, extra: str, what: str) -> None:
    if find_spec(module) is None:
        raise LongtailError(
            f"{what} needs {module}; in longtail's checkout, run: pip install '.[{extra}]'"
        )
