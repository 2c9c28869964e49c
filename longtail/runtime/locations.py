"""Where things lie outside a run's own output folder."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from longtail.runtime.console import log


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "longtail"


def work_root() -> Path:
    """Where unfinished work is kept. It can move alone, as the tweet store must not."""
    return Path(os.environ.get("LONGTAIL_WORK_DIR") or cache_folder()).expanduser().absolute()


def project_path(path: str) -> Path:
    """Resolve a path from params against the real checkout.

    `dvc exp run --temp` and `--queue` work in a copy that lacks the checkout's neighbours and its
    git-ignored files; `DVC_ROOT` names the original.
    """
    return Path(os.environ.get("DVC_ROOT") or Path.cwd()) / Path(path).expanduser()


def files_under(path: Path) -> list[Path]:
    """The file itself, or a folder's files at any depth in name order, less hidden ones.

    Links to folders are followed, and a folder that can be reached twice is listed once.
    """
    if not path.is_dir():
        return [path]
    files, seen, folders = [], set(), [path]
    while folders:
        if (real := (folder := folders.pop()).resolve()) in seen:
            continue
        seen.add(real)
        for entry in sorted(folder.iterdir(), reverse=True):
            if entry.name.startswith("."):
                continue
            if entry.is_file():
                files.append(entry)
            elif entry.is_dir() and not path.resolve().is_relative_to(entry.resolve()):
                folders.append(entry)
            elif not entry.exists():
                log.warning("warning: %s is a link to nothing, and is not read", entry)
    return sorted(files)


@contextmanager
def resumable_work(kind: str, fingerprint: str) -> Iterator[Path]:
    """A folder under `work_root` that outlives an interruption and is cleared on success.

    It lies outside the project because `dvc exp run` wipes a stage's unfinished outputs.
    """
    folder = work_root() / kind / fingerprint
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.info("waiting for another run that is doing the same work in %s", folder)
        lock.acquire()
    try:
        folder.mkdir(exist_ok=True)
        yield folder
        shutil.rmtree(folder)
    finally:
        lock.release()
