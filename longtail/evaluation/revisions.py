"""Reading a run from Git or the workspace, and telling whether its results are stale."""

import hashlib
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from longtail.core.errors import LongtailError
from longtail.core.params import read_yaml
from longtail.core.paths import git

WORKSPACE = "workspace"
_MISSING = object()


def project_root() -> Path:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / ".dvc").is_dir():
            return folder
    raise LongtailError("this is not inside a DVC project; change to one")


def _commit(root: Path, name: str) -> str:
    arguments = ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"]
    if commit := git(root, *arguments, check=False).decode().strip():
        return commit
    # DVC keeps an experiment at refs/exps/xx/<the rest of its base commit>/<name>, and a fresh
    # clone knows most branches only as refs/remotes/<remote>/<name>.
    listed = git(root, "for-each-ref", "--format=%(objectname) %(refname)").decode()
    depths = {"exps": 4, "remotes": 3}
    matches = {}
    for commit, reference in (line.split(" ", 1) for line in listed.splitlines()):
        depth = depths.get(reference.split("/")[1])
        if depth and reference.split("/", depth)[depth:] == [name]:
            matches[commit] = reference
    if len(matches) == 1:
        return next(iter(matches))
    if matches:
        raise LongtailError(f"{name!r} could be {' or '.join(matches.values())}; give one in full")
    raise LongtailError(
        f"{name!r} is no branch, commit or experiment here; check the name, or fetch it with "
        "`git fetch` or `dvc exp pull`"
    )


@dataclass(frozen=True)
class Revision:
    root: Path
    name: str
    commit: str | None  # None for the workspace

    @classmethod
    def find(cls, root: Path, name: str) -> Self:
        return cls(root, name, None if name == WORKSPACE else _commit(root, name))

    @cached_property
    def _files(self) -> dict[str, str]:
        """The paths that Git holds or would add, each with its object's name if it has one."""
        if self.commit is None:
            listed = git(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
            paths = listed.decode(errors="surrogateescape").split("\0")
            return {path: "" for path in paths if (self.root / path).is_file()}
        listed = git(self.root, "ls-tree", "-r", "-z", self.commit)
        lines = listed.decode(errors="surrogateescape").split("\0")[:-1]
        entries = (line.split("\t", 1) for line in lines)
        return {path: facts.split()[2] for facts, path in entries if facts.split()[1] == "blob"}

    def under(self, path: str) -> list[str]:
        """The file itself, or a folder's files."""
        return [file for file in self._files if f"{file}/".startswith(f"{path}/")]

    def contents(self, paths: Sequence[str]) -> dict[str, bytes]:
        if self.commit is None:
            return {path: (self.root / path).read_bytes() for path in paths}
        wanted = "".join(f"{self._files[path]}\n" for path in paths).encode()
        stream = io.BytesIO(git(self.root, "cat-file", "--batch", stdin=wanted))
        return {path: stream.read(int(stream.readline().split()[2]) + 1)[:-1] for path in paths}

    def read(self, path: str) -> bytes:
        if path not in self._files:
            raise LongtailError(f"{self.name!r} has no {path}; run `dvc repro` there and commit")
        return self.contents([path])[path]

    def yaml(self, path: str) -> Any:
        content = self.read(path)
        try:
            return read_yaml(content, f"{path} of {self.name!r}", plain=True) or {}
        except LongtailError as error:
            raise LongtailError(
                f"{error}; if a merge left a conflict in it, see docs/comparing.md"
            ) from None


def stale_parts(revision: Revision) -> list[str]:
    """The stages, files and settings that differ from those of the run that dvc.lock records.

    `dvc status` cannot tell without the data. This looks only at what Git holds, and at whether the
    lock's stages agree with each other.
    """
    stages = revision.yaml("dvc.yaml").get("stages", {})
    locked, params = revision.yaml("dvc.lock").get("stages", {}), revision.yaml("params.yaml")
    runs = [locked[name] for name in stages if name in locked]
    stale = [
        f"stage {name}"
        for name, stage in stages.items()
        if name not in locked
        or locked[name]["cmd"] != stage["cmd"]
        or {dep["path"] for dep in locked[name].get("deps", [])} != set(stage.get("deps", []))
    ]
    made = {out["path"]: out["md5"] for run in runs for out in run.get("outs", [])}
    entries = [entry for run in runs for entry in (*run.get("deps", []), *run.get("outs", []))]
    hashes = made | _hashes(revision, {entry["path"] for entry in entries})
    for entry in entries:
        path = entry["path"]
        is_output = any(f"{path}/".startswith(f"{out}/") for out in made)
        if hashes.get(path, entry["md5"] if is_output else None) != entry["md5"]:
            stale.append(path)
    for run in runs:
        for key, value in run.get("params", {}).get("params.yaml", {}).items():
            stale += [] if _at(params, key) == value else [f"the setting {key}"]
    return sorted(set(stale))


def _at(params: Any, key: str) -> Any:
    for part in key.split("."):
        params = params.get(part, _MISSING) if isinstance(params, dict) else _MISSING
    return params


def _hashes(revision: Revision, paths: set[str]) -> dict[str, str]:
    """DVC's hash of each path that Git holds: a file's MD5, or that of a folder's listing."""
    members = {path: files for path in paths if (files := revision.under(path))}
    contents = revision.contents(sorted({file for files in members.values() for file in files}))
    hashes = {file: _md5(content) for file, content in contents.items()}
    for path in members.keys() - hashes.keys():
        names = sorted(members[path])
        listing = [
            {"md5": hashes[name], "relpath": name.removeprefix(f"{path}/")} for name in names
        ]
        hashes[path] = f"{_md5(json.dumps(listing).encode())}.dir"
    return hashes


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()
