"""Where things lie: the project and its Git, the cache, URLs, and the links for DVC."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self

from filelock import FileLock, Timeout

from longtail.core.console import log
from longtail.core.errors import LongtailError, first_line

RECORD = "longtail-project.json"  # marks a project's folder
_URL = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)


def shipped(name: str = "") -> Path:
    """A file that a new project starts with: in the wheel, or else in the checkout."""
    library = Path(__file__).parents[1]
    packed = library / "project_files"
    return (packed if packed.is_dir() else library.parent) / name


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "longtail"


def work_root() -> Path:
    """Where unfinished work is kept. It can move alone, as the tweet store must not."""
    return Path(os.environ.get("LONGTAIL_WORK_DIR") or cache_folder()).expanduser().absolute()


def project_path(path: str) -> Path:
    """Resolve a path from params against the real checkout.

    `dvc exp run --temp` and `--queue` work in a copy that lacks the checkout's neighbours and its
    git-ignored files; `DVC_ROOT` names the original.
    """
    return Path(os.environ.get("DVC_ROOT") or Path.cwd()) / Path(path).expanduser()


def files_under(path: Path) -> list[Path]:
    """The file itself, or a folder's files at any depth in name order, less hidden ones.

    Links to folders are followed, and a folder that can be reached twice is listed once.
    """
    if not path.is_dir():
        return [path]
    files, seen, folders = [], set(), [path]
    while folders:
        if (real := (folder := folders.pop()).resolve()) in seen:
            continue
        seen.add(real)
        for entry in sorted(folder.iterdir(), reverse=True):
            if entry.name.startswith("."):
                continue
            if entry.is_file():
                files.append(entry)
            elif entry.is_dir() and not path.resolve().is_relative_to(entry.resolve()):
                folders.append(entry)
            elif not entry.exists():
                log.warning("warning: %s is a link to nothing, and is not read", entry)
    return sorted(files)


@contextmanager
def resumable_work(kind: str, fingerprint: str) -> Iterator[Path]:
    """A folder under `work_root` that outlives an interruption and is cleared on success.

    It lies outside the project because `dvc exp run` wipes a stage's unfinished outputs.
    """
    folder = work_root() / kind / fingerprint
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.info("waiting for another run that is doing the same work in %s", folder)
        lock.acquire()
    try:
        folder.mkdir(exist_ok=True)
        yield folder
        shutil.rmtree(folder)
    finally:
        lock.release()


@dataclass(frozen=True)
class Url:
    system: Any
    path: str  # holds no password: fsspec keeps those with the file system

    def __str__(self) -> str:
        return str(self.system.unstrip_protocol(self.path))

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    def exists(self) -> bool:
        return bool(self.system.exists(self.path))

    def open(self, mode: str) -> IO[bytes]:
        return self.system.open(self.path, mode)

    def files(self) -> list[Self]:
        """The file itself, or a folder's files at any depth, less hidden ones."""
        paths = self.system.find(self.path)
        return [type(self)(self.system, p) for p in paths if "/." not in p.removeprefix(self.path)]


def locate(place: str | Path) -> Path | Url:
    """A path as it is, and a URL once its file system has answered."""
    if not (match := _URL.match(str(place))):
        return Path(place)
    from fsspec.core import url_to_fs

    try:
        url = Url(*url_to_fs(place))
        url.system.dircache.use_listings_cache = False  # another machine may write there
        url.exists()
    except Exception as error:  # each file system raises its own kinds
        raise LongtailError(
            f"cannot open the {match[1]}:// URL ({first_line(error)}); check it, its credentials, "
            "and that fsspec's package for it is installed"
        ) from None
    return Path(url.path) if "file" in url.system.protocol else url


def link_inputs(link: Path, paths: Sequence[Path]) -> None:
    """Make `link` change whenever one of `paths` does, so that DVC can watch them.

    A dependency in dvc.yaml must exist, so it cannot be an optional setting, and a relative one
    breaks under `dvc exp run --temp`. A stage depends instead on `link`. DVC hashes what a link
    points to, and removes only the link. It fails on a link whose target is gone, unless the stage
    that writes it is `always_changed`. So `configure` is, and makes the links afresh on every run.
    """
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


def git(root: Path, *arguments: str, stdin: bytes = b"", check: bool = True) -> bytes:
    result = subprocess.run(["git", *arguments], cwd=root, input=stdin, capture_output=True)
    if check and result.returncode:
        raise LongtailError(f"git: {' '.join(result.stderr.decode(errors='replace').split())}")
    return result.stdout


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
