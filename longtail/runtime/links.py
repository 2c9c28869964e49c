"""Letting DVC watch files that params.yaml names.

A dependency in dvc.yaml must exist, so it cannot be an optional setting, and a relative one breaks
under `dvc exp run --temp`. A stage depends instead on a fixed path that links to the user's files.
DVC hashes what a link points to, and removes only the link.

DVC fails on a link whose target is gone, unless the stage that writes it is `always_changed`. So
`configure` is, and it makes the links afresh on every run.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from longtail.runtime.errors import LongtailError
from longtail.runtime.locations import files_under, project_path


def link_inputs(link: Path, paths: Sequence[Path]) -> None:
    """Make `link` change whenever one of `paths` does."""
    for path in paths:
        if not path.exists():
            raise LongtailError(f"{path} does not exist; correct the path in params.yaml")
    if not paths:
        link.write_text("none\n")  # DVC warns of an empty file
    elif len(paths) == 1 and not _has_linked_folder(paths[0]):
        _link(link, paths[0])
    else:
        # DVC does not follow a link to a folder from inside another folder.
        link.mkdir()
        for number, path in enumerate(paths):
            for file in files_under(path):
                # The names count too, since they decide which files are read, and how.
                place = link / str(number) / (file.name if file == path else file.relative_to(path))
                place.parent.mkdir(parents=True, exist_ok=True)
                _link(place, file)


def _has_linked_folder(path: Path) -> bool:
    return any(entry.is_symlink() and entry.is_dir() for entry in path.rglob("*"))


def _link(link: Path, target: Path) -> None:
    """Link to the path as params.yaml spells it.

    A relative path stays relative, so a copy of the project watches its own files. A path that is
    itself a link stays unresolved, so DVC sees it repointed.
    """
    project, target = project_path("."), target.absolute()
    if target.is_relative_to(project):
        to_project = os.path.relpath(project.resolve(), link.parent.resolve())
        target = to_project / target.relative_to(project)
    link.symlink_to(target)
