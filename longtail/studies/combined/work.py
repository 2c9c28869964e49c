"""Working folders that units share, each named by a fingerprint of all that decides it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from longtail.runtime.fingerprints import fingerprint

_FINISHED = ".finished"


def built(work: Path, kind: str, key: Sequence[object], build: Callable[[Path], object]) -> Path:
    """The folder that `build` fills, unless it has done so for this `key` already.

    A unit that needs a folder which another is filling waits for it.
    """
    folder = work / f"{kind}-{fingerprint(*key)}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / _FINISHED).exists():
            build(folder)
            (folder / _FINISHED).touch()
    return folder


def link(path: Path, target: Path) -> None:
    """Put `target` where a stage of the main pipeline looks for it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target.resolve())
