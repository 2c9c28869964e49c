"""Who may read an output: whoever could read what it replaces, or else whom the umask allows."""

import os
import stat
from contextlib import suppress
from pathlib import Path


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
    set_mode(new, mode)


def set_modes_under(folder: Path, folder_mode: int) -> None:
    """Give the contents the modes of new files, where a new folder gets `folder_mode`.

    safetensors writes files that only their owner can read, and `copytree` copies modes.
    """
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            set_mode(path, folder_mode if path.is_dir() else folder_mode & 0o666)


def set_mode(path: Path, mode: int) -> None:
    with suppress(OSError):  # some mounts, such as FAT's and SMB's, have one mode for all files
        path.chmod(stat.S_IMODE(mode))
