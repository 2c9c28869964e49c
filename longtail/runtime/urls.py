"""Files and folders that fsspec reaches by URL, such as s3://bucket/tweets."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self

from longtail.runtime.errors import LongtailError, first_line

_URL = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)


@dataclass(frozen=True)
class Url:
    system: Any
    path: str  # holds no password: fsspec keeps those with the file system

    def __str__(self) -> str:
        return str(self.system.unstrip_protocol(self.path))

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    def exists(self) -> bool:
        return bool(self.system.exists(self.path))

    def open(self, mode: str) -> IO[bytes]:
        return self.system.open(self.path, mode)

    def files(self) -> list[Self]:
        """The file itself, or a folder's files at any depth, less hidden ones."""
        found = self.system.find(self.path)
        return [type(self)(self.system, p) for p in found if "/." not in p.removeprefix(self.path)]


def locate(place: str | Path) -> Path | Url:
    """A path as it is, and a URL once its file system has answered."""
    if not (match := _URL.match(str(place))):
        return Path(place)
    from fsspec.core import url_to_fs

    try:
        url = Url(*url_to_fs(place))
        url.system.dircache.use_listings_cache = False  # another machine may write there
        url.exists()
    except Exception as error:  # each file system raises its own kinds
        raise LongtailError(
            f"cannot open the {match[1]}:// URL ({first_line(error)}); check it, its credentials, "
            "and that fsspec's package for it is installed"
        ) from None
    return Path(url.path) if "file" in url.system.protocol else url
