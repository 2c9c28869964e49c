"""A combined run's metrics, report and comparison, with each test set in its own classes."""

import csv
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from longtail.core.files import read_json, write_json, write_text
from longtail.core.paths import git
from longtail.core.splits import Splits
from longtail.evaluation.comparison import Comparison, Run
from longtail.evaluation.predictions import Predictions
from longtail.evaluation.results import read_labels, read_predictions, write_results
from longtail.evaluation.revisions import WORKSPACE, Revision
from longtail.models.folder import Description
from longtail.models.model import prediction_rows
from longtail.reports import document
from longtail.reports.comparison import comparison_markdown
from longtail.reports.run import read_metrics, report_parts
from stages import vocabulary
from tests.drawn_labels import LABELS, as_labels, combined, honest

PROBABILITIES, TRUE = honest(0, 900, (0, -1, -2))
GUESSES, _ = honest(1, 900, (0, -1, -2))
SPLITS = combined(TRUE)
RECORD = {"arch": "cnn", "device": "cpu", "precision": "fp32", "gold_rows": 9, "curve": []}
RECORD |= {"validation_macro_f1": 0.5, "labels": SPLITS.classes}
RECORD |= {"hate_threshold": 0.3, "offensive_threshold": 0.5}


def labels(probabilities):
    return np.select([probabilities[:, 2] > 0.3, probabilities[:, 0] < 0.5], [2, 1])


def write_run(out, teacher, flagged=0.01):
    """A run with a pool but no student, whose baseline guesses."""
    model = Description.uncalibrated("cnn", {}, SPLITS.classes, SPLITS.hate_classes, True)
    model = model.with_thresholds(0.3)  # at 0.5, even the teacher would find little hate
    runs, each_label = {}, {}
    for number, (test, table) in enumerate(SPLITS.tests.items()):
        for role, found in (("baseline", GUESSES), ("teacher", teacher)):
            predictions = prediction_rows(model, table, as_labels(found[number::3]))
            outcome = read_predictions(SPLITS, test, predictions, model)
            runs.setdefault(test, {})[role] = {role: outcome}
            each_label.setdefault(test, {})[role] = read_labels(SPLITS, test, predictions, model)
    bins = {test: np.arange(len(table)) % 4 for test, table in SPLITS.tests.items()}
    records = dict.fromkeys(["baseline", "teacher"], RECORD)
    write_results(out, SPLITS, runs, bins, records, {"skipped": ""}, 0.01, each_label)
    counts, dropped = {"NOT": 30, "OFF": 10}, {"over_limit": 7}
    olid = {"training": counts, "validation": counts, "test": {"olid": counts, "newer": counts}}
    olid |= {"dropped": dropped, "by_author": False, "authors": {}}
    files = {
        "hydrate": {"dropped": {}},
        "split": {"dropped": dropped, "sources": {"olid": olid}},
        "pool": {"dropped": {"twin_in_pool": 5}},
        "behaviour_details": {"skipped": {}, "transfer": {}, "models": {}},
        "behaviour": {"teacher": {"everyday": {"flagged": flagged}}},
    }
    for name, content in files.items():
        write_json(out / f"metrics/{name}.json", content)
    for name in ("params.yaml", "dvc.yaml", "dvc.lock"):
        write_text(out / name, "{}")
    git(out, "init")
    return out


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("run"), PROBABILITIES)


@pytest.mark.parametrize(
    ("number", "test", "hateful"), [(0, "dynahate", [2]), (1, "olid", [1, 2]), (2, "davidson", [2])]
)
def test_each_set_gets_scikit_learns_scores_in_its_own_classes(number, test, hateful, run):
    own, found, true = np.array(LABELS[test]), PROBABILITIES[number::3], TRUE[number::3]
    f1 = f1_score(own[true], own[labels(found)], average="macro")
    auc = roc_auc_score(np.isin(true, hateful), found[:, hateful].sum(axis=1))
    scores = read_json(run / "metrics/scores.json")["teacher"][test]
    assert (scores["macro_f1"], scores["auc"]) == (round(f1, 4), round(auc, 4))
    with (run / "metrics/probabilities.csv").open() as stream:
        rows = [row for row in csv.DictReader(stream) if row["test_set"] == test]
    assert len(rows[0]) == 6
    stored = sorted(float(row["teacher_hate"]) for row in rows)
    assert stored == pytest.approx(sorted(found[:, hateful].sum(axis=1)), abs=1e-5)


def test_each_label_is_scored_on_the_sets_that_give_it_both_answers(run):
    tests = read_json(run / "metrics/details.json")["tests"]
    scores = {name: test["each_label"]["teacher"] for name, test in tests.items()}
    assert list(map(list, scores.values())) == [["hate"], ["offensive"], ["hate", "offensive"]]
    f1 = f1_score(TRUE[2::3] > 0, PROBABILITIES[2::3, 0] < 0.5)
    assert scores["davidson"]["offensive"]["f1"]["value"] == pytest.approx(f1)


@pytest.mark.parametrize(
    ("classes", "hateful", "multi_label", "expected"),
    [
        ("hate sexism offensive", "hate", True, ("+--", "+-+", "hno")),
        ("neither offensive hate", "hate", False, ("--+", "-++", "noh")),
        ("identity_hate toxic", "identity_hate toxic", True, ("+-", "++", "ho")),
        ("NOT OFF", "OFF", False, ("-+", "-+", "nh")),
    ],
)
def test_any_model_is_flagged_by_its_nearest_labels(classes, hateful, multi_label, expected):
    """There is a post for each of the model's classes, which gets just that one."""
    head = Description.uncalibrated("cnn", {}, classes.split(), hateful.split(), multi_label)
    sure = np.eye(len(head.classes))
    dynahate, olid, davidson = (
        Predictions.of_model(head, sure, SPLITS, name, table[: len(sure)])
        for name, table in SPLITS.tests.items()
    )
    signs = ("".join("-+"[flag] for flag in each.main.flags.tolist()) for each in (dynahate, olid))
    initials = "".join(davidson.classes[index][0] for index in davidson.predicted)
    assert (*signs, initials) == expected


def test_the_report_opens_with_a_row_for_each_test_set(run):
    parts = report_parts(read_metrics(run / "metrics"))
    grid = next(part for part in parts if isinstance(part, document.Grid))
    assert "was tested on 900 posts of 3 test sets" in parts[1]
    assert [row[:3] for row in grid.rows] == [
        ["dynahate", 300, "hate"],
        ["olid", 300, "OFF"],
        ["davidson", 300, "hate"],
    ]
    report = document.as_markdown(parts)
    for expected in (
        # The 29 hateful posts of dynahate are too few to show it.
        "noise of the baseline on dynahate, and better than the baseline on olid and davidson.",
        "| olid | OFF | 10 | 10 | 10 in olid and 10 in newer |",
        "| split | over the source's limit | 7 | olid 7 |",
        "| olid | OFF | hate or offensive |",
        "| model | hate | 0.300 |",
        "| offensive | olid | model |",
    ):
        assert expected in report
    assert not re.search("student|pseudo", report, re.IGNORECASE)


def test_compare_pairs_each_set_in_its_own_classes(run, tmp_path):
    folders = run, write_run(tmp_path, GUESSES, flagged=0.03)
    before, after = (Run.load(Revision.find(folder, WORKSPACE)) for folder in folders)
    comparison = Comparison.of(before, after, "hate_f1")
    assert comparison.verdict == "worse"
    scores = (f1_score(TRUE[1::3] > 0, labels(p[1::3]) > 0) for p in (PROBABILITIES, GUESSES))
    printed = comparison_markdown(comparison)
    assert "| olid | model | hate F1 | {:.3f} | {:.3f} |".format(*scores) in printed
    assert "| model, everyday, flagged | 0.0100 | 0.0300 |" in printed

    ordinary = replace(before, tests={"olid": before.tests["olid"]})
    assert Comparison.of(ordinary, after, "hate_f1").unpaired == ["dynahate", "davidson"]


def test_a_word_is_unique_within_its_own_source(tmp_path):
    splits = combined([0, 0, 2, 2], ["dynahate", "olid"])
    words = pa.array(["cat dog", "eel", "dog eel", "cat eel"])
    tables = [table.append_column("long_tail", words[: len(table)]) for table in splits.tables[:2]]
    replace(splits, training=tables[0], validation=tables[1], tests={}).save(
        tmp_path / "data/normalised"
    )
    vocabulary.main(None, tmp_path)
    assert read_json(tmp_path / "data/unique_words.json") == {
        "dynahate": {"hate": ["eel"], "not_hate": ["cat"]},
        "olid": {"NOT": [], "OFF": ["cat"]},
    }
    scored = Splits.load(tmp_path / "data/uniqueness").training
    assert scored["uniqueness"].to_pylist() == [0.5, 0, 0.5, 0.5]
