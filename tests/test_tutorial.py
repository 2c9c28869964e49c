"""The commands of the tutorial's labelling loop, run as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import longtail
from longtail.runtime.outputs import read_json
from tests.building import ROOT

IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "test", "EMAIL": "test@example.invalid"}.items()
}


@pytest.mark.slow
def test_two_weeks_of_labelling(tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    first, *rest = re.findall(r"```sh\n(.*?)```", page.partition("## 7. ")[2], re.S)
    # The behavioural tests would download their data.
    offline = r"s/^  (hatecheck|dialect|everyday): true/  \1: false/; s/^    (davidson|olid): \[.*/    \1: null/"
    script = "".join(
        [first, f"sed -E '{offline}' params.yaml > new && mv new params.yaml\n", *rest]
    )
    shutil.copytree(ROOT / "data/sample", tmp_path / "start/data/sample")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=tmp_path / "start",
        env=os.environ | IDENTITY | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "cannot be downloaded" not in done.stderr
    assert "It was trained or validated on" in done.stdout
    assert read_json(tmp_path / "weekly/metrics/split.json")["training_only"] == 90
    assert len((tmp_path / "weekly/week-2.csv").read_text(encoding="utf-8").splitlines()) == 101
    assert list(longtail.load(tmp_path / "wide-net").classes_) == ["NOT", "OFF"]
