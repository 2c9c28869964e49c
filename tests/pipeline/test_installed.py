"""The wheel, in environments of its own: a new project, an upgrade, and scoring alone."""

import csv
import json
import os
import re
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib import metadata

import pytest
import yaml
from packaging.requirements import Requirement

from longtail.core.errors import LongtailError
from longtail.project import RECORD, WORKFLOW, create, requirements
from tests.building import INSULT, ROOT, assert_one_line_error, command, sample_rows


def with_dependencies(lines):
    """The installed distributions that pip would bring for these requirements."""
    found, waiting = {}, list(map(Requirement, lines))
    while waiting:
        wanted = waiting.pop()
        if str(wanted) not in found:
            found[str(wanted)] = distribution = metadata.distribution(wanted.name)
            waiting += [
                other
                for other in map(Requirement, distribution.requires or [])
                if not other.marker
                or any(other.marker.evaluate({"extra": name}) for name in ("", *wanted.extras))
            ]
    return found.values()


def listed_in(*names):
    texts = ((ROOT / f"requirements-{name}.txt").read_text() for name in names)
    return [line for text in texts for line in text.splitlines() if line[:1].isalpha()]


class Environment:
    """A virtual environment with the wheel, and links to just the packages that `lines` bring."""

    def __init__(self, folder, wheel, lines=None):
        venv.create(folder, symlinks=True)
        self.bin = folder / "bin"
        self.packages = next(folder.glob("lib/*/site-packages"))
        install = ["--python", self.bin / "python", "install", "--no-deps", "--no-index", wheel]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
        declared = next(metadata.distributions(name="longtail", path=[str(self.packages)])).requires
        lines = lines or [line for line in declared if "extra ==" not in line]
        names = {file.parts[0] for each in with_dependencies(lines) for file in each.files}
        for name in (names | {"ekphrasis"}) - {"..", "__pycache__"}:
            (self.packages / name).symlink_to(f"{sysconfig.get_path('purelib')}/{name}")
        (self.bin / "dvc").write_text('#!/bin/sh\nexec python -m dvc "$@"\n')
        (self.bin / "dvc").chmod(0o755)

    def run(self, *arguments, cwd):
        variables = os.environ | {"PATH": f"{self.bin}:{os.environ['PATH']}"}
        result = subprocess.run(arguments, cwd=cwd, env=variables, capture_output=True, text=True)
        assert not result.returncode, result.stdout + result.stderr
        return result.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


def own_file(path, labels=("fine", "Rude")):
    rows = [[row["text"], labels[row["label"] == "OFF"]] for row in sample_rows()]
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=";").writerows([["May"], [], ["Message", "Verdict"], *rows])
    return path


def git(folder, *arguments):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True)


@pytest.mark.slow
def test_the_wheel_makes_a_project_that_runs(wheel, tmp_path):
    installed, project = Environment(tmp_path / "env", wheel), tmp_path / "my project"
    own_file(tmp_path / "mine.csv")
    options = ["--data", "mine.csv", "--label-column", "verdict", "--hate-class", "rude"]
    installed.run("longtail", "init", project.name, *options, cwd=tmp_path)
    assert git(project, "status", "--porcelain") == ""
    for key, value in {"name": "test", "email": "test@example.invalid"}.items():
        git(project, "config", f"user.{key}", value)
    changes = ["model.arch=linear", "behaviour.hatecheck=false", "behaviour.dialect=false"]
    changes += ["behaviour.everyday=false"]
    changes += [f"behaviour.transfer.{name}=null" for name in ("davidson", "olid")]
    installed.run("dvc", "exp", "run", *(w for c in changes for w in ("-S", c)), cwd=project)

    scores = json.loads((project / "metrics/scores.json").read_text())
    assert list(scores) == ["baseline", "teacher"]
    assert scores["teacher"]["custom"]["macro_f1"] > 0.8
    card = (project / "models/teacher/README.md").read_text()
    assert f"| {scores['teacher']['custom']['macro_f1']:.3f} (" in card
    git(project, "add", ".")
    git(project, "commit", "--message", "Run")
    assert str(tmp_path) not in git(project, "show", "HEAD")
    assert "errors" not in json.loads(installed.run("dvc", "plots", "show", "--json", cwd=project))

    # The workflow's steps, in a fresh clone that has neither the data nor torch.
    git(tmp_path, "clone", "--quiet", project, "ci/clone")
    clone, summary = tmp_path / "ci/clone", tmp_path / "summary.md"
    assert f"longtail @ {wheel.as_uri()}\n" in (clone / "requirements.txt").read_text()
    install, compare = (
        step["run"]
        for step in yaml.safe_load((clone / WORKFLOW).read_text())["jobs"]["compare"]["steps"]
        if "run" in step
    )
    names = re.search(r"\\\n(.+)", (clone / install.split()[1]).read_text())[1].split()
    light = Environment(tmp_path / "ci/env", wheel, names)
    assert not (light.packages / "torch").exists()
    variables = ["BASE=origin/HEAD", f"GITHUB_STEP_SUMMARY={summary}"]
    light.run("env", *variables, "bash", "-e", "-c", compare, cwd=clone)
    assert ": within noise\n" in summary.read_text()
    assert (clone / "dvc_plots/index.html").exists()


@pytest.mark.slow
def test_scoring_needs_no_package_of_the_pipeline(wheel, trained, tmp_path):
    light = Environment(tmp_path / "env", wheel, listed_in("light", "scoring"))
    folders = [str(trained(arch)) for arch in ("bert", "cnn_gru", "cnn_bilstm", "svm")]
    script = f"""
import importlib.util, longtail.server.app
print(*(importlib.util.find_spec(n) for n in ("dvc", "pytorch_lightning", "matplotlib", "gensim")))
print(*(longtail.load(folder).predict([{INSULT!r}])[0] for folder in {folders}))"""
    assert (
        light.run("python", "-c", script, cwd=tmp_path) == "None None None None\nOFF OFF OFF OFF\n"
    )
    printed = light.run("longtail", "predict", trained("linear"), "--text", INSULT, cwd=tmp_path)
    assert "\n1,OFF," in printed


@pytest.mark.slow
def test_an_encoder_scores_without_torch(wheel, trained, tmp_path):
    light = Environment(tmp_path / "env", wheel, listed_in("light"))
    script = f"""
import importlib.util, longtail.server.app
print(*(importlib.util.find_spec(n) for n in ("torch", "transformers", "scipy")))
print(longtail.load({str(trained("bert"))!r}, precision="auto").predict([{INSULT!r}])[0])
try:
    longtail.load({str(trained("cnn_gru"))!r})
except longtail.LongtailError as error:
    print(error)"""
    printed = light.run("python", "-c", script, cwd=tmp_path)
    assert printed.startswith("None None None\nOFF\ncnn_gru needs torch; ")
    printed = light.run("longtail", "predict", trained("bert"), "--text", INSULT, cwd=tmp_path)
    assert "\n1,OFF," in printed


def test_docker_is_given_every_file_that_the_wheel_carries():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    given = tuple(f"{line[1:]}/" for line in lines if line.startswith("!"))
    carried = build["targets"]["wheel"]["force-include"]
    assert [name for name in carried if not f"{name}/".startswith(given)] == []


def test_a_new_project_has_the_checkouts_settings_and_every_dep_it_needs(tmp_path):
    create(tmp_path, {}, {})
    assert (tmp_path / "params.yaml").read_bytes() == (ROOT / "params.yaml").read_bytes()
    stages = yaml.safe_load((tmp_path / "dvc.yaml").read_text())["stages"]
    deps = {dep for stage in stages.values() for dep in stage.get("deps", [])}
    assert not [dep for dep in deps if dep.startswith("longtail/")]
    assert [name for name in stages if RECORD not in stages[name].get("deps", [])] == ["configure"]
    assert all((tmp_path / dep).exists() for dep in deps if dep.startswith("stages"))
    with pytest.raises(LongtailError, match=r"exists already.*--upgrade"):
        create(tmp_path, {}, {})


def test_init_can_choose_the_architecture(tmp_path):
    create(tmp_path / "a", {}, {}, arch="linear")
    assert yaml.safe_load((tmp_path / "a/params.yaml").read_text())["model"]["arch"] == "linear"
    with pytest.raises(LongtailError, match=r"--arch.*'liner'.*linear"):
        create(tmp_path / "b", {}, {}, arch="liner")


@pytest.mark.parametrize(
    ("remote", "url"),
    [
        ("https://me:secret@git.example/a/b.git", "https://git.example/a/b.git"),
        ("https://git.example/a/b.git?token=secret", "https://git.example/a/b.git"),
        ("git@git.example:a/b.git", "ssh://git@git.example/a/b.git"),
    ],
)
def test_the_requirements_name_the_clones_origin_and_keep_other_lines(
    remote, url, tmp_path, monkeypatch
):
    git(tmp_path, "init", "--quiet")
    git(tmp_path, "commit", "--allow-empty", "--message", "Start")
    git(tmp_path, "remote", "add", "origin", remote)
    record, read = {"url": tmp_path.as_uri(), "dir_info": {}}, metadata.PathDistribution.read_text
    monkeypatch.setattr(
        metadata.PathDistribution,
        "read_text",
        lambda self, name: json.dumps(record) if name == "direct_url.json" else read(self, name),
    )
    (tmp_path / "requirements.txt").write_text("# mine\n\npandas>=2\nDVC[s3]==1.0\nlongtail @ old")
    lines = requirements(tmp_path).decode().splitlines()
    source = f"longtail @ git+{url}@{git(tmp_path, 'rev-parse', 'HEAD').strip()}"
    assert lines[:5] == ["# mine", "", "pandas>=2", f"DVC[s3]=={metadata.version('dvc')}", source]
    assert f"torch=={metadata.version('torch').partition('+')[0]}" in lines


def test_a_file_in_the_project_stays_out_of_git_and_unclear_labels_are_asked_about(tmp_path):
    data = own_file(tmp_path / "[may] posts.csv", labels=("0", "1"))
    result = command("init", tmp_path, "--data", data, "--label-column", "Verdict")
    assert result.returncode == 0
    assert "data.hate_classes" in result.stderr
    assert git(tmp_path, "status", "--porcelain") == ""
    params = yaml.safe_load((tmp_path / "params.yaml").read_text())
    assert (params["data"]["path"], params["pool"]["name"]) == (data.name, "none")


@pytest.mark.parametrize("named", ["latest.csv", "current/may.csv"])
def test_a_link_given_as_the_data_stays_a_link(named, tmp_path):
    (tmp_path / "2030").mkdir()
    (tmp_path / "latest.csv").symlink_to(own_file(tmp_path / "2030/may.csv"))
    (tmp_path / "current").symlink_to("2030")
    create(tmp_path / "project", {"path": [tmp_path / named]}, {})
    params = yaml.safe_load((tmp_path / "project/params.yaml").read_text())
    assert params["data"]["path"] == f"../{named}"


def test_a_project_behind_a_link_finds_its_data(tmp_path):
    (tmp_path / "disk/deep").mkdir(parents=True)
    (tmp_path / "work").symlink_to("disk/deep")
    create(tmp_path / "work/project", {"path": [own_file(tmp_path / "may.csv")]}, {})
    params = yaml.safe_load((tmp_path / "work/project/params.yaml").read_text())
    assert params["data"]["path"] == "../../../may.csv"


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ([], "--label-column"),
        (["--label-column", "Verdict", "--hate-class", "hate"], "choose one of Rude, fine"),
    ],
)
def test_a_mistake_about_the_file_makes_no_project(options, phrase, tmp_path):
    result = command("init", tmp_path / "new", "--data", own_file(tmp_path / "a.csv"), *options)
    assert_one_line_error(result, phrase)
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("name", ["data/splits/train.csv", "report.html", "metrics/scores.json"])
def test_no_project_is_made_where_dvc_would_delete_a_file(name, tmp_path):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(LongtailError, match="exists already"):
        create(tmp_path, {}, {})
