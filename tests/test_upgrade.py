"""Projects of earlier releases: what their own `dvc repro` says, and `longtail init --upgrade`."""

import json
import re
import shutil

import pytest
import yaml

from longtail import __version__
from longtail.core.errors import LongtailError
from longtail.core.params import Params, read_yaml, yaml_bytes
from longtail.core.paths import keep_out_of_git
from longtail.models.folder import EARLIER_VALUES
from longtail.project import (
    RECORD,
    create,
    managed_files,
    write_files,
)
from longtail.training.recipe import read_recipes
from longtail.upgrade import upgrade
from tests.building import ROOT, assert_one_line_error, write_params
from tests.projects import Project

LIBRARY_LINK = "data/library/longtail"  # release 0.1.0 linked to its package
OFFLINE = {
    "model.arch": "linear",
    "behaviour.hatecheck": False,
    "behaviour.dialect": False,
    "behaviour.transfer": {},
    "behaviour.everyday": False,
    "pool.name": "sample",
    "seeds": [1],
}


def unpacked(commit, folder):
    shutil.unpack_archive(ROOT / f"tests/released/project-{commit}.zip", folder / "old/project")
    project = Project(folder / "old/project")
    project.commit()
    return project


@pytest.fixture
def released(tmp_path):
    """What `longtail init` wrote in release 0.1.0."""
    return unpacked("cbba9b2", tmp_path)


@pytest.fixture
def second(tmp_path):
    """The same in release 0.2.0."""
    return unpacked("185ff8c", tmp_path)


@pytest.fixture
def new(tmp_path):
    create(tmp_path / "new", {}, {})
    return Project(tmp_path / "new")


def dotted(block, prefix=""):
    for key, value in block.items():
        yield prefix + key
        yield from dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else ()


@pytest.mark.slow
@pytest.mark.parametrize("which", ["released", "second"])
def test_an_upgraded_project_runs(which, request):
    released = request.getfixturevalue(which)
    released.run("longtail", "init", "--upgrade")
    write_params(released.folder, OFFLINE, released.folder / "params.yaml")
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


def test_an_upgrade_removes_the_fingerprints_and_mends_a_users_stage_that_read_them(second, caplog):
    gone = ["data/code/stages.mine", "data/recipes/teacher.json"]
    write_files(second.folder, dict.fromkeys([*gone, "stages/mine.py"], b""))
    mine = {"cmd": "python -m stages.mine", "deps": [*gone, "data/codebook.csv"]}
    second.replace("dvc.yaml", "\nstages:\n", f"\nstages:\n  mine: {json.dumps(mine)}\n")
    second.commit()
    upgrade(second.folder)
    expected = yaml.safe_load(managed_files()["dvc.yaml"])
    expected["stages"]["mine"] = mine | {"deps": ["data/codebook.csv", "stages/mine.py", RECORD]}
    assert yaml.safe_load((second.folder / "dvc.yaml").read_text()) == expected
    for name in gone:
        assert f"your stage mine depended on {name}, which is gone" in caplog.text
        assert not (second.folder / name).parent.exists()


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"format_version": 1, "release": "99.0"}, "install longtail 99.0 or later"),
        ({"format_version": 2, "release": "0.1.9"}, "or later"),
        ({"release": "soon"}, "damaged"),
    ],
)
def test_a_newer_or_damaged_project_is_not_upgraded(record, message, new):
    (new.folder / RECORD).write_text(json.dumps(record))
    with pytest.raises(LongtailError, match=message):
        upgrade(new.folder)


def test_every_setting_added_since_the_release_has_its_earlier_value(released):
    then, now = (read_yaml((f / "params.yaml").read_bytes()) for f in (released.folder, ROOT))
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
    expected = read_yaml((ROOT / "params.yaml").read_bytes(), plain=True) | {"seed": 7}
    del expected["embed"]["sources"]["download"]
    expected["train"]["keep"], expected["predict"]["device"] = "last", "cpu"
    assert read_yaml((new.folder / "params.yaml").read_bytes(), plain=True) == expected
    assert (new.folder / "params.yaml").read_text().startswith("# mine\n")
    assert (new.folder / "stages/train.py").read_bytes() == (ROOT / "stages/train.py").read_bytes()
    with pytest.raises(LongtailError, match="not a project"):
        upgrade(ROOT)


@pytest.fixture(params=["cbba9b2", "185ff8c"])
def of_each_release(request, tmp_path):
    shutil.unpack_archive(ROOT / f"tests/released/project-{request.param}.zip", tmp_path / "old")
    return Project(tmp_path / "old")


def upgraded_params(project, edits):
    for old, new in edits.items():
        project.replace("params.yaml", old, new)
    project.commit()
    upgrade(project.folder)
    return Params(project.folder / "params.yaml")


def test_an_upgrade_drops_the_setting_for_shared_classes(second):
    params = second.folder / "params.yaml"
    assert "shared_classes" in params.read_text()
    upgrade(second.folder)
    assert "shared_classes" not in params.read_text()


def test_an_upgrade_keeps_the_users_values_and_every_comment(of_each_release):
    path = of_each_release.folder / "params.yaml"
    comments = set(re.findall("# .*", path.read_text()))
    edits = {
        "  hate_classes: null": '  # Agreed in May.\n  hate_classes: ["OFF", no]',
        "learning_rate: 1.0e-4": "learning_rate: 3e-5",
        "student_epochs: 1\n": "student_epochs: 3  # mine\n",
    }
    params = upgraded_params(of_each_release, edits)
    assert params.get("data.hate_classes", list) == ["OFF", "no"]
    student = read_recipes(params)["student"].settings
    assert (student["epochs"], student["learning_rate"]) == (3, 0.00003)
    assert comments | {"# Agreed in May.", "# mine"} <= set(re.findall("# .*", path.read_text()))


@pytest.mark.parametrize(
    "settings",
    ["{epochs: 5, batch_size: 8}", "\n    student_epochs: 5  # mine\n    batch_size: 8"],
)
def test_an_upgrade_moves_the_students_epochs(settings, of_each_release):
    params = upgraded_params(of_each_release, {"settings: {}": f"settings: {settings}"})
    assert params.get("student.settings", dict) == {"batch_size": 8}
    assert read_recipes(params)["student"].settings["epochs"] == 5
    assert ("# mine" in params.path.read_text()) == ("# mine" in settings)


def test_an_upgrade_keeps_the_comments_of_emptied_settings(of_each_release):
    settings = "settings:  # first\n    epochs: 5  # second\n  # third\n  #"
    params = upgraded_params(of_each_release, {"settings: {}": settings})
    assert (params.get("student.settings", dict), params.get("student.epochs", int)) == ({}, 5)
    assert all(f"# {word}" in params.path.read_text() for word in ("first", "second", "third"))


def test_an_upgrade_asks_which_of_two_counts_of_epochs_is_meant(of_each_release):
    edits = {"settings: {}": "settings: {epochs: 5}", "epochs: null  # passes": "epochs: 2  #"}
    with pytest.raises(LongtailError, match=r"set only student\.epochs"):
        upgraded_params(of_each_release, edits)
    assert not of_each_release.run("git", "status", "--porcelain").stdout


def test_an_upgrade_pins_the_shipped_checkpoints(of_each_release):
    edits = {"settings: {}": "settings: {checkpoint: google-bert/bert-base-uncased}"}
    params, shipped = upgraded_params(of_each_release, edits), Params(ROOT / "params.yaml")
    table = "embed.sources.bert_table.checkpoint"
    for key in ("model.bert.checkpoint", "pseudo_label.small_encoder", table):
        assert params.get(key, str) == shipped.get(key, str)
    assert params.get("student.settings.checkpoint", str) == shipped.get(table, str)


def test_an_upgrade_leaves_the_users_checkpoints(of_each_release):
    minilm = "sentence-transformers/all-MiniLM-L6-v2"
    edits = {f"checkpoint: {minilm}": f"checkpoint: {minilm}@v1", "google-bert/": "mine/"}
    (of_each_release.folder / minilm).mkdir(parents=True)
    params = upgraded_params(of_each_release, edits)
    assert params.get("model.bert.checkpoint", str) == f"{minilm}@v1"
    assert params.get("embed.sources.bert_table.checkpoint", str) == "mine/bert-base-uncased"
    assert params.get("pseudo_label.small_encoder", str) == minilm  # a folder of that name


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


@pytest.mark.parametrize("which", ["released", "second", "new"])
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
        split.setdefault("metrics", []).append({"metrics/mine.json": {"cache": False}})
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


def test_an_upgrade_keeps_a_users_deps_on_longtails_own_paths(of_each_release):
    path, added = of_each_release.folder / "dvc.yaml", ["models/baseline", "data/sample/pool.txt"]
    pipeline = read_yaml(path.read_bytes())
    pipeline["stages"]["retrain"]["deps"] += added
    path.write_bytes(yaml_bytes(pipeline))
    upgraded_params(of_each_release, {})
    assert read_yaml(path.read_bytes())["stages"]["retrain"]["deps"][-2:] == added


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
        ({"format_version": 1, "release": "99.0"}, "install longtail 99.0"),
        ({"format_version": 1}, "damaged"),
    ],
)
def test_a_project_records_its_release_and_runs_under_no_other(record, message, new):
    assert new.json(RECORD) == {"format_version": 1, "release": __version__}
    (new.folder / RECORD).write_text(json.dumps(record))
    new.replace("stages/train.py", "longtail.training.fit", "longtail.since_moved")
    for stage in ("stages.configure", "stages.train"):
        assert_one_line_error(new.run(stage, fails=True), message)
    assert not (new.folder / "data/inputs").exists()
