"""Whether a revision's metrics came from its own code and settings, by what dvc.lock records.

`dvc status` cannot tell without the data. This looks only at what Git holds, and at whether the
lock's stages agree with each other.
"""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from longtail.comparing.revisions import Revision

_MISSING = object()


def stale_parts(revision: Revision) -> list[str]:
    """The stages, files and settings that differ from those of the recorded run."""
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
    stale += _outdated_folders(runs)
    for run in runs:
        for key, value in run.get("params", {}).get("params.yaml", {}).items():
            stale += [] if _at(params, key) == value else [f"the setting {key}"]
    return sorted(set(stale))


def _outdated_folders(runs: list[Any]) -> list[str]:
    """Output folders that were rewritten after some of the stages that read their files had run.

    The lock has one hash for such a folder, as for data/code. Where every file in it is a dep of
    some stage, the hashes of those deps must add up to it.
    """
    deps = {(dep["path"], dep["md5"]) for run in runs for dep in run.get("deps", [])}
    outdated = []
    for out in (out for run in runs for out in run.get("outs", []) if "nfiles" in out):
        prefix = f"{out['path']}/"
        read = [(path.removeprefix(prefix), md5) for path, md5 in deps if path.startswith(prefix)]
        files = [(name, md5) for name, md5 in read if not md5.endswith(".dir")]
        if files == read and len(dict(files)) == out["nfiles"] and _listing(files) != out["md5"]:
            outdated.append(out["path"])
    return outdated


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
        listed = ((name.removeprefix(f"{path}/"), hashes[name]) for name in members[path])
        hashes[path] = _listing(listed)
    return hashes


def _listing(files: Iterable[tuple[str, str]]) -> str:
    """DVC's hash of a folder, from the name and MD5 of each file in it."""
    listing = [{"md5": md5, "relpath": name} for name, md5 in sorted(files)]
    return f"{_md5(json.dumps(listing).encode())}.dir"


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()
