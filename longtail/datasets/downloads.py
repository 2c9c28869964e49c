"""Getting the public files from a mirror or by download, each checked by its SHA-256."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from longtail.core.console import log
from longtail.core.errors import LongtailError, UnavailableError
from longtail.core.files import sha256
from longtail.core.params import Settings
from longtail.core.paths import cache_folder, project_path
from longtail.datasets.catalogue import PINS
from longtail.datasets.tables.files import Layout
from longtail.datasets.tables.reader import read_rows
from longtail.text.duplicates import near_duplicate_key

# By the key in the `behaviour` block that turns the test on.
SUITES = {
    "hatecheck": "hatecheck/test_suite_cases.csv",
    "everyday": "tweeteval/emoji/test_text.txt",
}
LEFT_OUT = "left_out_twins.txt"  # in a combined set's splits: the keys of sources with use: test
_LAYOUTS = {"hatecheck": Layout({"text": "test_case"}), "everyday": Layout(file_format="lines")}


class FetchSettings(Settings):
    mirrors: list[str]

    def mirror_folders(self) -> list[Path]:
        named = os.environ.get("LONGTAIL_MIRROR")
        return [project_path(path) for path in (named.split(os.pathsep) if named else self.mirrors)]


@dataclass(frozen=True)
class PublicFile:
    name: str  # its path in a mirror
    sha256: str
    url: str


def public_files() -> dict[str, PublicFile]:
    return {pin[0]: PublicFile(*pin) for pin in map(str.split, PINS.strip().splitlines())}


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


def locate_suites(names: Iterable[str], mirrors: list[Path]) -> dict[str, Path]:
    """A local copy of each suite's file that can be had, by the file's name."""
    found = {}
    for name in names:
        try:
            found[SUITES[name]] = locate(public_files()[SUITES[name]], mirrors)
        except UnavailableError as error:
            log.warning(
                "warning: copies of the %s test's posts may be trained on: %s. Then run "
                "`dvc repro --force fetch`",
                name,
                error,
            )
    return found


def suite_keys(raw: Path) -> dict[str, set[bytes]]:
    """The near-duplicate keys of each suite that the fetch stage put in `raw`."""
    return {
        name: {
            near_duplicate_key(row.values["text"])
            for row in read_rows(raw / file, _LAYOUTS[name], wanted=())
        }
        for name, file in SUITES.items()
        if (raw / file).exists()
    }


def drop_reasons(suites: Mapping[str, set[bytes]]) -> dict[str, set[bytes]]:
    """The same keys, by the reason that is counted when a row has one of them."""
    return {f"twin_of_{name}": keys for name, keys in suites.items()}
