"""`longtail init`: a new Git and DVC project."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from longtail.projects import template
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError
from longtail.runtime.git import git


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
        path = _path_from(folder, data)
        params = template.read_yaml(files["params.yaml"])
        params["data"].update(name="custom", path=path, **settings)
        params["pool"]["name"] = "none"
        files["params.yaml"] = template.yaml_bytes(params)
        for name in dict.fromkeys([path, os.path.relpath(data.resolve(), folder.resolve())]):
            if Path(name).parts[0] != os.pardir:  # posts stay out of Git
                pattern = re.sub(rb"[\\*?\[ ]", rb"\\\g<0>", os.fsencode(name))
                files[".gitignore"] += b"/" + pattern + b"\n"
    if not shutil.which("git"):
        raise LongtailError("git is not installed, and DVC needs it; install it")
    template.write_files(folder, files)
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


def _path_from(folder: Path, data: Path) -> str:
    """The way to `data`, through any link that the user named, since it may be repointed later."""
    as_named = os.path.relpath(data, folder)
    if (folder / as_named).resolve() == data.resolve():
        return as_named
    # The project lies behind a link, so `..` leads elsewhere than its path suggests.
    return os.path.relpath(data.parent.resolve() / data.name, folder.resolve())
