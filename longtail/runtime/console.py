"""What commands and stages say on stderr: logs, progress and errors."""

import logging
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from tqdm import tqdm

from longtail.runtime.errors import LongtailError
from longtail.runtime.escaping import escape_controls, escaping_on_terminal

log = logging.getLogger("longtail")
_LOG_LINE = "{desc}: {n_fmt}/{total_fmt} [{elapsed}<{remaining}, {rate_fmt}]\n"


class _Escaping(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return escape_controls(super().format(record))


class _AboveProgress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=sys.stderr)


def progress(description: str, unit: str, total: int | None = None, initial: int = 0) -> tqdm:
    """A progress bar on a terminal; in a log file, a line every half minute."""
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        desc=escape_controls(description),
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
