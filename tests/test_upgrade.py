"""Projects of earlier releases: what their own `dvc repro` says, and `longtail init --upgrade`."""

import json
import shutil

import pytest
import yaml

from longtail.core.errors import LongtailError
from longtail.core.paths import keep_out_of_git
from longtail.models.folder import EARLIER_VALUES
from longtail.project import (
    RECORD,
    check_release,
    create,
    installed_release,
    managed_files,
    read_yaml,
    write_files,
    yaml_bytes,
)
from longtail.upgrade import upgrade
from tests.building import ROOT, write_params
from tests.projects import Project

LIBRARY_LINK = "data/library/longtail"  # release 0.1.0 linked to its package
OFFLINE = {
    "model.arch": "linear",
    "behaviour.hatecheck": False,
    "behaviour.dialect": False,
    "behaviour.transfer": {},
    "pool.name": "sample",
    "seeds": [1],
}


@pytest.fixture
def released(tmp_path):
    """What `longtail init` wrote in release 0.1.0."""
    shutil.unpack_archive(ROOT / "tests/released/project-cbba9b2.zip", tmp_path / "old/project")
    project = Project(tmp_path / "old/project")
    project.commit()
    return project


@pytest.fixture
def new(tmp_path):
    create(tmp_path / "new", None, {})
    return Project(tmp_path / "new")


def dotted(block, prefix=""):
    for key, value in block.items():
        yield prefix + key
        yield from dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else ()


@pytest.mark.slow
def test_an_upgraded_project_runs(released):
    write_params(released.folder, OFFLINE, released.folder / "params.yaml")
    released.commit()
    released.run("longtail", "init", "--upgrade")
    assert {"train", "retrain", "report"} <= released.stages_run("repro")
    assert list(released.json("metrics/scores.json")) == ["baseline", "teacher", "student"]


def test_an_upgraded_project_has_a_new_ones_files_and_keeps_the_users(released, new):
    (released.folder / LIBRARY_LINK).parent.mkdir()
    (released.folder / LIBRARY_LINK).symlink_to(ROOT / "longtail")
    (released.folder / "stages/mine.py").write_text("print()\n")
    params = (released.folder / "params.yaml").read_bytes()
    if not upgrade(released.folder):
        assert (released.folder / "params.yaml").read_bytes() == params
    released.commit()
    upgraded, fresh = (set(p.run("git", "ls-files").stdout.split()) for p in (released, new))
    assert upgraded == fresh | {"stages/mine.py"}
    for name, content in managed_files().items():
        assert (released.folder / name).read_bytes() == content
    assert (released.folder / "posts.csv").exists()
    assert not (released.folder / LIBRARY_LINK).parent.exists()
    assert (ROOT / "longtail/__init__.py").exists()
    check_release(released.folder)


def test_every_setting_added_since_the_release_has_its_earlier_value(released):
    then, now = (yaml.safe_load((f / "params.yaml").read_text()) for f in (released.folder, ROOT))
    then, now = set(dotted(then)), set(dotted(now))
    assert then <= now
    # A whole new block, such as an architecture's, changes no behaviour by being there.
    new_blocks = {key.rpartition(".")[0] for key in now} - then - {""}
    added = {key for key in now - then - new_blocks if key.rpartition(".")[0] not in new_blocks}
    assert added <= set(EARLIER_VALUES) <= now


def test_an_upgrade_adds_new_settings_with_the_old_behaviour_and_loses_nothing(new, monkeypatch):
    monkeypatch.setitem(EARLIER_VALUES, "train.keep", "last")
    monkeypatch.setitem(EARLIER_VALUES, "predict.device", "cpu")
    params = read_yaml((new.folder / "params.yaml").read_bytes())
    del params["train"]["keep"], params["predict"], params["embed"]["sources"]["download"]
    params["seed"] = 7
    (new.folder / "params.yaml").write_bytes(b"# mine\n" + yaml_bytes(params))
    (new.folder / "stages/train.py").write_text("older")
    with pytest.raises(LongtailError, match="commit them first"):
        upgrade(new.folder)
    new.commit()

    assert upgrade(new.folder) == ["train.keep", "predict"]
    expected = yaml.safe_load((ROOT / "params.yaml").read_text()) | {"seed": 7}
    del expected["embed"]["sources"]["download"]
    expected["train"]["keep"], expected["predict"]["device"] = "last", "cpu"
    assert yaml.safe_load((new.folder / "params.yaml").read_text()) == expected
    assert (new.folder / "params.yaml").read_text().startswith("# mine\n")
    assert (new.folder / "stages/train.py").read_bytes() == (ROOT / "stages/train.py").read_bytes()
    with pytest.raises(LongtailError, match="not a project"):
        upgrade(ROOT)


def test_an_upgrade_keeps_the_users_own_stages(released):
    pipeline = read_yaml((released.folder / "dvc.yaml").read_bytes())
    deps = ["models/teacher", f"{LIBRARY_LINK}/scoring/model.py"]
    pipeline["stages"]["ship"] = {"cmd": "cp ${place}", "deps": deps}
    pipeline["stages"]["each"] = {"foreach": [1, 2], "do": {"cmd": "echo", "outs": ["${item}"]}}
    pipeline["vars"] = [{"place": "a b"}]
    (released.folder / "dvc.yaml").write_bytes(yaml_bytes(pipeline))
    released.commit()
    upgrade(released.folder)
    expected = yaml.safe_load(managed_files()["dvc.yaml"]) | {"vars": [{"place": "a b"}]}
    expected["stages"]["ship"] = {"cmd": "cp ${place}", "deps": ["models/teacher"]}
    expected["stages"]["each"] = pipeline["stages"]["each"]
    assert yaml.safe_load((released.folder / "dvc.yaml").read_text()) == expected


@pytest.mark.parametrize("which", ["released", "new"])
def test_upgrades_keep_what_the_user_added_anywhere_in_the_pipeline(which, request):
    def add_to(pipeline):
        pipeline["plots"] += ["mine.png", {"costs": {"x": "week", "y": {"costs.csv": "euros"}}}]
        pipeline["plots"][0]["confusion"]["x_label"] = "Guess"
        pipeline["artifacts"] = {"teacher": {"path": "models/teacher", "type": "model"}}
        pipeline["metrics"] = ["mine.json"]
        split = pipeline["stages"]["split"]
        split.update(cmd=f"nice {split['cmd']}", frozen=True, desc="Mine")
        split["deps"].append("data/lexicon.txt")
        split["params"] += ["mine.size", {"mine.yaml": ["depth"]}]
        split["outs"][0] = {"data/splits": {"push": False}}
        split["metrics"].append({"metrics/mine.json": {"cache": False}})
        return pipeline

    project = request.getfixturevalue(which)
    path = project.folder / "dvc.yaml"
    path.write_bytes(yaml_bytes(add_to(yaml.safe_load(path.read_text()))))
    expected = add_to(yaml.safe_load(managed_files()["dvc.yaml"]))
    for _ in range(2):
        project.append("README.md", "More.")
        project.commit()
        upgrade(project.folder)
        assert yaml.safe_load(path.read_text()) == expected


def test_an_upgrade_does_not_replace_a_users_stage_that_has_a_new_ones_name(released):
    released.replace("dvc.yaml", "\nstages:\n", "\nstages:\n  traffic:\n    cmd: ./count.sh\n")
    released.commit()
    with pytest.raises(LongtailError, match="your stage traffic"):
        upgrade(released.folder)
    assert not released.run("git", "status", "--porcelain").stdout


@pytest.mark.parametrize("which", ["released", "new"])
def test_git_adds_a_projects_results_and_code_but_no_posts(which, request):
    project = request.getfixturevalue(which)
    if which == "released":
        upgrade(project.folder)
        project.commit()
    kept = ["metrics/scores.json", "plots/confusion.csv", "requirements.txt", "stages/mine.py"]
    by_hand = ["doubtful.csv", "week-1.json", "a/b.xlsx", "c.jsonl.gz", "out/part-000000.parquet"]
    written = ["scored", "plots/my [1].csv", "metrics/week.json", "LOUD.CSV"]
    for name in written:
        keep_out_of_git(project.folder / name)
    keep_out_of_git(project.folder / "plots", "part-*.parquet")
    names = [*kept, *by_hand, *written, "plots/part-000000.parquet"]
    write_files(project.folder, dict.fromkeys(names, b""))
    project.run("git", "add", ".")
    added = project.run("git", "diff", "--cached", "--name-only").stdout.splitlines()
    assert added == [".gitignore", *kept]


def test_an_upgrade_names_the_files_of_posts_that_git_has_already(released, caplog):
    (released.folder / "doubtful.csv").write_text("text")
    released.commit()
    upgrade(released.folder)
    assert "Git already has doubtful.csv." in caplog.text


def test_a_project_outside_git_is_told_how_to_get_there(released):
    shutil.rmtree(released.folder / ".git")
    with pytest.raises(LongtailError, match="git init"):
        upgrade(released.folder)


@pytest.mark.parametrize(
    "name", ["data/weights/teacher/mine.bin", "stages/bias_probes.py", "stages/package.py"]
)
def test_an_upgrade_refuses_to_cost_the_user_a_file(name, released):
    (released.folder / name).parent.mkdir(parents=True, exist_ok=True)
    (released.folder / name).write_text("mine")
    if name == "stages/package.py":
        released.commit()
    with pytest.raises(LongtailError, match=r"move it elsewhere|commit them first"):
        upgrade(released.folder)
    assert (released.folder / name).read_text() == "mine"
    assert not (released.folder / RECORD).exists()


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"format_version": 1, "release": "0.1.9"}, "longtail init --upgrade"),
        ({"format_version": 1, "release": "99.0"}, "install longtail 99.0 or later"),
        ({"format_version": 2, "release": "0.1.9"}, "or later"),
        ({"release": "soon"}, "damaged"),
    ],
)
def test_a_project_records_its_release_and_runs_under_no_other(record, message, new):
    assert new.json(RECORD) == {"format_version": 1, "release": str(installed_release())}
    (new.folder / RECORD).write_text(json.dumps(record))
    assert message in new.run("stages.configure", fails=True).stderr
    assert not (new.folder / "data/recipes").exists()
