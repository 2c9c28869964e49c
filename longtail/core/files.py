"""Writing files and folders whole or not at all, and fingerprinting them.

An output has a hidden name while it is written, and its run holds a lock beside it. The system
frees the lock when the run ends, however it ends, so a partial output whose lock is free belongs to
no one and can be cleared.
"""

import csv
import hashlib
import io
import json
import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from filelock import FileLock

from longtail.core.console import escape_formula, unescape_formula
from longtail.core.errors import LongtailError
from longtail.core.paths import cache_folder, files_under

PARTIAL = ".partial-"
_LOCK = ".lock"


@contextmanager
def atomic_file(target: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces `target` if the block succeeds."""
    if target.exists() and not target.is_file():
        yield target  # /dev/null or a pipe must be written to, never replaced
        return
    target = target.resolve()
    with _partial_path(target) as partial:
        partial.touch(0o600 if target.exists() else 0o666)  # the old file may be private
        yield partial
        copy_permissions(target, partial)
        partial.replace(target)


@contextmanager
def atomic_folder(target: Path) -> Iterator[Path]:
    """Yield an empty folder to fill, which replaces `target` if the block succeeds.

    The current folder, a mount, or a folder behind a link, is filled if it is empty, and is never
    replaced.
    """
    real = Path(os.path.realpath(target))
    kept = real.is_dir() and (
        target.is_symlink() or real.is_mount() or Path.cwd().is_relative_to(real)
    )
    if kept and any(real.iterdir()):
        raise LongtailError(f"{target} is not empty; empty it, or choose another folder")
    target = real if kept or target.is_symlink() else target
    with _partial_path(target) as partial:
        partial.mkdir()
        new_mode = partial.stat().st_mode
        yield partial
        _set_modes_under(partial, new_mode)
        if kept:
            for path in list(partial.iterdir()):
                shutil.move(path, target)
            return
        if target.exists():
            copy_permissions(target, partial)
            shutil.rmtree(target)
        partial.rename(target)


@contextmanager
def atomic_copy(source: Path, target: Path) -> Iterator[Path]:
    """As `atomic_folder`, for a folder that starts as a writable copy of `source`."""
    with atomic_folder(target) as folder:
        shutil.copytree(source, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
        yield folder


def copy_folder(source: Path, target: Path) -> None:
    with atomic_copy(source, target):
        pass


@contextmanager
def _partial_path(target: Path) -> Iterator[Path]:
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


def copy_permissions(old: Path, new: Path) -> None:
    """Give `new` the owner, group and mode of `old`, if that exists."""
    if not old.exists():
        return
    status = old.stat()
    mode = stat.S_IMODE(status.st_mode)
    with suppress(OSError):  # only root may give a file away
        os.chown(new, status.st_uid, -1)
    try:
        os.chown(new, -1, status.st_gid)
    except OSError:
        mode &= ~stat.S_IRWXG  # what one group was allowed must not pass to another
    _set_mode(new, mode)


def _set_modes_under(folder: Path, folder_mode: int) -> None:
    """Give the contents the modes of new files, where a new folder gets `folder_mode`.

    safetensors writes files that only their owner can read, and `copytree` copies modes.
    """
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            _set_mode(path, folder_mode if path.is_dir() else folder_mode & 0o666)


def _set_mode(path: Path, mode: int) -> None:
    with suppress(OSError):  # some mounts, such as FAT's and SMB's, have one mode for all files
        path.chmod(stat.S_IMODE(mode))


def write_text(target: Path, text: str) -> None:
    with atomic_file(target) as path:
        path.write_text(text, encoding="utf-8")


def json_text(content: Any) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def write_json(target: Path, content: Any) -> None:
    write_text(target, json_text(content))


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_csv(target: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with atomic_file(target) as path, path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        for row in chain([header], rows):
            writer.writerow(escape_formula(value, reversible=True) for value in row)


def parse_csv(content: bytes) -> list[dict[str, str]]:
    """The rows that `write_csv` was given, as text, by the names in the header."""
    lines = csv.reader(io.StringIO(content.decode(), newline=""))
    rows = (list(map(unescape_formula, line)) for line in lines if line)
    header = next(rows, [])
    return [dict(zip(header, row, strict=False)) for row in rows]


def fingerprint(*values: object) -> str:
    """A digest of JSON-like values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_fingerprint(path: Path) -> str:
    """A digest of a file's or folder's contents, wherever it is copied."""
    return fingerprint([(str(file.relative_to(path)), sha256(file)) for file in files_under(path)])


def library_fingerprint(*packages: str) -> str:
    """A digest of some of longtail's packages, so that changed code resumes no earlier work."""
    files = (file for name in packages for file in files_under(Path(__file__).parents[1] / name))
    return fingerprint([sha256(file) for file in files if "__pycache__" not in file.parts])


def remember(*facts: object) -> None:
    """Note in the user's cache that some work was done, if there is room. The note is empty."""
    with suppress(OSError):
        (cache_folder() / "done").mkdir(parents=True, exist_ok=True)
        (cache_folder() / "done" / fingerprint(*facts)).touch()


def remembered(*facts: object) -> bool:
    return os.access(cache_folder() / "done" / fingerprint(*facts), os.F_OK)
