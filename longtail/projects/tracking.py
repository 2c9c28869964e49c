"""Keeping a project's posts out of Git, and its labelled data under `dvc add` for colleagues."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from longtail.corpora.line_files import with_label_file
from longtail.corpora.own_splits import split_folder
from longtail.projects.record import RECORD
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError
from longtail.runtime.git import git
from longtail.runtime.locations import files_under

_FOLDER = "labelled"
# By kind and not by name, since people redirect, copy and rename these files. The rules come first
# in a project's .gitignore, so that any of the user's own overrule them.
_HEADING = b"# Files of these kinds may hold posts. Add one that holds none with git add --force.\n"
_KINDS = (
    *("csv", "tsv", "txt", "json", "jsonl", "ndjson", "parquet", "xlsx", "xlsm", "xls", "ods"),
    *("gz", "bz2", "xz", "zip", "safetensors"),
)
_WITHOUT_POSTS = (
    *("metrics/**", "plots/**", "plot_templates/**", "data/sample/**"),
    *(RECORD, "requirements*.txt"),
)


def ignoring_posts(gitignore: bytes) -> bytes:
    """A project's .gitignore, with the rules for files of posts unless it has them already."""
    if _HEADING.strip() in gitignore:
        return gitignore
    rules = [*(f"*.{kind}\n" for kind in _KINDS), *(f"!/{name}\n" for name in _WITHOUT_POSTS)]
    return _HEADING + "".join(rules).encode() + b"\n" + gitignore


def ignore_rule(name: str) -> bytes:
    """The pattern in .gitignore for exactly this path."""
    return b"/" + re.sub(rb"[\\*?\[ ]", rb"\\\g<0>", os.fsencode(name))


def keep_out_of_git(output: Path | None, pattern: str = "") -> None:
    """Have a project ignore an output that its rules miss, or those files in it that match."""
    if output is None or not shutil.which("git"):
        return
    output = output.resolve()
    places = (output, *output.parents)
    if project := next((place for place in places if (place / RECORD).is_file()), None):
        name = output.relative_to(project)
        if git(project, "check-ignore", "--no-index", f"./{name / pattern}", check=False):
            return
        rule = b"".join(map(ignore_rule, name.parts)) + (f"/{pattern}".encode() if pattern else b"")
        with (project / ".gitignore").open("a+b") as stream:
            stream.seek(0)
            if rule not in (lines := stream.read().split(b"\n")):
                stream.write((b"\n" if lines[-1] else b"") + rule + b"\n")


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
