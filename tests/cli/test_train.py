"""`longtail train`, which is `longtail.fit` on files."""

import csv
import json

import numpy as np
import pytest

import longtail
from tests.building import ROOT, assert_one_line_error, command, sample_rows

SAMPLE = ROOT / "data/sample/tweets.csv"
TEXTS, LABELS = ([row[key] for row in sample_rows()] for key in ("text", "label"))


def test_it_gives_the_model_that_fit_gives(tmp_path):
    result = command("train", SAMPLE, "-o", tmp_path / "model", "--arch", "linear", "-S", "c=2")
    assert result.returncode == 0, result.stderr
    trained, fitted = longtail.load(tmp_path / "model"), longtail.fit(TEXTS, LABELS, "linear", c=2)
    np.testing.assert_allclose(trained.predict_proba(TEXTS), fitted.predict_proba(TEXTS))


def test_rows_marked_for_testing_are_left_for_evaluate(tmp_path):
    names = {"OFF": "spiky", "NOT": "calm"}
    rows = zip(TEXTS, map(names.get, LABELS), ["train"] * 500 + ["test"] * 100, strict=True)
    with (file := tmp_path / "posts.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([("said", "mood", "split"), *rows])
    columns = "--text-column", "said", "--label-column", "mood"
    options = "-o", tmp_path / "model", "--arch", "linear", "--hate-class", "spiky"
    assert command("train", file, *options, *columns).returncode == 0
    scores = json.loads(command("evaluate", tmp_path / "model", file, *columns, "--json").stdout)
    assert (scores["rows"], scores["trained_on"], scores["hate_classes"]) == (100, 0, ["spiky"])


@pytest.mark.parametrize(
    ("options", "message"),
    [(["-S", "c"], "epochs=3"), (["-S", "colour=1"], "not a setting"), (["-S", "c=-1"], "got -1")],
)
def test_a_bad_setting_gets_one_line_and_no_model(options, message, tmp_path):
    result = command("train", SAMPLE, "-o", tmp_path / "model", "--arch", "linear", *options)
    assert_one_line_error(result, message)
    assert not (tmp_path / "model").exists()


def test_a_folder_that_holds_anything_is_not_replaced(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert_one_line_error(command("train", SAMPLE, "-o", tmp_path), "exists already")
