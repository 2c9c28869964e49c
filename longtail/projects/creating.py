"""`longtail init`: a new Git and DVC project, or an older one brought up to this release."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAMLError

from longtail.projects import template
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError, first_line
from longtail.runtime.git import git
from longtail.runtime.links import LIBRARY_LINK
from longtail.runtime.outputs import atomic_file

# Users may delete entries here, and an upgrade must not bring them back.
_FREE_FORM = ("embed.sources", "behaviour.transfer")


def create(folder: Path, data: Path | None, settings: Mapping[str, Any]) -> None:
    """`settings` are keys of the `data` block that describe the user's file or folder."""
    files = template.managed_files() | template.starting_files()
    outputs = template.outputs(files["dvc.yaml"])  # DVC deletes each before it runs the stage
    if taken := [name for name in (*files, *outputs) if os.path.lexists(folder / name)]:
        raise LongtailError(
            f"{folder / taken[0]} exists already; choose a new folder, or pass --upgrade if this "
            "one is a longtail project"
        )
    if data:
        if folder.resolve().is_relative_to(data.resolve()):
            raise LongtailError(f"{folder} lies within the data {data}; choose another folder")
        path = os.path.relpath(data.resolve(), folder.resolve())
        params = template.read_yaml(files["params.yaml"])
        params["data"].update(name="custom", path=path, **settings)
        params["pool"]["name"] = "none"
        files["params.yaml"] = template.yaml_bytes(params)
        if data.resolve().is_relative_to(folder.resolve()):  # posts stay out of Git
            files[".gitignore"] += (
                b"/" + re.sub(rb"[\\*?\[ ]", rb"\\\g<0>", os.fsencode(path)) + b"\n"
            )
    if not shutil.which("git"):
        raise LongtailError("git is not installed, and DVC needs it; install it")
    _write(folder, files)
    git(folder, "init", "--quiet")
    git(folder, "add", "--force", "--", *files)
    identity = []
    if not all(git(folder, "config", f"user.{key}", check=False) for key in ("name", "email")):
        identity = ["-c", "user.name=longtail", "-c", "user.email=longtail@example.invalid"]
        log.warning(
            "`dvc exp run` needs your name and address: git config user.name, and user.email"
        )
    git(
        folder,
        *identity,
        "commit",
        "--quiet",
        "--message",
        "Start a longtail project",
        "--",
        *files,
    )


def upgrade(folder: Path) -> list[str]:
    """Replace the managed files and add the settings that are new; give those settings' keys."""
    pipeline = folder / "dvc.yaml"
    if not pipeline.is_file() or LIBRARY_LINK.encode() not in pipeline.read_bytes():
        raise LongtailError(f"{folder} is not a project that `longtail init` made; name one")
    files = template.managed_files()
    status = git(folder, "status", "--porcelain", "--ignored", "--", "params.yaml", *files)
    if changed := status.decode(errors="replace").splitlines():
        raise LongtailError(
            f"{changed[0][3:]} has changes that an upgrade could lose; commit them first"
        )
    try:
        params = template.read_yaml((folder / "params.yaml").read_bytes())
    except YAMLError as error:
        raise LongtailError(f"{folder / 'params.yaml'} is not YAML: {first_line(error)}") from None
    if not isinstance(params, dict):
        raise LongtailError(f"{folder / 'params.yaml'} holds no settings; restore it from Git")
    defaults = template.read_yaml(template.starting_files()["params.yaml"])
    if added := list(_add_missing(params, defaults)):
        files["params.yaml"] = template.yaml_bytes(params)
    _write(folder, files)
    # The release may lie in another environment, so the next run links afresh.
    shutil.rmtree(folder / Path(LIBRARY_LINK).parent, ignore_errors=True)
    return added


def _add_missing(params: Any, defaults: Any, prefix: str = "") -> Iterator[str]:
    for key, default in defaults.items():
        name = prefix + key
        if key not in params:
            params[key] = default
            yield name
        elif isinstance(default, dict) and isinstance(params[key], dict) and name not in _FREE_FORM:
            yield from _add_missing(params[key], default, f"{name}.")


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        with atomic_file(folder / name) as path:
            path.write_bytes(content)
