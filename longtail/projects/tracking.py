"""Keeping a new project's labelled data under `dvc add`, so that colleagues can pull it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from longtail.corpora.line_files import with_label_file
from longtail.corpora.own_splits import split_folder
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError
from longtail.runtime.locations import files_under

_FOLDER = "labelled"


def copy_in(project: Path, data: Mapping[str, Sequence[Path]]) -> dict[str, list[Path]]:
    """Copy what lies outside the project into it, and give the paths there."""
    if not find_spec("dvc"):
        raise LongtailError("--dvc-add needs DVC; install it with `pip install dvc`")
    targets: dict[Path, Path] = {}
    for path in (path for own in data.values() for named in own for path in with_label_file(named)):
        split = split_folder(folder.name for folder in path.absolute().parents[:2])
        target = project / _FOLDER / split / (path if path.name.strip(".") else path.resolve()).name
        inside = (path.resolve().is_relative_to((project / n).resolve()) for n in ("", "data"))
        if list(inside) == [True, False] or path in targets:  # Git ignores all of data/
            continue
        if target in targets.values() or os.path.lexists(target):
            raise LongtailError(f"{path} would replace {target}; rename one of the two")
        targets[path] = target
    for path, target in targets.items():
        for file in files_under(path):
            copy = target / file.relative_to(path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
    return {key: [targets.get(path, path) for path in own] for key, own in data.items()}


def add(project: Path, paths: Sequence[Path]) -> list[str]:
    """Run `dvc add`, and give the files that it wrote for Git."""
    inside = (path.resolve() for named in paths for path in with_label_file(named))
    names = list(dict.fromkeys(os.path.relpath(path, project.resolve()) for path in inside))
    command = [sys.executable, "-m", "dvc", "add", "--", *names]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)
    if done.returncode:
        raise LongtailError(f"`dvc add` failed in {project}: {' '.join(done.stderr.split())}")
    log.info(
        "DVC tracks %s. To share it, run `dvc repro`, commit, add a DVC remote and `dvc push`.",
        ", ".join(names),
    )
    ignores = {str(Path(name).with_name(".gitignore")) for name in names}
    return [f"{name}.dvc" for name in names] + [n for n in ignores if (project / n).exists()]
