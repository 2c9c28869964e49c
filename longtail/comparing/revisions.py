"""Reading a revision's files from Git, or from the workspace. Names never meet a shell."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML, YAMLError

from longtail.runtime.errors import LongtailError, first_line
from longtail.runtime.git import git

WORKSPACE = "workspace"


def project_root() -> Path:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / ".dvc").is_dir():
            return folder
    raise LongtailError("this is not inside a DVC project; change to one")


def _commit(root: Path, name: str) -> str:
    arguments = ["rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"]
    if found := git(root, *arguments, check=False).decode().strip():
        return found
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
        """As DVC reads it: in YAML 1.2, where 1e-05 is a number and OFF is a word."""
        try:
            return YAML(typ="safe").load(self.read(path)) or {}
        except YAMLError as error:
            raise LongtailError(
                f"{path} of {self.name!r} is not YAML ({first_line(error)}); if a merge left a "
                "conflict in it, see docs/comparing.md"
            ) from None
