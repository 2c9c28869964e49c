"""Getting the catalogue's files: from the user's cache, a mirror folder or the network."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path

from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError, UnavailableError
from longtail.runtime.fingerprints import sha256
from longtail.runtime.locations import cache_folder, project_path
from longtail.runtime.params import Settings

_SHIPPED_MIRROR = "../shared/datasets"  # params.yaml names it, and most machines do not have it


class FetchSettings(Settings):
    mirrors: list[str]

    def mirror_folders(self) -> list[Path]:
        named = os.environ.get("LONGTAIL_MIRROR")
        return [project_path(path) for path in (named.split(os.pathsep) if named else self.mirrors)]

    def unused(self) -> list[str]:
        """A warning for each mirror that was added but has no effect."""
        added = [path for path in self.mirrors if path != _SHIPPED_MIRROR]
        if added and os.environ.get("LONGTAIL_MIRROR"):
            return ["fetch.mirrors has no effect, because LONGTAIL_MIRROR is set and replaces it."]
        return [
            f"{path} in fetch.mirrors has no effect, because it is not a folder."
            for path in added
            if not project_path(path).is_dir()
        ]


@dataclass(frozen=True)
class PublicFile:
    name: str  # its path in a mirror
    sha256: str
    url: str


def public_files() -> dict[str, PublicFile]:
    lines = Path(__file__).with_name("files.tsv").read_text(encoding="utf-8").splitlines()
    return {row["name"]: PublicFile(**row) for row in csv.DictReader(lines, delimiter="\t")}


def locate(file: PublicFile, mirrors: list[Path]) -> Path:
    """The path of a local copy with the right checksum, which is downloaded if there is none."""
    cached = cache_folder() / "downloads" / file.name
    if cached.is_file() and sha256(cached) == file.sha256:
        return cached
    for path in (mirror / file.name for mirror in mirrors):
        if path.is_file():
            if (found := sha256(path)) != file.sha256:
                raise LongtailError(
                    f"{path} has the wrong checksum (SHA-256 {found}, expected {file.sha256}); "
                    f"replace it with {file.url}, or remove it"
                )
            return path

    import pooch

    pooch.get_logger().setLevel("WARNING")
    log.info("downloading %s", file.name)
    cached.parent.mkdir(parents=True, exist_ok=True)
    try:
        return Path(pooch.retrieve(file.url, f"sha256:{file.sha256}", cached.name, cached.parent))
    except OSError as error:  # the base class of every exception that requests raises
        raise UnavailableError(
            f"cannot download {file.url} ({type(error).__name__}); save it as {file.name} in a "
            "folder, and name that folder in LONGTAIL_MIRROR or fetch.mirrors"
        ) from None
    except ValueError:
        raise LongtailError(
            f"the download of {file.url} has the wrong checksum (expected SHA-256 {file.sha256}) "
            f"and was discarded; try again, or put a correct copy in a mirror as {file.name}"
        ) from None
