"""params.yaml: its form, and that the defaults elsewhere agree with it."""

import difflib
import inspect
import sys

import pytest
import yaml

from longtail.cli import data, init, label, models
from longtail.core.errors import LongtailError
from longtail.core.params import Params, Settings
from longtail.datasets.settings import DataSettings, PoolSettings, SplitSettings, data_settings
from longtail.evaluation.behaviour.probes import BehaviourSettings
from longtail.project import create
from longtail.training.recipe import StudentSettings, TrainSettings
from tests.building import ROOT, module
from tests.projects import Project

SHIPPED = Params(ROOT / "params.yaml")


@pytest.mark.parametrize("own_data", [False, True])
def test_a_first_experiment_changes_one_line(own_data, tmp_path):
    files = [tmp_path / name for name in ("may.csv", "a long name " * 8 + ".csv")]
    described = {"hate_classes": ["OFF", "1"], "label_map": {"a": "OFF", "b": None}}
    described |= {"label_column": ["x", "y"], "sheet": "2024", "cutoff": 0.75}
    create(tmp_path / "project", {"path": files} if own_data else {}, described)
    project, path = Project(tmp_path / "project"), tmp_path / "project/params.yaml"
    (project.folder / "dvc.yaml").write_text("stages: {quick: {cmd: echo, params: [model.arch]}}")
    project.commit()
    before = path.read_text().splitlines()
    project.run(sys.executable, "-m", "dvc", "exp", "run", "-S", "model.arch=cnn_gru")
    changes = difflib.ndiff(before, path.read_text().splitlines())
    assert [line for line in changes if line[0] in "+-"] == ["-   arch: bert", "+   arch: cnn_gru"]


def test_the_data_set_and_the_architecture_come_first():
    first_lines = (ROOT / "params.yaml").read_text().splitlines()[:50]
    assert {"  name: olid", "  arch: bert"} <= set(first_lines)


def test_values_are_read_as_dvc_reads_them(tmp_path):
    (tmp_path / "params.yaml").write_text("values: [OFF, no, 1e-05, 010, 1:30, true]")
    values = Params(tmp_path / "params.yaml").get("values", list)
    assert values == ["OFF", "no", 0.00001, 10, "1:30", True]


def test_a_key_that_is_given_twice_is_refused(tmp_path):
    (tmp_path / "params.yaml").write_text("seed: 1\nseed: 2\n")
    with pytest.raises(LongtailError, match=r'params\.yaml.*duplicate key "seed".*line 2'):
        Params(tmp_path / "params.yaml")


@pytest.mark.parametrize(
    "kind",
    [DataSettings, SplitSettings, PoolSettings, TrainSettings, StudentSettings, BehaviourSettings],
)
def test_a_block_has_no_defaults_of_its_own(kind: type[Settings]):
    assert [key for key, field in kind.model_fields.items() if not field.is_required()] == []


def test_a_file_is_read_alike_with_and_without_a_project():
    shipped = SHIPPED.get("data", DataSettings)
    assert data_settings(shipped.name) == shipped.model_copy(update={"sources": {}})


@pytest.mark.parametrize(
    ("command", "blocks"),
    [
        (init.init, ["data"]),
        (label.label, ["pseudo_label", "data"]),
        (models.predict, ["predict", "data"]),
        (models.evaluate, ["data"]),
        (data.audit, ["data"]),
        (data.hydrate, ["hydrate", "data"]),
    ],
)
def test_the_options_have_the_defaults_of_their_settings(command, blocks):
    settings = {key: value for block in blocks for key, value in SHIPPED.get(block, dict).items()}
    settings["file_format"] = settings["format"]
    options = {
        name: option.default() if callable(option.default) else option.default
        for name, option in inspect.signature(command).parameters.items()
        if name in settings and option.default not in (None, option.empty)
    }
    assert options
    assert options == {name: settings[name] for name in options}


def test_the_help_shows_the_defaults_from_params():
    shown = "".join(module("longtail", "label", "--help").stdout.split())
    for key in ("agreement", "class_agreement", "small_encoder"):
        assert f"default:{SHIPPED.get(f'pseudo_label.{key}', object)}" in shown


def test_a_script_may_rewrite_the_shipped_file_with_pyyaml(tmp_path):
    rewritten = yaml.safe_dump(yaml.safe_load((ROOT / "params.yaml").read_text()))
    (tmp_path / "params.yaml").write_text(rewritten)
    shipped, copy = Params(ROOT / "params.yaml"), Params(tmp_path / "params.yaml")
    assert copy.get("behaviour.transfer.olid", list) == [False]
    for key, kind in (("data", DataSettings), ("behaviour", BehaviourSettings)):
        assert copy.get(key, kind) == shipped.get(key, kind)
