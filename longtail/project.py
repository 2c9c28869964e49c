"""A project outside the checkout: its files, making it, and keeping its posts out of Git."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib import metadata
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from longtail import __version__
from longtail.core.console import log
from longtail.core.errors import LongtailError, not_allowed
from longtail.core.files import atomic_file, json_text, read_json
from longtail.core.hub import download
from longtail.core.params import read_yaml, yaml_bytes
from longtail.core.paths import RECORD, files_under, git, ignore_rule, shipped
from longtail.datasets.rows import split_folder
from longtail.datasets.user_files import with_label_file
from longtail.models.classifiers import model_folder, on_the_hub
from longtail.training.recipe import starting_description

REQUIREMENTS, WORKFLOW = "requirements.txt", ".github/workflows/compare.yml"
_FORMAT_VERSION = 1
# Not the package's metadata, which an editable install does not renew after `git pull`.
_RELEASE = Version(__version__)
# This release wrote no record. Its projects are known by the first stage of their dvc.yaml.
_UNRECORDED_RELEASE, _UNRECORDED_STAGE = Version("0.1.0"), b"longtail.projects.linking"
_PLOT_TEMPLATES = "longtail/reports/templates"
_LIBRARY_DEPS = re.compile(r"longtail/[\w./]+(,\s+longtail/[\w./]+)*")
_README = """\
# A longtail project

```sh
dvc repro                             # train and evaluate; then open report.html
git add . && git commit -m "Run"      # the metrics and plots, but no post and no model
dvc exp run -S model.arch=cnn_gru     # change any setting in params.yaml
longtail compare HEAD                 # whether that made more than noise
longtail predict models/teacher --text "what a clown" --explain
```

Activate the environment that has longtail first; `pip install -r requirements.txt` makes another.
After installing a newer release, run `longtail init --upgrade`. On GitHub, each pull request's
committed results are compared with its base's.
"""
_FOLDER = "labelled"  # where --dvc-add copies the data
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


def project_release(folder: Path) -> Version | None:
    """The release that made or last upgraded the project; None if `folder` is no project."""
    if not (folder / RECORD).exists():
        pipeline = folder / "dvc.yaml"
        unrecorded = pipeline.is_file() and _UNRECORDED_STAGE in pipeline.read_bytes()
        return _UNRECORDED_RELEASE if unrecorded else None
    try:
        record = read_json(folder / RECORD)
        release = Version(record["release"])
        newer_format = record["format_version"] > _FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise LongtailError(f"{folder / RECORD} is damaged; restore it from Git") from None
    if newer_format or release > _RELEASE:
        raise LongtailError(
            f"this project is from longtail {release}, and the older {_RELEASE} is "
            f"installed; install longtail {release} or later"
        )
    return release


def managed_files() -> dict[str, bytes]:
    """Those that must match the installed release, by their paths in a project."""
    source = shipped()
    pipeline = (source / "dvc.yaml").read_text(encoding="utf-8")
    scripts = [source / f"scripts/{name}.sh" for name in ("compare", "install_for_comparing")]
    copied = [*scripts, *(source / "stages").glob("*.py"), *files_under(source / "data/sample")]
    files = {file.relative_to(source).as_posix(): file.read_bytes() for file in sorted(copied)}
    # The package lies outside the project, where dvc.yaml can name none of its files. So the
    # plots get copies of their templates, and the stages depend on the record of the release.
    for name in re.findall(rf"template: {_PLOT_TEMPLATES}/(\S+)", pipeline):
        files[f"plot_templates/{name}"] = (
            Path(__file__).parents[1] / _PLOT_TEMPLATES / name
        ).read_bytes()
    pipeline = pipeline.replace(f"template: {_PLOT_TEMPLATES}/", "template: plot_templates/")
    pipeline = _LIBRARY_DEPS.sub(RECORD, pipeline)
    record = json_text({"format_version": _FORMAT_VERSION, "release": __version__})
    return files | {"dvc.yaml": pipeline.encode(), RECORD: record.encode()}


def pipeline_outputs(pipeline: bytes) -> list[str]:
    stages = read_yaml(pipeline)["stages"].values()
    entries = (e for stage in stages for kind in ("outs", "metrics") for e in stage.get(kind, []))
    return [entry if isinstance(entry, str) else next(iter(entry)) for entry in entries]


def starting_files() -> dict[str, bytes]:
    """Those that are the user's from then on."""
    names = ("params.yaml", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore")
    # The pinned versions may not exist for another Python.
    python = 'python-version: "{}.{}"'.format(*sys.version_info).encode()
    workflow = re.sub(rb"python-version: \S+", python, shipped(WORKFLOW).read_bytes())
    files = {name: shipped(name).read_bytes() for name in names}
    return files | {"README.md": _README.encode(), WORKFLOW: workflow}


def requirements(folder: Path) -> bytes:
    """The project's requirements.txt, with longtail and its dependencies as they are installed.

    Any other lines that the file has are kept, and so are extras, as in `dvc[s3]`.
    """
    pins = {"longtail": _installed_from()}
    for needed in map(Requirement, metadata.requires("longtail") or []):
        if not needed.marker or needed.marker.evaluate({"extra": ""}):
            version = Version(metadata.version(needed.name)).public  # torch's may end in +cpu
            pins[canonicalize_name(needed.name)] = f"=={version}"
    if "file://" in pins["longtail"]:
        log.info("For CI, put longtail's Git URL in place of its local path in %s.", REQUIREMENTS)
    path = folder / REQUIREMENTS
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    lines = [
        start + pins.pop(canonicalize_name(name), rest)
        for start, name, rest in re.findall(r"(?m)^(?!\Z)(([\w.-]*)(?:\[.*?\])?)(.*)", text)
    ]
    return "".join(f"{line}\n" for line in (*lines, *map("".join, pins.items()))).encode()


def _installed_from() -> str:
    """What follows longtail's name in a requirement, by pip's record of where it came from."""
    record = json.loads(metadata.distribution("longtail").read_text("direct_url.json") or "{}")
    if not (url := record.get("url")):
        return f"=={__version__}"  # it came from an index
    commit = record.get("vcs_info", {}).get("commit_id")
    if "dir_info" in record and (clone := Path(url2pathname(urlsplit(url).path)) / ".git").exists():
        commit, remote = (
            git(clone.parent, *command, check=False).decode().strip()
            for command in (
                ("rev-parse", "--verify", "-q", "HEAD"),
                ("config", "remote.origin.url"),
            )
        )
        remote = re.sub(r"^([\w.-]+@[\w.-]+):/?", r"ssh://\1/", remote)  # as in git@host:name
        url = remote if "://" in remote else url
    url = re.sub(r"^(https?://)[^/]*@", r"\1", url).partition("?")[0]  # a password or token
    if not commit:
        return f" @ {url}"
    url = url.replace("file:///", "file://localhost/")  # an older pip wants a host
    return f" @ git+{url}@{commit}"


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        with atomic_file(folder / name) as path:
            path.write_bytes(content)


def ignoring_posts(gitignore: bytes) -> bytes:
    """A project's .gitignore, with the rules for files of posts unless it has them already."""
    if _HEADING.strip() in gitignore:
        return gitignore
    rules = [*(f"*.{kind}\n" for kind in _KINDS), *(f"!/{name}\n" for name in _WITHOUT_POSTS)]
    return _HEADING + "".join(rules).encode() + b"\n" + gitignore


def _copy_in(project: Path, data: Mapping[str, Sequence[Path]]) -> dict[str, list[Path]]:
    """Copy what lies outside the project into it, and give the paths there."""
    if not find_spec("dvc"):
        raise LongtailError("--dvc-add needs DVC; install it with `pip install dvc`")
    targets: dict[Path, Path] = {}
    for path in (
        path for paths in data.values() for named in paths for path in with_label_file(named)
    ):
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
    return {key: [targets.get(path, path) for path in paths] for key, paths in data.items()}


def _add_to_dvc(project: Path, paths: Sequence[Path]) -> list[str]:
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


def create(
    folder: Path,
    data: Mapping[str, Sequence[Path]],
    settings: Mapping[str, Any],
    *,
    dvc_add: bool = False,
    start_from: Path | None = None,
    arch: str | None = None,
) -> None:
    """`data` lists the user's files and folders by their keys in the `data` block.

    `settings` are that block's other keys, which describe the files.
    """
    files = managed_files() | starting_files()
    files[".gitignore"] = ignoring_posts(files[".gitignore"])
    outputs = pipeline_outputs(files["dvc.yaml"])  # DVC deletes each before it runs the stage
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
    params = read_yaml(files["params.yaml"])
    if arch:
        if arch not in (known := [name for name in params["model"] if name != "arch"]):
            raise not_allowed("--arch", arch, known)
        params["model"]["arch"] = arch
    if start_from:
        if arch:
            raise LongtailError("--start-from keeps that model's architecture; leave out --arch")
        start = starting_description(model_folder(start_from, "any"), "--start-from")
        on_hub = on_the_hub(start_from)
        name = download(str(start_from), [])[0] if on_hub else _path_from(folder, start_from)
        params["model"]["arch"], params["train"]["start_from"] = start.arch, name
    if dvc_add:
        data = _copy_in(folder, data)
    if data:
        names = {key: [_path_from(folder, path) for path in paths] for key, paths in data.items()}
        values = {key: listed if listed[1:] else listed[0] for key, listed in names.items()}
        params["data"].update(name="custom", **values, **settings)
        params["pool"]["name"] = "none"
        real = (os.path.relpath(path.resolve(), folder.resolve()) for path in chain(*data.values()))
        for name in dict.fromkeys([*chain(*names.values()), *real]):
            if Path(name).parts[0] != os.pardir:  # posts stay out of Git
                files[".gitignore"] += ignore_rule(name) + b"\n"
    if data or start_from or arch:
        files["params.yaml"] = yaml_bytes(params)
    files[REQUIREMENTS] = requirements(folder)
    write_files(folder, files)
    git(folder, "init", "--quiet")
    committed = [*files, *(_add_to_dvc(folder, list(chain(*data.values()))) if dvc_add else [])]
    git(folder, "add", "--force", "--", *committed)
    identity = []
    if not all(git(folder, "config", f"user.{key}", check=False) for key in ("name", "email")):
        identity = ["-c", "user.name=longtail", "-c", "user.email=longtail@example.invalid"]
        log.warning(
            "`dvc exp run` needs your name and address: git config user.name, and user.email"
        )
    git(folder, *identity, "commit", "--quiet", "-m", "Start a longtail project", "--", *committed)


def _path_from(folder: Path, data: Path) -> str:
    """The way to `data`, through any link that the user named, since it may be repointed later."""
    as_named = os.path.relpath(data, folder)
    if (folder / as_named).resolve() == data.resolve():
        return as_named
    # The project lies behind a link, so `..` leads elsewhere than its path suggests.
    return os.path.relpath(data.parent.resolve() / data.name, folder.resolve())
