"""`longtail evaluate --against`, with another model and with a column of logged scores."""

import csv
import json

import numpy as np
import pytest
from sklearn import metrics

import longtail
from longtail.evaluation.intervals import auc_difference
from tests.building import assert_one_line_error, command, sample_rows
from tests.combined_sample import true_class

ROWS = sample_rows()
TEXTS = [row["text"] for row in ROWS[400:]]
HATEFUL = np.array([row["label"] == "OFF" for row in ROWS[400:]])
LOGGED = np.random.default_rng(0).beta(1 + HATEFUL, 2 - HATEFUL).round(4)


def fitted(folder, rows, label_of=lambda row: row["label"]):
    longtail.fit([row["text"] for row in rows], list(map(label_of, rows)), "linear").save(folder)
    return folder


def write(path, cells=LOGGED, labels=None, delimiter=","):
    labels = labels or [row["label"] for row in ROWS[400:]]
    with path.open("w", encoding="utf-8", newline="") as stream:
        rows = [("text", "label", "toxicity"), *zip(TEXTS, labels, cells, strict=True)]
        csv.writer(stream, delimiter=delimiter).writerows(rows)
    return path


def against(*arguments):
    result = command("evaluate", *arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("new"), ROWS[:400])


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("old"), ROWS[:80])


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("three"), ROWS[:400], true_class)


def test_two_models_get_scikit_learns_scores_and_the_posts_that_change(new, old, tmp_path):
    result = against(new, write(tmp_path / "a.csv"), "--against", old)
    flags = {}
    for side, folder in (("old", old), ("new", new)):
        model = longtail.load(folder)
        flags[side] = model.predict(TEXTS) == "OFF"
        expected = metrics.precision_recall_fscore_support(HATEFUL, flags[side], average="binary")
        auc = metrics.roc_auc_score(HATEFUL, model.predict_proba(TEXTS)[:, 1])
        given = [result["differences"][key][side] for key in ("precision", "recall", "f1", "auc")]
        assert given == pytest.approx([*expected[:3], auc])
    changed = {post["text"] for post in result["changed"]}
    assert changed == set(np.array(TEXTS)[flags["old"] != flags["new"]])
    assert result["verdict"] == "better"
    assert against(old, tmp_path / "a.csv", "--against", new)["verdict"] == "worse"


def test_a_model_is_within_noise_of_itself(new, tmp_path):
    result = against(new, write(tmp_path / "a.csv"), "--against", new)
    assert (result["verdict"], result["changed"]) == ("within noise", [])


def test_an_old_model_of_other_classes_flags_what_it_calls_hateful(new, three, tmp_path):
    result = against(new, write(tmp_path / "a.csv"), "--against", three)
    assert result["flags"]["old"] == sum(longtail.load(three).predict(TEXTS) == "hate")


def test_a_column_gives_the_threshold_that_flags_as_many(new, tmp_path):
    options = "--against", "toxicity", "--against-threshold", 0.7
    result = against(new, write(tmp_path / "a.csv"), *options)
    assert result["flags"]["old"] == sum(LOGGED > 0.7)
    assert result["differences"]["auc"]["old"] == pytest.approx(
        metrics.roc_auc_score(HATEFUL, LOGGED)
    )
    level = longtail.load(new).with_threshold(result["as_many_flags"]["threshold"])
    assert sum(level.predict(TEXTS) == "OFF") == sum(LOGGED > 0.7)


def test_posts_without_a_score_are_counted_and_decimal_commas_are_read(new, tmp_path):
    cells = ["", "NA", *(str(score).replace(".", ",") for score in LOGGED[2:])]
    result = against(new, write(tmp_path / "a.csv", cells, delimiter=";"), "--against", "toxicity")
    assert (result["rows"], result["dropped"]) == (198, {"no_logged_score": 2})
    assert result["flags"]["old"] == sum(LOGGED[2:] > 0.5)


def test_an_attribute_is_compared_on_the_sum_of_its_classes(three, tmp_path):
    file = write(tmp_path / "a.csv", labels=list(map(true_class, ROWS[400:])))
    result = against(three, file, "--against", "toxicity", "--attribute", "toxicity")
    model = longtail.load(three)
    summed = model.predict_proba(TEXTS)[:, model.classes_ != "neither"].sum(axis=1)
    assert result["differences"]["auc"]["new"] == pytest.approx(
        metrics.roc_auc_score(HATEFUL, summed)
    )


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (100 * LOGGED, ["--against", "toxicity"], "give scores from 0 to 1"),
        (LOGGED, ["--against", "toxic"], "'toxicity'"),
        (LOGGED, ["--against", "models/typo"], "not a model folder"),
        (LOGGED, ["--against", "toxicity", "--for-recall", 0.9], "as they stand"),
        ([""] * 200, ["--against", "toxicity"], "both systems have scored"),
    ],
)
def test_what_cannot_be_compared_gets_one_line(cells, options, message, new, tmp_path):
    result = command("evaluate", new, write(tmp_path / "a.csv", cells), *options)
    assert_one_line_error(result, message)


def test_the_interval_of_a_change_in_auc_matches_a_paired_bootstrap():
    random = np.random.default_rng(0)
    hateful = random.random(600) < 0.3
    old = hateful + random.normal(size=600)
    new = old + 0.3 * hateful + random.normal(scale=0.4, size=600)
    changes = [
        metrics.roc_auc_score(hateful[rows], new[rows])
        - metrics.roc_auc_score(hateful[rows], old[rows])
        for rows in random.integers(600, size=(400, 600))
    ]
    interval = auc_difference(hateful, old, new)[2].interval
    assert interval == pytest.approx(np.quantile(changes, [0.025, 0.975]), abs=0.004)
