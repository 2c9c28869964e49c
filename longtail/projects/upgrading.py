"""`longtail init --upgrade`: bringing a project up to the installed release."""

import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from packaging.version import Version
from ruamel.yaml import YAMLError

from longtail.compatibility.added_settings import EARLIER_VALUES
from longtail.projects import template
from longtail.projects.record import RECORD, project_release
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError, first_line
from longtail.runtime.git import git

# What each release dropped from a project, and the files that it added.
_OBSOLETE_FILES = {"0.2.0": ["stages/bias_probes.py"]}
_OBSOLETE_OUTPUTS = {"0.2.0": ["data/bias_probes.json", "data/library"]}
_OBSOLETE_STAGES = {"0.2.0": ["library", "bias_probes"]}
_NEW_FILES = {"0.2.0": ["stages/package.py", "stages/package_seeds.py", "stages/traffic.py"]}
# Users may delete entries here, and an upgrade must not bring them back.
_FREE_FORM = ("data.sources", "embed.sources", "behaviour.transfer")


def upgrade(folder: Path) -> list[str]:
    """Replace the managed files, remove obsolete ones and add new settings; give those settings."""
    release = project_release(folder)
    if release is None:
        raise LongtailError(f"{folder} is not a project that `longtail init` made; name one")
    files, obsolete = template.managed_files(), _since(release, _OBSOLETE_FILES)
    _check_committed(folder, ["params.yaml", *files, *obsolete])
    pipeline = _read(folder / "dvc.yaml")
    earlier = template.outputs(template.yaml_bytes(pipeline))
    new = [name for name in template.outputs(files["dvc.yaml"]) if name not in earlier]
    _check_free(folder, [*new, *_since(release, _NEW_FILES)])
    files["dvc.yaml"] = _with_users_stages(files["dvc.yaml"], pipeline, release)
    params = _read(folder / "params.yaml")
    defaults = template.read_yaml(template.starting_files()["params.yaml"])
    if added := list(_add_missing(params, defaults)):
        files["params.yaml"] = template.yaml_bytes(params)
    if "data.own_split" in added and params["data"].get("name") == "custom":
        log.warning(
            "warning: data.own_split is left false, so that your test set stays as it is. If your "
            "files have a split column, or are named train and test, set it to true to use that."
        )
    for name in (*obsolete, *_since(release, _OBSOLETE_OUTPUTS)):
        _remove(folder / name)
    files[RECORD] = files.pop(RECORD)  # last, so that a broken-off upgrade is asked for again
    template.write_files(folder, files)
    return added


def _since(release: Version, by_release: Mapping[str, list[str]]) -> list[str]:
    return [name for key, names in by_release.items() if Version(key) > release for name in names]


def _check_committed(folder: Path, names: list[str]) -> None:
    if not git(folder, "rev-parse", "--git-dir", check=False):
        raise LongtailError(
            f"{folder} is not in Git, so an upgrade could lose your edits; there, run "
            "`git init && git add . && git commit -m Start`"
        )
    status = git(folder, "status", "--porcelain", "--ignored", "--", *names)
    if changed := status.decode(errors="replace").splitlines():
        raise LongtailError(
            f"{changed[0][3:]} has changes that an upgrade could lose; commit them first"
        )


def _check_free(folder: Path, names: list[str]) -> None:
    """For new files and new outputs. DVC deletes a stage's outputs before it runs the stage."""
    for name in names:
        if os.path.lexists(folder / name):
            raise LongtailError(
                f"the upgraded pipeline would replace {folder / name}; move it elsewhere first"
            )


def _with_users_stages(content: bytes, earlier: Any, release: Version) -> bytes:
    """The new dvc.yaml, with the stages and top-level keys that the user added to the old one."""
    pipeline = template.read_yaml(content)
    managed = {*pipeline["stages"], *_since(release, _OBSOLETE_STAGES)}
    stages = {name: stage for name, stage in earlier["stages"].items() if name not in managed}
    keys = {key: value for key, value in earlier.items() if key not in pipeline}
    if not stages and not keys:
        return content
    log.info("keeping your own %s in dvc.yaml", ", ".join([*stages, *keys]))
    gone = tuple(_since(release, _OBSOLETE_OUTPUTS))
    for name, stage in stages.items():
        deps = stage.get("do", stage).get("deps", [])
        for dep in [dep for dep in deps if dep.startswith(gone)]:
            log.warning("the stage %s no longer depends on %s, which is obsolete", name, dep)
            deps.remove(dep)
    pipeline["stages"].update(stages)
    pipeline.update(keys)
    return template.yaml_bytes(pipeline)


def _read(path: Path) -> Any:
    try:
        content = template.read_yaml(path.read_bytes())
    except YAMLError as error:
        raise LongtailError(f"{path} is not YAML: {first_line(error)}") from None
    if not isinstance(content, dict):
        raise LongtailError(f"{path} holds no settings; restore it from Git")
    return content


def _add_missing(params: Any, defaults: Any, prefix: str = "") -> Iterator[str]:
    """A new setting gets the value that keeps the old behaviour, if that is not its default."""
    for key, default in defaults.items():
        name = prefix + key
        if key not in params:
            params[key] = _earlier_value(name, default)
            yield name
        elif isinstance(default, dict) and isinstance(params[key], dict) and name not in _FREE_FORM:
            yield from _add_missing(params[key], default, f"{name}.")


def _earlier_value(name: str, default: Any) -> Any:
    if name in EARLIER_VALUES:
        return EARLIER_VALUES[name]
    if isinstance(default, dict):  # a whole new block
        for key in default:
            default[key] = _earlier_value(f"{name}.{key}", default[key])
    return default


def _remove(path: Path) -> None:
    if os.path.lexists(path):
        log.info("removing %s, which is obsolete", path)
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
