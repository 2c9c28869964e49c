"""The record of which release made a project. docs/formats.md describes it."""

from pathlib import Path

from packaging.version import Version

from longtail import __version__
from longtail.runtime.errors import LongtailError
from longtail.runtime.outputs import json_text, read_json

RECORD = "longtail-project.json"
FORMAT_VERSION = 1
# This release wrote no record. Its projects are known by the first stage of their dvc.yaml.
_UNRECORDED_RELEASE, _UNRECORDED_STAGE = Version("0.1.0"), b"longtail.projects.linking"


def installed_release() -> Version:
    # Not the package's metadata, which an editable install does not renew after `git pull`.
    return Version(__version__)


def record_bytes() -> bytes:
    record = {"format_version": FORMAT_VERSION, "release": str(installed_release())}
    return json_text(record).encode()


def project_release(folder: Path) -> Version | None:
    """The release that made or last upgraded the project; None if `folder` is no project."""
    if not (folder / RECORD).exists():
        pipeline = folder / "dvc.yaml"
        unrecorded = pipeline.is_file() and _UNRECORDED_STAGE in pipeline.read_bytes()
        return _UNRECORDED_RELEASE if unrecorded else None
    try:
        record = read_json(folder / RECORD)
        release, newer_format = (
            Version(record["release"]),
            record["format_version"] > FORMAT_VERSION,
        )
    except (ValueError, KeyError, TypeError):
        raise LongtailError(f"{folder / RECORD} is damaged; restore it from Git") from None
    if newer_format or release > installed_release():
        raise LongtailError(
            f"this project is from longtail {release}, and the older {installed_release()} is "
            f"installed; install longtail {release} or later"
        )
    return release


def check_release(folder: Path) -> None:
    """Refuse to run a project whose stages belong to another release than the installed one."""
    release = project_release(folder)
    if release and release != installed_release():
        raise LongtailError(
            f"this project is from longtail {release}, and {installed_release()} is installed; "
            "in the project's folder, run `longtail init --upgrade`"
        )
