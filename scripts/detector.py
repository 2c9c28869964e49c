"""Run a preset as a DVC experiment, and take its results: detector.py PRESET [KEY=VALUE...]

The experiment runs apart from the workspace, so the default run's outputs are never touched. It
shares DVC's run cache, so a second run trains again only if something has changed.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from dvc.api import DVCFileSystem
from dvc.exceptions import InvalidArgumentError
from dvc.utils.hydra import apply_overrides

from longtail.core.console import log, reporting_errors
from longtail.core.errors import LongtailError
from longtail.core.files import copy_folder
from longtail.core.params import Params
from longtail.core.paths import git
from longtail.datasets.downloads import FetchSettings
from longtail.datasets.hydration.settings import HydrateSettings
from longtail.datasets.settings import DataSettings
from longtail.models.folder import trained_roles

ROOT = Path(__file__).resolve().parents[1]


def read_preset(path: Path) -> list[str]:
    """The KEY=VALUE of each -S in a preset."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line.removeprefix("-S").strip() for line in lines if line.startswith("-S")]


def changed_params(changes: list[str]) -> Params:
    """What `dvc exp run` will make of params.yaml."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(shutil.copy(ROOT / "params.yaml", scratch))
        for change in changes:
            try:
                apply_overrides(path, [change])
            except InvalidArgumentError:
                raise LongtailError(
                    f"cannot set {change!r}; give KEY=VALUE, with a key of params.yaml"
                ) from None
        return Params(path)


def applies(change: str, sources: Mapping[str, object]) -> bool:
    """A preset may add a source with ++, but never brings back one that params.yaml drops."""
    key = change.removeprefix("++")
    if not key.startswith("data.sources."):
        return True
    name = key.partition("=")[0].split(".")[2]
    return sources[name] is not None if name in sources else key != change


def preset_changes(name: str, arguments: list[str]) -> list[str]:
    """The detector's preset, its variant `name` and the arguments, for the sources at hand."""
    sources = Params(ROOT / "params.yaml").get("data.sources", dict)
    files = dict.fromkeys(ROOT / f"presets/{each}.txt" for each in ("detector", name))
    preset = [change for file in files for change in read_preset(file)]
    changes = [change for change in preset if applies(change, sources)] + arguments
    params = changed_params(changes)
    texts = params.get("hydrate", HydrateSettings).sources(params.get("fetch", FetchSettings))
    # Waseem's set is published as IDs, and most people hold no archive of its tweets.
    can_hydrate = texts.archives or texts.max_posts
    if "waseem" in params.get("data", DataSettings).sources and not can_hydrate:
        log.warning(
            "warning: Waseem's set is not tested on, since no archive of its tweets is named in "
            "hydrate.archives"
        )
        changes.append("data.sources.waseem=null")
    return changes


def experiment_refs(name: str) -> list[str]:
    listed = git(ROOT, "for-each-ref", "--format=%(refname)", f"refs/exps/*/*/{name}")
    return listed.decode().split()


def dvc(*arguments: str) -> None:
    # An experiment is a commit, which needs an author even where Git has been told of none.
    identity: dict[str, str] = {}
    for key, fallback in (("name", "longtail"), ("email", "longtail@example.invalid")):
        if not git(ROOT, "config", f"user.{key}", check=False):
            identity |= {f"GIT_{role}_{key.upper()}": fallback for role in ("AUTHOR", "COMMITTER")}
    finished = subprocess.run(["dvc", *arguments], cwd=ROOT, env=identity | os.environ, check=False)
    if finished.returncode:
        raise SystemExit(finished.returncode)


def take_results(revision: str, preset: str) -> None:
    experiment = DVCFileSystem(str(ROOT), rev=revision)
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch)
        for name in ("models", "metrics", "plots", "report.html", "dvc.lock"):
            experiment.get(name, str(results / name), recursive=True)
        roles = trained_roles(results / "models")
        copy_folder(roles.get("student", roles["teacher"]), ROOT / "models" / preset)
        for name in ("metrics", "plots"):
            copy_folder(results / name, ROOT / preset / name)
        for name in ("report.html", "dvc.lock"):
            shutil.copyfile(results / name, ROOT / preset / name)


def main(name: str, *arguments: str) -> None:
    os.environ["DVC_ROOT"] = str(ROOT)  # relative paths in params.yaml start at the checkout
    settings = [f"--set-param={change}" for change in preset_changes(name, list(arguments))]
    # DVC refuses a name that is in use, unless --force also reruns every stage.
    if earlier := experiment_refs(name):
        dvc("exp", "remove", "--quiet", *earlier)
    # Without a target, DVC would also check out the studies' outputs.
    dvc("exp", "run", "dvc.yaml", "--temp", "--name", name, *settings)
    take_results(experiment_refs(name)[0], name)
    print(f"The model is in models/{name}, and its report is {name}/report.html.")


if __name__ == "__main__":
    with reporting_errors():
        main(*sys.argv[1:])
