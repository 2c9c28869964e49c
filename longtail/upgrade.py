"""`longtail init --upgrade`: bringing a project up to the installed release."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from packaging.version import Version

from longtail import project
from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.core.params import read_yaml, yaml_bytes
from longtail.core.paths import git
from longtail.models.folder import EARLIER_VALUES
from longtail.project import RECORD, project_release
from longtail.training.recipe import EPOCH_KEYS

# What each release dropped from a project, and the files that it added.
_OBSOLETE_FILES = {"0.2.0": ["stages/bias_probes.py"]}
_OBSOLETE_OUTPUTS = {
    "0.2.0": ["data/bias_probes.json", "data/library"],
    "0.3.0": ["data/code", "data/recipes"],
}
_OBSOLETE_STAGES = {"0.2.0": ["library", "bias_probes"]}
_MODELS = ("models/baseline", "models/teacher", "models/student", "models/seeds")
_OBSOLETE_DEPS = {  # as STAGE:PATH, for paths that remain
    "0.2.0": [
        *("configure:stages/configure.py", "configure:stages/stage.py"),
        *("pseudo_label:models/teacher", *(f"predict:{model}" for model in _MODELS)),
        *(f"behaviour:{model}" for model in _MODELS[:3]),
    ],
    "0.3.0": ["configure:stages", f"configure:{RECORD}"],
}
_NEW_FILES = {
    "0.2.0": ["stages/package.py", "stages/package_seeds.py", "stages/traffic.py"],
    "0.3.0": ["scripts/install_for_comparing.sh"],
}
_FIRST_WITH_WORKFLOW = Version("0.3.0")
_ALL_PARAMS = {"params.yaml": None}  # `configure` listed this until 0.3.0
# Users may delete entries here, and an upgrade must not bring them back.
_FREE_FORM = ("data.sources", "embed.sources", "behaviour.transfer")


def upgrade(folder: Path) -> list[str]:
    """Replace the managed files, remove obsolete ones and add new settings; give those settings."""
    release = project_release(folder)
    if release is None:
        raise LongtailError(f"{folder} is not a project that `longtail init` made; name one")
    files, obsolete = project.managed_files(), _since(release, _OBSOLETE_FILES)
    _check_committed(folder, ["params.yaml", project.REQUIREMENTS, *files, *obsolete])
    pipeline = _read(folder / "dvc.yaml")
    earlier = project.pipeline_outputs(yaml_bytes(pipeline))
    new = [name for name in project.pipeline_outputs(files["dvc.yaml"]) if name not in earlier]
    _check_free(folder, [*new, *_since(release, _NEW_FILES)])
    starting = project.starting_files()
    defaults = read_yaml(starting["params.yaml"])
    files["dvc.yaml"] = _with_users_additions(files, pipeline, release, defaults)
    params = _read(folder / "params.yaml")
    added = list(_add_missing(params, defaults))
    for change in (
        changes := [
            *_fold_epochs(params),
            *_drop_settings(params),
            *_pin_checkpoints(params, defaults, folder),
        ]
    ):
        log.info("params.yaml: %s", change)
    if added or changes:
        files["params.yaml"] = yaml_bytes(params)
    if "data.own_split" in added and params["data"].get("name") == "custom":
        log.warning(
            "warning: data.own_split is left false, so that your test set stays as it is. If your "
            "files have a split column, or are named train and test, set it to true to use that."
        )
    for name in (*obsolete, *_since(release, _OBSOLETE_OUTPUTS)):
        _remove(folder / name)
    ignores = folder / ".gitignore"
    rules = ignores.read_bytes() if ignores.exists() else starting[".gitignore"]
    files[".gitignore"] = project.ignoring_posts(rules)
    files[project.REQUIREMENTS] = project.requirements(folder)
    # The workflow is the user's, so a later upgrade does not bring it back.
    if release < _FIRST_WITH_WORKFLOW and not os.path.lexists(folder / project.WORKFLOW):
        files[project.WORKFLOW] = starting[project.WORKFLOW]
    files[RECORD] = files.pop(RECORD)  # last, so that a broken-off upgrade is asked for again
    project.write_files(folder, files)
    if files[".gitignore"] != rules and (
        tracked := git(folder, "ls-files", "--cached", "--ignored", "--exclude-standard")
    ):
        log.warning(
            "warning: Git already has %s. Take out any that hold posts with `git rm --cached`; "
            "earlier commits keep them.",
            ", ".join(tracked.decode(errors="replace").splitlines()),
        )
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


def _with_users_additions(
    files: Mapping[str, bytes], earlier: Any, release: Version, defaults: Any
) -> bytes:
    """The new dvc.yaml, with all that the user added to the `earlier` one."""
    pipeline = read_yaml(files["dvc.yaml"])
    gone = [*_since(release, _OBSOLETE_OUTPUTS), *_since(release, _OBSOLETE_FILES)]
    paths = [*files, *project.pipeline_outputs(files["dvc.yaml"]), *gone]
    for name in _since(release, _OBSOLETE_STAGES):
        earlier["stages"].pop(name, None)
    for name, stage in earlier["stages"].items():
        if shipped := pipeline["stages"].get(name):
            _keep_command(name, stage, shipped)
            stage["deps"] = [
                dep
                for dep in stage.get("deps") or []
                if f"{name}:{dep}" not in _since(release, _OBSOLETE_DEPS)
                and not any(map(Path(dep).is_relative_to, gone))
            ]
            _drop_outdated(stage, shipped, paths, defaults)
            continue
        _replace_obsolete_deps(name, stage.get("do", stage).get("deps", []), gone)
    if (merged := _merged(pipeline, earlier)) == read_yaml(files["dvc.yaml"]):
        return files["dvc.yaml"]
    log.info("keeping what you added to dvc.yaml")
    return yaml_bytes(merged, width=200)


def _replace_obsolete_deps(name: str, deps: list[str], gone: list[str]) -> None:
    """In a user's own stage. The fingerprint of a script gives way to the script itself."""
    for dep in [dep for dep in deps if any(map(Path(dep).is_relative_to, gone))]:
        deps.remove(dep)
        if dep.startswith("data/code/"):
            script = Path(dep).name.replace(".", "/") + ".py"
            deps += [new for new in (script, RECORD) if new not in deps]
            remedy = f"it now depends on {script}; add any other script of yours that it imports"
        else:
            remedy = "see that its script does not read it, and list its settings under params"
        log.warning("warning: your stage %s depended on %s, which is gone; %s.", name, dep, remedy)


def _keep_command(name: str, stage: Any, shipped: Any) -> None:
    """A command may be wrapped, as in `srun python -m stages.train`, but not replaced."""
    if shipped["cmd"] in str(stage.get("cmd")):
        shipped["cmd"] = stage["cmd"]
    elif "-m stages." not in str(stage.get("cmd")):
        raise LongtailError(
            f"dvc.yaml: the upgrade would replace your stage {name} with longtail's stage of that "
            "name; rename yours, and commit"
        )


def _drop_outdated(stage: Any, shipped: Any, paths: list[str], defaults: Any) -> None:
    """Which of longtail's `paths` its stage writes, and its settings, are the release's to say."""

    def is_longtails(name: str) -> bool:
        related = (Path(name).is_relative_to(p) or Path(p).is_relative_to(name) for p in paths)
        return any(related)

    def is_setting(name: str) -> bool:
        return name.partition(".")[0] in defaults

    if shipped.get("always_changed") and _ALL_PARAMS in stage.get("params", []):
        stage["params"].remove(_ALL_PARAMS)

    if not stage["deps"]:
        del stage["deps"]
    for kind in stage.keys() & {"outs", "metrics", "params"}:
        listed = set(map(_name, shipped.get(kind, [])))
        ours = is_setting if kind == "params" else is_longtails
        stage[kind] = [e for e in stage[kind] or [] if _name(e) in listed or not ours(_name(e))]
        if not stage[kind]:
            del stage[kind]


def _merged(new: Any, earlier: Any) -> Any:
    """`new`, with the keys, entries and options that only `earlier` has."""
    if isinstance(new, dict) and isinstance(earlier, dict):
        for key, value in earlier.items():
            new[key] = _merged(new[key], value) if key in new else value
    elif isinstance(new, list) and isinstance(earlier, list):
        places = {_name(entry): place for place, entry in enumerate(new)}
        for entry in earlier:
            if (place := places.get(_name(entry))) is None:
                new.append(entry)
            else:
                new[place] = entry if isinstance(new[place], str) else _merged(new[place], entry)
    return new


def _name(entry: Any) -> str:
    """An entry of a list in dvc.yaml is a name, or a name with options."""
    return str(next(iter(entry), "") if isinstance(entry, dict) else entry)


def _read(path: Path) -> Any:
    content = read_yaml(path.read_bytes(), path)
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


def _fold_epochs(params: Any) -> Iterator[str]:
    """Move a count of epochs from `student.settings`, which once took it, to `student.epochs`."""
    student = params["student"]
    settings = student["settings"] if isinstance(student, dict) else None
    for key in EPOCH_KEYS:
        if isinstance(settings, dict) and key in settings:
            if student["epochs"] not in (None, settings[key]):
                raise LongtailError(
                    f"params.yaml: student.settings.{key} is {settings[key]}, but the student also "
                    f"has {student['epochs']} epochs; set only student.epochs, and commit"
                )
            student["epochs"] = settings[key]
            _remove_key(student, "settings", key)
            yield f"student.settings.{key} is now student.epochs"


def _drop_settings(params: Any) -> Iterator[str]:
    if isinstance(params["train"], dict) and "shared_classes" in params["train"]:
        _remove_key(params, "train", "shared_classes")
        yield "train.shared_classes is gone, since a combined model now has a label for each harm"


def _remove_key(parent: Any, block: str, key: str) -> None:
    """The comments that ruamel would drop with the key move to the line above its block."""
    before = _comments(parent)
    del parent[block][key]
    if not parent[block]:  # ruamel cannot write an empty block that has a comment
        parent.ca.items.pop(block, None)
        parent[block] = {}
    kept = _comments(parent)
    if lost := [comment for comment in before if comment not in kept]:
        parent.yaml_set_comment_before_after_key(block, before="\n".join(lost), indent=2)


def _comments(block: Any) -> list[str]:
    return re.findall(r"(?m)(?:^| )# ?(.+)", yaml_bytes(block).decode())


def _pin_checkpoints(params: Any, defaults: Any, folder: Path) -> Iterator[str]:
    """Give the shipped revision to each shipped checkpoint that is named without one."""
    pinned = (block[key] for block, key, _ in _checkpoints(defaults))
    revisions = {name.partition("@")[0]: name for name in pinned if "@" in name}
    for block, key, dotted in _checkpoints(params):
        if block[key] in revisions and not (folder / block[key]).is_dir():
            block[key] = revisions[block[key]]
            yield f"{dotted} is now {block[key]}"


def _checkpoints(block: Any, prefix: str = "") -> Iterator[tuple[Any, str, str]]:
    """Each setting that names a checkpoint: its block, its key there, and its dotted key."""
    for key, value in block.items():
        if isinstance(value, dict):
            yield from _checkpoints(value, f"{prefix}{key}.")
        elif key in ("checkpoint", "small_encoder") and isinstance(value, str):
            yield block, key, prefix + key


def _remove(path: Path) -> None:
    if os.path.lexists(path):
        log.info("removing %s, which is obsolete", path)
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
