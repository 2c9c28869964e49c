"""The presets are valid settings, and `make detector` runs one beside the default run."""

import json
import os
import re
import subprocess

import pytest
import yaml

import longtail
from longtail.checks import language_warnings
from longtail.core.errors import LongtailError
from longtail.training.recipe import read_recipes
from scripts.detector import applies, changed_params, preset_changes, read_preset
from tests.building import PRAISE, ROOT, copy_project, module, write_params
from tests.combined_sample import ALLOWS, combined_sample

PRESETS = sorted((ROOT / "presets").glob("*.txt"))


@pytest.mark.parametrize("preset", PRESETS, ids=lambda path: path.stem)
def test_the_shell_passes_a_preset_to_dvc_as_it_is_written(preset):
    words = subprocess.check_output(["sh", "-c", 'printf "%s\\n" $(grep ^-S "$0")', preset])
    changes = read_preset(preset)
    assert words.decode().splitlines() == [word for change in changes for word in ("-S", change)]
    assert read_recipes(changed_params(changes))["teacher"].arch == "bert"


@pytest.mark.parametrize("preset", ["detector", "multilingual"])
def test_git_ignores_a_presets_report_since_it_holds_posts(preset):
    assert "/report.html" in (ROOT / preset / ".gitignore").read_text().split()


@pytest.mark.parametrize("preset", PRESETS, ids=lambda path: path.stem)
def test_all_of_a_preset_applies_to_the_shipped_sources(preset):
    sources = changed_params([]).get("data.sources", dict)
    assert [change for change in read_preset(preset) if not applies(change, sources)] == []


def test_the_twin_trains_as_the_detector_does_with_its_own_encoder_and_sources():
    detector, twin = (changed_params(preset_changes(n, [])) for n in ("detector", "multilingual"))
    assert twin.get("train", dict) == detector.get("train", dict) | {"threshold": "macro_f1"}
    assert language_warnings(twin, read_recipes(twin)) == []
    assert "multilingual" in twin.get("model.bert.checkpoint", str)
    assert (
        twin.get("data.sources.dynahate.passes", int),
        twin.get("data.sources.cad", object),
    ) == (1, None)


def test_a_mistyped_setting_is_named():
    with pytest.raises(LongtailError, match=r"cannot set 'train\.flagrate=0\.1'"):
        changed_params(["seed=1", "train.flagrate=0.1"])


def git(project, *arguments):
    identity = ("-c", "user.name=A", "-c", "user.email=a@example.invalid")
    return subprocess.check_output(["git", *identity, *arguments], cwd=project, text=True)


def make_detector(project, *settings):
    """As a user who has not told Git their name."""
    result = module(
        *("scripts.detector", "detector", "model.arch=linear", "train.flag_rate=0.1", *settings),
        cwd=project,
        PYTHONPATH="",
        HOME=str(project.parent),
        GIT_CONFIG_GLOBAL=os.devnull,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    others = ("scripts", "benchmarks", "presets", "detector/.gitignore", ".dvc/.gitignore")
    project = copy_project(tmp_path_factory.mktemp("home") / "project", *others)
    changes = combined_sample(project / "data/own") | {"data.name": "olid", "fetch.mirrors": []}
    for name, source in changes["data.sources"].items():
        source["path"] = f"data/own/{name}.csv"  # Git ignores it, so only the checkout has it
    # With no archive, it must be dropped before anything is downloaded for it.
    changes["data.sources"]["waseem"] = {"limit": None, "use": "test"}
    # The preset's ++ must not bring these back.
    changes["data.sources"] |= dict.fromkeys(("dynahate", "identity_remarks"))
    write_params(project, changes)
    git(project, "init", "--quiet")
    git(project, "add", ".")
    git(project, "commit", "--quiet", "--no-gpg-sign", "--message", "Start")
    with (project / "params.yaml").open("a") as stream:
        stream.write("# An edit that is not committed.\n")
    return project


@pytest.fixture(scope="module")
def first_run(project):
    return make_detector(project)


@pytest.fixture(scope="module")
def model(project, first_run):
    return longtail.load(project / "models/detector")


@pytest.fixture(scope="module")
def pool():
    return (ROOT / "data/sample/pool.txt").read_text(encoding="utf-8").splitlines()


@pytest.mark.slow
class TestMakeDetector:
    def test_it_says_that_waseem_is_left_out(self, first_run):
        assert "Waseem's set is not tested on" in first_run

    def test_it_leaves_the_workspace_alone(self, project, first_run):
        assert git(project, "status", "--short", ":!detector") == " M params.yaml\n"
        assert git(project, "diff", "--numstat") == "1\t0\tparams.yaml\n"
        assert {path.name for path in project.glob("data/*")} == {"own", "sample"}
        assert [path.name for path in project.glob("models/*")] == ["detector"]

    def test_the_model_follows_the_settings(self, model, pool):
        assert list(model.classes_) == ["hate", "offensive"]
        assert list(model.predict([PRAISE])) == ["neither"]
        assert (model.predict(pool) == "hate").mean() == pytest.approx(0.1, abs=0.02)

    def test_it_leaves_scores_for_each_source(self, project, first_run):
        scores = json.loads((project / "detector/metrics/scores.json").read_text())
        assert set(scores) == {"baseline", "teacher"}
        assert set(scores["teacher"]) == set(ALLOWS)
        assert all(source["auc"] > 0.7 for source in scores["teacher"].values())

    def test_the_report_stays_out_of_git_since_it_holds_posts(self, project, first_run):
        ignored = git(
            project, "ls-files", "--others", "--ignored", "--exclude-standard", "detector"
        )
        assert ignored == "detector/report.html\n"

    def test_the_lock_records_the_settings(self, project, first_run):
        stages = yaml.safe_load((project / "detector/dvc.lock").read_text())["stages"]
        assert stages["fetch"]["params"]["params.yaml"]["data.name"] == "combined"

    def test_the_benchmark_of_rates_flags_the_same_posts(self, project, model, pool):
        rates = module(
            *("benchmarks.flag_rates", "detector", "data/sample/pool.txt", "0.1", "0.2"),
            cwd=project,
        )
        assert rates.returncode == 0, rates.stderr
        flagged = [float(share) / 100 for share in re.findall(r"([\d.]+)%", rates.stdout)]
        assert flagged[0] == pytest.approx((model.predict(set(pool)) == "hate").mean(), abs=0.001)
        assert flagged[1] == pytest.approx(0.2, abs=0.03)

    def test_a_second_run_does_not_train_again(self, project, first_run):
        second_run = make_detector(project, "evaluate.prevalence=0.05")
        assert "Running stage 'train'" in first_run
        assert "Running stage 'train'" not in second_run
        assert "Running stage 'evaluate'" in second_run
