"""Run the pipeline on the combined sets, beside the default run: detector.py [KEY=VALUE...]

It works in a copy of the pipeline under detector/run, which is a DVC project of its own. So a
second run repeats only what has changed, and the default run's outputs are never touched.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from longtail.core.console import log, reporting_errors
from longtail.core.files import atomic_folder
from longtail.core.params import Params
from longtail.datasets.downloads import FetchSettings
from longtail.datasets.hydration.settings import HydrateSettings
from longtail.datasets.settings import DataSettings
from longtail.models.folder import trained_roles
from scripts.set_params import read_changes, read_yaml, set_params

ROOT = Path(__file__).resolve().parents[1]
RUN = ROOT / "detector/run"
_FOLDERS = ("longtail", "stages", "data/sample")
_FILES = (".dvc/config", ".dvcignore", ".gitignore", "dvc.yaml", "params.yaml")


def copy_pipeline() -> None:
    for name in _FOLDERS:
        shutil.rmtree(RUN / name, ignore_errors=True)
        shutil.copytree(ROOT / name, RUN / name)
    (RUN / ".dvc").mkdir(exist_ok=True)
    for name in _FILES:
        shutil.copyfile(ROOT / name, RUN / name)
    subprocess.run(["git", "init", "--quiet"], cwd=RUN, check=True)


def own_changes(params: Params) -> dict[str, Any]:
    """The detector's changes, without those to a source that the user has taken out."""
    changes, kept = read_yaml(ROOT / "detector/changes.yaml"), params.get("data", DataSettings)
    return {
        key: value
        for key, value in changes.items()
        if not key.startswith("data.sources.") or key.split(".")[2] in kept.sources
    }


def drop_waseem_without_text(path: Path) -> None:
    """Waseem's set is published as IDs, and most people hold no archive of its tweets."""
    params = Params(path)
    sources = params.get("hydrate", HydrateSettings).sources(params.get("fetch", FetchSettings))
    has_text = sources.archives or sources.max_posts
    if "waseem" in params.get("data", DataSettings).sources and not has_text:
        log.warning(
            "warning: training without Waseem's set, since no archive of its tweets is named in "
            "hydrate.archives; the scores will differ from those in the docs"
        )
        set_params(path, {"data.sources.waseem": None})


def publish(source: Path, target: Path) -> None:
    with atomic_folder(target) as folder:
        shutil.copytree(source, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)


def main(arguments: list[str]) -> None:
    os.environ["DVC_ROOT"] = str(ROOT)  # relative paths in params.yaml start at the checkout
    copy_pipeline()
    changes = own_changes(Params(RUN / "params.yaml")) | read_changes(arguments)
    set_params(RUN / "params.yaml", changes)
    drop_waseem_without_text(RUN / "params.yaml")
    if status := subprocess.run(["dvc", "repro"], cwd=RUN, check=False).returncode:
        raise SystemExit(status)
    roles = trained_roles(RUN / "models")
    publish(roles.get("student", roles["teacher"]), ROOT / "models/detector")
    for name in ("metrics", "plots"):
        publish(RUN / name, ROOT / "detector" / name)
    print("The model is in models/detector, and its report is detector/run/report.html.")


if __name__ == "__main__":
    with reporting_errors():
        main(sys.argv[1:])
