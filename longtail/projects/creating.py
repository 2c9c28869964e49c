"""`longtail init`: a new Git and DVC project."""

import os
import shutil
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from longtail.projects import template, tracking
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError
from longtail.runtime.git import git


def create(
    folder: Path,
    data: Path | Mapping[str, Sequence[Path]] | None,
    settings: Mapping[str, Any],
    *,
    dvc_add: bool = False,
    start_from: Path | None = None,
) -> None:
    """`data` is the user's file or folder, or lists of them by their keys in the `data` block.

    `settings` are that block's other keys, which describe the files.
    """
    data = {"path": [data]} if isinstance(data, Path) else dict(data or {})
    files = template.managed_files() | template.starting_files()
    files[".gitignore"] = tracking.ignoring_posts(files[".gitignore"])
    outputs = template.outputs(files["dvc.yaml"])  # DVC deletes each before it runs the stage
    if taken := [name for name in (*files, *outputs) if os.path.lexists(folder / name)]:
        raise LongtailError(
            f"{folder / taken[0]} exists already; choose a new folder, or pass --upgrade if this "
            "one is a longtail project"
        )
    for path in chain(*data.values()):
        if folder.resolve().is_relative_to(path.resolve()):
            raise LongtailError(f"{folder} lies within the data {path}; choose another folder")
    if not shutil.which("git"):
        raise LongtailError("git is not installed, and DVC needs it; install it")
    params = template.read_yaml(files["params.yaml"])
    if start_from:
        params["model"]["arch"] = _starting_arch(start_from)
        params["train"]["start_from"] = _path_from(folder, start_from)
    if dvc_add:
        data = tracking.copy_in(folder, data)
    if data:
        names = {key: [_path_from(folder, path) for path in own] for key, own in data.items()}
        paths = {key: own if own[1:] else own[0] for key, own in names.items()}
        params["data"].update(name="custom", **paths, **settings)
        params["pool"]["name"] = "none"
        real = (os.path.relpath(path.resolve(), folder.resolve()) for path in chain(*data.values()))
        for name in dict.fromkeys([*chain(*names.values()), *real]):
            if Path(name).parts[0] != os.pardir:  # posts stay out of Git
                files[".gitignore"] += tracking.ignore_rule(name) + b"\n"
    if data or start_from:
        files["params.yaml"] = template.yaml_bytes(params)
    template.write_files(folder, files)
    git(folder, "init", "--quiet")
    committed = [*files, *(tracking.add(folder, list(chain(*data.values()))) if dvc_add else [])]
    git(folder, "add", "--force", "--", *committed)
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
        *committed,
    )


def _starting_arch(model: Path) -> str:
    from longtail.training.recipes import starting_description  # it imports torch

    return starting_description(model, "--start-from").arch


def _path_from(folder: Path, data: Path) -> str:
    """The way to `data`, through any link that the user named, since it may be repointed later."""
    as_named = os.path.relpath(data, folder)
    if (folder / as_named).resolve() == data.resolve():
        return as_named
    # The project lies behind a link, so `..` leads elsewhere than its path suggests.
    return os.path.relpath(data.parent.resolve() / data.name, folder.resolve())
