"""The real `dvc repro` and `dvc exp run`, on the sample, in a scratch repository."""

import csv
import io
import json
import re
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from sklearn.metrics import f1_score

import longtail
from longtail.core.splits import Splits
from tests.building import ROOT, command, copy_project, sample_rows, write_params
from tests.projects import Project

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def built(tmp_path_factory, quick):
    """A committed run of cnn_gru, whose pool is a user's file beside the checkout."""
    project = Project(copy_project(tmp_path_factory.mktemp("pipeline") / "project"))
    shutil.copy(ROOT / "data/sample/pool.txt", project.folder.parent / "mine.txt")
    changes = {
        "data.name": "sample",
        "pool.path": "../mine.txt",
        "pool.shard_size": 200,
        "model.arch": "cnn_gru",
        "model.cnn_gru.vectors": "word2vec",
        "embed.sources.word2vec.width": 32,
        "embed.sources.word2vec.epochs": 40,
        "student.epochs": 3,
        "train.calibrate": True,
        "train.threshold": "macro_f1",
    }
    blocks = write_params(project.folder, quick | changes).get("model", dict)
    # DVC rewrites its lock after every stage, which takes the longer the more settings it holds.
    change(project, {"model": {key: blocks[key] for key in ("arch", "bert", "cnn_gru", "linear")}})
    project.commit()
    project.run("dvc", "repro")
    project.commit()
    return project


@pytest.fixture
def project(built, tmp_path):
    return built.copy(tmp_path / "copy")


def test_every_model_beats_the_majority_and_nothing_reruns(project):
    scores = project.json("metrics/scores.json")
    assert list(scores) == ["baseline", "teacher", "student"]
    for role in scores.values():
        assert role["sample"]["macro_f1"] > 0.8 > role["sample"]["majority_macro_f1"]
    assert project.json("metrics/training.json")["student"]["pseudo_rows"] > 450
    assert project.stages_run("repro") == set()


def test_the_pipeline_the_command_and_the_library_agree(project):
    path = project.folder / "data/splits/test_sample.parquet"
    test = Splits.load(path.parent).tests["sample"].to_pydict()
    model = longtail.load(project.folder / "models/student")
    library = model.predict_proba(test["text"])[:, 1]
    staged = pq.read_table(project.folder / "data/predictions/student/sample.parquet")
    printed = command("predict", project.folder / "models/student", path).stdout
    assert staged["p_OFF"].to_pylist() == list(library)
    assert [float(row["p_OFF"]) for row in csv.DictReader(io.StringIO(printed))] == list(library)

    flagged = library > model.description.thresholds[1]
    expected = f1_score(test["label"], flagged, average="macro")
    assert project.json("metrics/scores.json")["student"]["sample"]["macro_f1"] == round(
        expected, 4
    )
    with (project.folder / "metrics/probabilities.csv").open() as stream:
        anonymous = [(int(r["class"]), float(r["student_1"])) for r in csv.DictReader(stream)]
    np.testing.assert_allclose(
        sorted(anonymous), sorted(zip(test["label"], library, strict=True)), atol=1e-5
    )


def test_git_gets_results_but_no_tweets_or_models(project):
    tracked = project.run("git", "ls-files", "data", "models", "metrics", "plots").stdout.split()
    results = [name for name in tracked if not name.startswith("data/sample/")]
    assert {name.split("/")[0] for name in results} == {"metrics", "plots"}
    content = b"".join((project.folder / name).read_bytes() for name in results)
    assert not [row for row in sample_rows() if row["text"].encode() in content]
    assert b"idiot" not in content
    assert (project.folder / "report.html").exists()
    assert not project.run("git", "ls-files", "report.html").stdout


def test_dvc_renders_every_plot(project):
    shown = json.loads(project.run("dvc", "plots", "show", "--json").stdout)
    assert "errors" not in shown
    kinds = [renderers[0]["type"] for renderers in shown["data"].values()]
    assert (kinds.count("vega"), kinds.count("image")) == (7, 7)
    project.run("dvc", "plots", "diff", "HEAD")
    assert "Precision against recall" in (project.folder / "dvc_plots/index.html").read_text()


PACKAGING = {"package_baseline", "package_teacher", "package_seeds", "package_student"}
TEACHER, STUDENT = {"train", "reseed"}, {"retrain", "package_student"}


def change(project, settings):
    write_params(project.folder, settings, project.folder / "params.yaml")


def test_a_setting_shows_at_once_and_reruns_its_stage_alone(project):
    change(project, {"model.linear.c": 0.01})
    assert project.stale_stages() == {"baseline", "package_baseline", "embed"}
    before = project.json("data/weights/baseline/record.json")
    assert project.stages_run("repro", "-s", "baseline") == {"baseline"}
    assert project.json("data/weights/baseline/record.json") != before
    compared = project.run("longtail", "compare", "HEAD", "--fail-on-regression", fails=True)
    assert "older than its code" in compared.stdout


def test_a_data_file_shows_at_once_and_reruns_its_stage_alone(project):
    rows = project.json("metrics/pool.json")["kept"]
    project.append("../mine.txt", "one more tweet\n")
    assert project.stale_stages() == {"pool"}
    assert project.stages_run("repro", "-s", "pool") == {"pool"}
    assert project.json("metrics/pool.json")["kept"] == rows + 1


def test_a_line_of_training_code_shows_at_once_and_reruns_its_stage_alone(project):
    project.append("longtail/training/module.py", 'print("the edited line")\n')
    assert project.stale_stages() == (
        {"embed", "baseline", "pseudo_label"} | TEACHER | STUDENT | PACKAGING
    )
    assert "the edited line" in project.run("dvc", "repro", "-s", "train").stdout


def test_a_stage_that_is_rerun_alone_watches_the_newly_named_file(project):
    other = project.folder.parent / "other.csv"
    other.write_text(
        "text,label\n" + "".join(f"post {n},{'NOT' if n % 2 else 'OFF'}\n" for n in range(40))
    )
    change(project, {"data.name": "custom", "data.path": "../other.csv"})
    assert project.stages_run("repro", "-s", "hydrate") == {"hydrate"}
    project.append("../other.csv", "one more,NOT\n")
    assert "hydrate" in project.stale_stages()


def test_a_stage_that_is_rerun_alone_refuses_an_unknown_key(project):
    change(project, {"model.linear.c": 0.01, "sed": 1})
    assert (
        "sed is not a setting" in project.run("dvc", "repro", "-s", "baseline", fails=True).stderr
    )


def test_the_students_settings_and_the_threshold_retrain_no_teacher(project):
    assert project.json("metrics/training.json")["teacher"]["hate_threshold"] != 0.5
    student = {"student.gold_share": 0.3, "student.epochs": 1, "student.settings": {"filters": 8}}
    change(project, student | {"train.threshold": "even"})
    assert project.stale_stages() == {"traffic", "embed"} | STUDENT | PACKAGING
    assert project.stages_run("repro", "package_teacher") == {"traffic", "embed", "package_teacher"}
    assert project.json("models/teacher/training.json")["hate_threshold"] == 0.5
    assert project.stale_stages() >= {"pseudo_label", "predict", "behaviour"}


def test_the_student_is_stale_only_for_its_own_architectures_block(project):
    change(project, {"student.arch": "linear"})
    project.run("dvc", "repro", "retrain")
    for key, stale in {"model.bert.epochs": False, "model.linear.c": True}.items():
        change(project, {key: 7})
        project.run("dvc", "repro", "embed")
        assert ("retrain" in project.stale_stages()) == stale


def test_the_lock_records_the_teachers_block_and_no_other(built):
    locked = yaml.safe_load((built.folder / "dvc.lock").read_text())["stages"]["train"]
    blocks = {key for key in locked["params"]["params.yaml"] if key.startswith("model")}
    assert blocks == {"model.arch", "model.cnn_gru"}


def test_new_scoring_code_makes_every_stage_that_scores_stale(project):
    project.append("longtail/models/runtimes/torch_scorer.py", "EDITED = True\n")
    assert project.stale_stages() >= PACKAGING | {"pseudo_label", "predict", "behaviour"}


def test_new_wording_a_language_and_a_transfer_file_reach_the_report_and_retrain_nothing(project):
    (project.folder.parent / "forum.csv").write_text("text,label\nvaya payaso,hate\nhola,none\n")
    change(project, {"data.language": "es", "behaviour.transfer.forum": {"path": "../forum.csv"}})
    project.replace("longtail/reports/card.py", "Intended use", "What it is for")
    ran = project.stages_run("repro") - {"fetch", "hydrate", "vocabulary", "predict", "evaluate"}
    assert ran == PACKAGING | {"probes", "behaviour", "report"}
    # The sample is English, and a model lists only the languages that it was tested in.
    assert project.json("models/student/longtail.json")["language"] == "en"
    card = (project.folder / "models/student/README.md").read_text()
    assert "only for English" in card
    assert "## What it is for" in card
    report = (project.folder / "metrics/report.md").read_text()
    assert "The test of evasion was skipped: it is only for English" in report
    assert "| forum | student |" in report
    project.append("../forum.csv", "buenos días,none\n")
    assert project.stale_stages() == {"probes"}


def test_an_unknown_architecture_stops_the_run_at_once(project):
    result = project.run("dvc", "exp", "run", "-S", "model.arch=cnn_gur", fails=True)
    assert "model.arch: got 'cnn_gur'; choose one of bert, " in result.stderr
    assert re.findall(r"Running stage '(\w+)'", result.stdout) == ["configure"]
    assert project.json("metrics/training.json")["teacher"]["arch"] == "cnn_gru"


@pytest.fixture(scope="module")
def experiment(built, tmp_path_factory):
    """A project with an experiment called encoder, and the stages which that ran."""
    project = built.copy(tmp_path_factory.mktemp("experiment") / "copy")
    changes = ["-S", "model.arch=bert", "-S", "student.arch=linear"]
    return project, project.stages_run("exp", "run", "--temp", "--name", "encoder", *changes)


def test_an_experiment_in_a_copy_finds_the_users_files_and_shows_its_change(experiment):
    project, stages = experiment
    assert {"train", "retrain"} <= stages
    assert not stages & {"split", "normalise", "pool", "baseline"}
    diff = json.loads(project.run("dvc", "metrics", "diff", "HEAD", "encoder", "--json").stdout)
    assert list(diff) == ["metrics/headlines.json"]
    options = ["HEAD", "encoder", "--json", "--targets", "metrics/training.json"]
    diff = json.loads(project.run("dvc", "metrics", "diff", *options).stdout)
    assert diff["metrics/training.json"]["teacher.arch"] == {"old": "cnn_gru", "new": "bert"}
    shown = csv.DictReader(io.StringIO(project.run("dvc", "exp", "show", "--csv").stdout))
    assert {row["Experiment"]: row["model.arch"] for row in shown}["encoder"] == "bert"
    compared = project.run("longtail", "compare", "HEAD", "encoder").stdout
    assert '| model.arch | "cnn_gru" | "bert" |' in compared
    assert "older than its code" not in compared


def test_a_users_folder_without_a_pool_reaches_the_report_and_may_grow(project):
    (project.folder.parent / "own").mkdir()
    rows = [row | {"author": row["label"]} for row in sample_rows()]
    (project.folder.parent / "own/1.jsonl").write_text("\n".join(map(json.dumps, rows)))
    changes = ["data.name=custom", "data.path=../own", "pool.name=none", "model.arch=linear"]
    shutil.copytree(project.folder / "models/student", project.folder.parent / "older")
    unmet = (json.dumps(row | {"text": f"{row['text']} again"}) for row in sample_rows()[:60])
    (project.folder.parent / "test.jsonl").write_text("\n".join(unmet))
    changes += ["data.test_path=../test.jsonl", "seeds=[0,1]", "evaluate.reference=../older"]
    changes += [f"behaviour.{check}=false" for check in ("hatecheck", "dialect")]
    changes += [f"behaviour.transfer.{name}=null" for name in ("davidson", "olid")]
    project.run("dvc", "exp", "run", *(word for change in changes for word in ("-S", change)))
    assert list(project.json("metrics/scores.json")) == ["baseline", "teacher", "reference"]
    report = (project.folder / "metrics/report.md").read_text()
    assert "| custom | model |" in report
    assert "the model's 2 seeds" in report
    compared = project.run("longtail", "compare", "HEAD").stdout
    assert "do not share the test set custom" in compared
    assert "| custom | teacher | macro F1 |" in compared
    assert "training seeds (1 before, 2 after)" in compared
    assert "1 of 1 known authors wrote 100.0% of class OFF" in report
    assert "errors" not in json.loads(project.run("dvc", "plots", "show", "--json").stdout)
    (project.folder.parent / "own/2.csv").write_text("text,label\nnew,NOT\n")
    assert project.stale_stages() == {"hydrate"}


def test_a_classifier_teaches_its_own_labels_with_no_training(project, trained):
    # It has learnt the sample, but as a classifier from elsewhere it has no record of that.
    teacher = shutil.copytree(trained("bert", "sigmoid"), project.folder.parent / "theirs")
    for file in (teacher / "longtail.json", *teacher.glob("*_twins.txt")):
        file.unlink()
    config = (teacher / "config.json").read_text()
    (teacher / "config.json").write_text(config.replace('"the"', '"OK"').replace("OFF", "toxic"))
    changes = ["train.teacher=../theirs", "evaluate.reference=../theirs", "student.arch=linear"]
    project.run("dvc", "exp", "run", *(word for change in changes for word in ("-S", change)))

    test = Splits.load(project.folder / "data/splits").tests["sample"].to_pydict()
    theirs, student = map(longtail.load, (teacher, project.folder / "models/student"))
    flags = theirs.flags(test["text"])
    assert list(student.classes_) == ["OK", "toxic"]
    assert ((student.flags(test["text"]) == flags).mean(axis=0) > 0.85).all()
    scores = project.json("metrics/scores.json")
    expected = round(f1_score(test["label"], flags[:, 1], average="macro"), 4)
    for role in ("teacher", "reference"):
        assert scores[role]["sample"]["macro_f1"] == expected
    assert scores["student"]["sample"]["macro_f1"] > 0.8
    assert "gave the student every label" in (project.folder / "metrics/report.md").read_text()
    assert "all from theirs" in (project.folder / "models/student/README.md").read_text()


def test_the_ci_script_compares_two_branches_in_a_fresh_clone(experiment, tmp_path):
    project, _ = experiment
    name = "x;$(touch${IFS}ran)`touch${IFS}ran`<b>|x"
    project.run("dvc", "exp", "branch", "encoder", "bert")
    project.run("git", "branch", name)
    project.run("git", "clone", "--branch", "bert", ".", tmp_path / "clone")
    clone, script = Project(tmp_path / "clone"), ROOT / "scripts/compare.sh"

    summary = clone.run("sh", script, name, tmp_path / "plots").stdout
    ours, *_, params, metrics = summary.split("<summary>")
    assert r"against x;\$(touch\${IFS}ran)\`touch\${IFS}ran\`\<b\>\|x: " in ours.splitlines()[0]
    assert "| sample | teacher | macro F1 |" in ours
    assert re.search(r"model\.arch +\| cnn_gru +\| bert", params)
    assert "teacher.sample.macro_f1" in metrics
    assert (tmp_path / "plots/index.html").exists()
    assert not list(tmp_path.rglob("ran"))

    clone.append("stages/train.py", "EDITED = True\n")
    failed = clone.run("sh", script, name, tmp_path / "plots", fails=True)
    assert "older than its code: stages/train.py" in failed.stdout
    assert failed.stdout.endswith("</details>\n")
