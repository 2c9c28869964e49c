"""Failures that the user can mend. Commands and stages show them as one line."""

from collections.abc import Iterable


class LongtailError(Exception):
    exit_code = 1


class UnavailableError(LongtailError):
    """A public file is in no cache or mirror and cannot be downloaded."""

    exit_code = 69  # EX_UNAVAILABLE; `make run` answers it with the demo


def not_allowed(key: str, value: object, allowed: Iterable[str]) -> LongtailError:
    return LongtailError(f"{key}: got {value!r}; choose one of {', '.join(allowed)}")


def first_line(error: BaseException) -> str:
    """The gist of a library's error, for quoting inside a one-line message."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")


def uncapitalised(sentence: str) -> str:
    """For quoting in the middle of a message. A first word such as YAML keeps its capitals."""
    return sentence if sentence[:2].isupper() else sentence[:1].lower() + sentence[1:]
