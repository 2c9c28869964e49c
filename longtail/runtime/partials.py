"""Hidden names for outputs that are still being written, and clearing those of killed runs.

A run holds a lock beside each of its partial outputs. The system frees the lock when the run ends,
however it ends, so a partial output whose lock is free belongs to no one.
"""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

PARTIAL = ".partial-"
_LOCK = ".lock"


@contextmanager
def partial_path(target: Path) -> Iterator[Path]:
    """Yield an unused path beside `target`, and remove whatever is still there afterwards."""
    target.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{target.name}{PARTIAL}"
    for other in list(target.parent.glob(f".*{PARTIAL}*")):
        # Release 0.1.0 took no locks, so only its names tell what it left.
        if _lock_of(other).exists() or (other.name.startswith(prefix) and other.suffix != _LOCK):
            with suppress(OSError), _owned(other):  # it is in use, or is another user's
                pass
    # Not the process ID, which containers and machines that share a folder may have in common.
    partial = target.with_name(prefix + secrets.token_hex(4))
    try:
        with _owned(partial):
            yield partial
    except OSError as error:
        if str(error.filename) in (str(partial), str(_lock_of(partial))):
            error.filename = str(target)  # the name that the user knows
        raise


def _lock_of(partial: Path) -> Path:
    return partial.with_name(partial.name + _LOCK)


@contextmanager
def _owned(partial: Path) -> Iterator[None]:
    """Hold the lock of `partial`, and remove both at the end."""
    with FileLock(_lock_of(partial), timeout=0):
        try:
            yield
        finally:
            if partial.is_dir():
                shutil.rmtree(partial, ignore_errors=True)
            else:
                partial.unlink(missing_ok=True)
            _lock_of(partial).unlink(missing_ok=True)
