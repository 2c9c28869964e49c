"""The commands of the tutorial's labelling loop, run as they are written."""

import re
import shlex
import shutil

import pytest

import longtail
from tests.building import ROOT, write_params
from tests.projects import Project

# The behavioural tests would download their data.
OFFLINE = {f"behaviour.{test}": False for test in ("hatecheck", "dialect", "everyday")}
OFFLINE["behaviour.transfer"] = {}


@pytest.mark.slow
def test_two_weeks_of_labelling(tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    script = "".join(re.findall(r"```sh\n(.*?)```", page.partition("## 7. ")[2], re.S))
    shutil.copytree(ROOT / "data/sample", tmp_path / "start/data/sample")
    project = Project(tmp_path / "start")
    for line in re.findall(r"(?s:python - <<'END'.*?\nEND)|.+", script):
        if line.startswith("cd "):
            project = Project((project.folder / line[3:]).resolve())
            write_params(project.folder, OFFLINE, project.folder / "params.yaml")
            project.commit()
        elif line.startswith(("longtail ", "dvc ")):
            last = project.run(*shlex.split(line))
        else:
            project.run("bash", "-e", "-c", line)
    assert "It was trained or validated on" in last.stdout
    assert project.json("metrics/split.json")["training_only"] == 90
    assert len((project.folder / "week-2.csv").read_text(encoding="utf-8").splitlines()) == 101
    assert list(longtail.load(tmp_path / "wide-net").classes_) == ["NOT", "OFF"]
    added = re.findall("add '(.*)'", project.run("git", "add", "--dry-run", ".").stdout)
    assert {name.partition("/")[0] for name in added} <= {
        "dvc.lock",
        "params.yaml",
        "metrics",
        "plots",
    }
