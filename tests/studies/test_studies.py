"""The studies under DVC, on the sample, in a scratch repository."""

import csv
import json
import subprocess

import numpy as np
import pyarrow.parquet as pq
import pytest
from gensim.models import KeyedVectors
from sklearn.metrics import classification_report, f1_score

import longtail
from longtail.core.splits import Splits
from longtail.text.profiles import normaliser
from tests.building import (
    ROOT,
    assert_one_line_error,
    copy_project,
    module,
    sample_rows,
    three_classes,
    write_params,
)
from tests.projects import Project

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    studies = ("long_tail", "offenseval")
    folder = copy_project(
        tmp_path / "project",
        *(f"studies/{name}/{file}" for name in studies for file in ("dvc.yaml", "params.yaml")),
        *(path.relative_to(ROOT) for path in ROOT.glob("studies/**/*.py")),
    )
    write_params(folder)
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    return Project(folder)


def exported_tables(project, study):
    """The rows of each table's CSV file, by the table's name."""
    result = module("studies.export", study, "tables", cwd=project.folder)
    assert result.returncode == 0, result.stderr
    tables = {}
    for path in project.folder.glob("tables/*.csv"):
        with path.open(encoding="utf-8", newline="") as stream:
            tables[path.stem] = list(csv.DictReader(stream))
    return tables


def test_tables_are_not_exported_from_a_study_that_has_not_run(project):
    result = module("studies.export", "offenseval", "tables", cwd=project.folder)
    assert_one_line_error(result, "dvc repro studies/offenseval/dvc.yaml")


def write_vectors(path, **options):
    words = sorted(
        {w for row in sample_rows() for w in normaliser("long_tail")(row["text"]).split()}
    )
    vectors = KeyedVectors(100)
    vectors.add_vectors(words, np.random.default_rng(0).normal(size=(len(words), 100)))
    vectors.save_word2vec_format(str(path), **options)
    return {"kind": "file", "path": str(path)}


def test_the_long_tail_study_with_the_papers_settings(project, tmp_path):
    rows = [
        r | {"label": three_classes(r), "author": str(n % 20)} for n, r in enumerate(sample_rows())
    ]
    (tmp_path / "own.jsonl").write_text("\n".join(map(json.dumps, rows)))
    changes = {
        "data.path": str(tmp_path / "own.jsonl"),
        "data.hate_classes": ["OFF"],
        "study.sets": ["custom"],
        "study.folds": 2,
        "study.vectors": ["glove"],
        "study.checks.vectors": {
            "set": "custom",
            "architectures": ["cnn", "cnn_gru"],
            "vectors": "twitter",
        },
        "study.checks.order": {"set": "custom", "architectures": ["cnn_scnn"]},
        "study.checks.authors": {"set": "custom", "architectures": ["svm"]},
        "embed.sources": {
            "glove": write_vectors(tmp_path / "glove.txt", write_header=False),
            "twitter": write_vectors(tmp_path / "twitter.bin", binary=True),
        },
        "train.device": "cpu",
        "train.precision": "fp32",
    }
    study, target = project.folder / "studies/long_tail", "studies/long_tail/dvc.yaml"
    write_params(study, changes, ROOT / "studies/long_tail/paper.yaml")
    alone = project.stages_run("repro", f"{target}:cell@custom-svm-glove")
    assert {name for name in alone if name.startswith(("cell", "check"))} == {
        "cell@custom-svm-glove"
    }
    assert "cell@custom-svm-glove" not in project.stages_run("repro", target)

    tables = exported_tables(project, "long_tail")
    true = Splits.load(study / "data/sets/custom/data/splits").training["label"].to_numpy()
    scores = json.loads((study / "metrics/scores.json").read_text())["custom"]
    assert list(scores) == ["svm", "cnn", "hybrid_cnn", "cnn_gru", "cnn_scnn"]
    listed = {row["Model"]: row for row in tables["scores-glove"]}
    wrong = np.ones(len(true), bool)
    for arch, score in scores.items():
        folds, answers = map(
            np.array, pq.read_table(study / f"data/cells/custom-{arch}-glove.parquet")
        )
        expected = f1_score(true, answers, average="macro")
        by_fold = [f1_score(true[folds == n], answers[folds == n], average="macro") for n in (0, 1)]
        assert score["macro_f1"] == float(listed[arch]["Macro F1"]) == round(expected, 4)
        assert float(listed[arch]["Macro F1 SD"]) == round(np.std(by_fold, ddof=1), 4)
        assert score["macro_f1"] > score["majority_macro_f1"]
        wrong &= answers != true
    assert (study / "data/errors.csv").read_text().count("\ncustom,") == wrong.sum()
    record = json.loads((study / "metrics/cells/custom-cnn-glove.json").read_text())
    assert [fold["best_epoch"] for fold in record] == [10, 10]

    order = tables["check_order"][0]
    assert (
        scores["cnn_scnn"]["macro_f1"] == float(order["As written"]) != float(order["Alphabetical"])
    )
    answers = pq.read_table(study / "data/cells/custom-svm-authors.parquet").column(1)
    by_class = [row for row in tables["check_authors"] if row["Score"].startswith("F1 of")]
    assert [float(row["Kept apart"]) for row in by_class] == pytest.approx(
        f1_score(true, answers, average=None), abs=1e-4
    )
    report = (study / "metrics/report.md").read_text()
    assert "glove is the file" in report
    for departure in (
        "class weights",
        "stop words are kept",
        "chooses the epoch",
        "character half",
        "cnn's",
        "svm's",
    ):
        assert departure not in report
    assert "idiot" not in report
    pictures = {path.name for path in (study / "plots").iterdir()}
    assert pictures == {"uniqueness-custom.png", "true_positives-glove.png"}

    changes |= {"model.svm.c": 0.02, "study.checks.vectors.architectures": []}
    write_params(study, changes, ROOT / "studies/long_tail/paper.yaml")
    stale = json.loads(project.run("dvc", "status", "--json", target).stdout)
    assert f"{target}:cell@custom-svm-glove" in stale
    assert f"{target}:cell@custom-cnn-glove" not in stale
    assert project.stages_run("repro", target) == {
        "cell@custom-svm-glove",
        "check_authors@svm",
        "report",
    }
    assert "svm's c is 0.02, not 0.01" in (study / "metrics/report.md").read_text()


def test_the_offenseval_study(project, quick, checkpoint):
    changes = {k: v for k, v in quick.items() if k.startswith(("train.", "model.bert."))} | {
        "data.name": "sample",
        "pool.name": "sample",
        "pool.path": None,
        "study.corpus": "data/sample/pool.txt",
        "embed.common_words": 100,
        "embed.sources.bert_table.checkpoint": str(checkpoint),
        "embed.sources.word2vec.width": 16,
        "embed.sources.fasttext.width": 16,
        **{f"model.{arch}.epochs": 1 for arch in ("cnn_bilstm", "dme", "cdme")},
        "model.bert.student_epochs": 4,
    }
    study = project.folder / "studies/offenseval"
    write_params(study, changes, ROOT / "studies/offenseval/params.yaml")
    project.stages_run("repro", "studies/offenseval/dvc.yaml")

    tables = exported_tables(project, "offenseval")
    selection = json.loads((study / "metrics/selection.json").read_text())
    validated = {arch: r["validation_macro_f1"] for arch, r in selection["candidates"].items()}
    assert selection["teacher"] == max(validated, key=validated.get) == "bert"
    student = json.loads((study / "models/student/training.json").read_text())
    assert student["arch"] == "bert"
    assert student["pseudo_rows"] == int(tables["table_1"][0]["Here"]) > 400

    scores = json.loads((study / "metrics/scores.json").read_text())
    assert list(scores["sample"]) == [*validated, "teacher", "student"]
    test = Splits.load(study / "data/splits").tests["sample"].to_pydict()
    predicted = longtail.load(study / "models/student").predict(test["text"])
    expected = classification_report(
        np.array(["NOT", "OFF"])[test["label"]], predicted, output_dict=True
    )
    listed = [row for row in tables["table_3"] if row["Model"] == "student"]
    for row, name in zip(listed, ("NOT", "OFF", "macro avg", "weighted avg"), strict=True):
        ours = [float(row[key]) for key in ("Precision", "Recall", "F1", "Tweets")]
        assert ours == pytest.approx(list(expected[name].values()), abs=1e-4)
    assert "../plots/confusion.png" in (study / "metrics/report.md").read_text()
    assert project.stages_run("repro", "studies/offenseval/dvc.yaml") == set()
