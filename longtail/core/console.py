"""What a command shows: logs, progress bars, one-line errors, and text made safe to print."""

import json
import logging
import os
import re
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO

from tqdm import tqdm

from longtail.core.errors import LongtailError

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # all but tab and newline
_FORMULA = re.compile(r"\t|\s*[=+@-]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LOG_LINE = "{desc}: {n_fmt}/{total_fmt} [{elapsed}<{remaining}, {rate_fmt}]\n"

log = logging.getLogger("longtail")


def _escape_controls(text: str) -> str:
    r"""Spell out control characters, as in `\x1b`."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


class _Terminal:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(_escape_controls(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def escaping_on_terminal(stream: TextIO) -> Any:
    """The stream, with control characters spelt out if it is a terminal. Others get exact text."""
    return _Terminal(stream) if stream.isatty() else stream


def escape_formula(value: object, *, reversible: bool = False) -> object:
    """Put an apostrophe before any text that a spreadsheet would run as a formula.

    With `reversible`, text that looks escaped already gets one more, for `unescape_formula`.
    """
    if not isinstance(value, str):
        return value
    # The csv module leaves a lone carriage return unquoted, where it would start a new row.
    text = re.sub(r"\r\n?", "\n", value)
    return f"'{text}" if _is_formula(text.lstrip("'") if reversible else text) else text


def unescape_formula(text: str) -> str:
    return text.removeprefix("'") if _is_formula(text.lstrip("'")) else text


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def without_surrogates(text: str) -> str:
    """Replace lone surrogates, which JSON can hold but UTF-8 cannot encode."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isascii() else without_surrogates(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, dict | list | bool):
        return without_surrogates(json.dumps(value, ensure_ascii=False, default=str))
    if isinstance(value, float) and abs(value) >= 1e15:
        return f"{value:.15e}"  # it has lost digits, and must not pass for an exact ID
    return "" if value is None else str(value)


class _Escaping(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _escape_controls(super().format(record))


class _AboveProgress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=sys.stderr)


def progress(description: str, unit: str, total: int | None = None, initial: int = 0) -> tqdm:
    """A progress bar on a terminal; in a log file, a line every half minute."""
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        desc=_escape_controls(description),
        unit=f" {unit}",
        total=total,
        initial=initial,
        mininterval=interval,
        maxinterval=2 * interval,
        bar_format=None if sys.stderr.isatty() else _LOG_LINE,
        delay=1 if sys.stderr.isatty() else interval,
        smoothing=0.05,
    )


def exit_when_terminated() -> None:
    """Make `kill` and a closed terminal end the program as Ctrl-C does, with its files cleared."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup has the second ignored
            signal.signal(number, lambda received, _: sys.exit(128 + received))


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Run a program's body with logs shown, and end a mendable failure with one line."""
    log.handlers = [_AboveProgress() if sys.stderr.isatty() else logging.StreamHandler()]
    log.handlers[0].setFormatter(_Escaping())
    log.setLevel(logging.INFO)
    log.propagate = False
    show_warning, warnings.showwarning = warnings.showwarning, _log_warning
    try:
        with redirect_stdout(escaping_on_terminal(sys.stdout)):
            yield
    except BrokenPipeError:
        # The reader (`| head`) has had enough. Python would fail again on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(141) from None
    except LongtailError as error:
        log.error("error: %s", error)
        raise SystemExit(error.exit_code) from None
    except OSError as error:
        log.error("error: %s", f"{error.filename}: {error.strerror}" if error.filename else error)
        raise SystemExit(1) from None
    except RuntimeError as error:
        if not str(error).startswith("Symlink loop"):  # pathlib's, before Python 3.13
            raise
        log.error("error: %s; remove the link, or name another path", error)
        raise SystemExit(1) from None
    except MemoryError:
        log.error("error: out of memory; give fewer rows, or use a machine with more memory")
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        log.error("interrupted")
        raise SystemExit(130) from None
    finally:
        warnings.showwarning = show_warning


def _log_warning(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    """A library's warning may quote the data, as matplotlib's does of a character it lacks."""
    log.warning("%s", warnings.formatwarning(message, category, filename, lineno).rstrip())
