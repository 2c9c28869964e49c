"""A multi-label run's metric files, report, card and comparison."""

import subprocess

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import f1_score, recall_score

from longtail.core.files import read_json, write_json
from longtail.core.splits import Splits, label_columns
from longtail.evaluation.behaviour.transfer import in_own_classes
from longtail.evaluation.comparison import Comparison, Run
from longtail.evaluation.fitness import Fitness, judge
from longtail.evaluation.predictions import Predictions
from longtail.evaluation.results import read_predictions, surest_mistakes, write_results
from longtail.evaluation.revisions import WORKSPACE, Revision
from longtail.models.folder import Description
from longtail.models.heads import LabelCalibration
from longtail.models.model import prediction_rows
from longtail.reports.card import BIASES, card
from longtail.reports.comparison import comparison_markdown
from longtail.reports.document import as_markdown
from longtail.reports.run import read_metrics, report_parts
from tests.building import write_params

LABELS, HATEFUL = ["spam", "threat", "insult", "unseen"], ["threat", "insult", "unseen"]
RANDOM = np.random.default_rng(0)
ANSWERS = RANDOM.random((600, 4)) < [0.3, 0.02, 0.3, 0]
TRUTH = np.where(RANDOM.random(ANSWERS.shape) < 0.1, np.nan, ANSWERS)
GOOD = np.where(ANSWERS ^ (RANDOM.random(ANSWERS.shape) < [0.1, 0.01, 0.1, 0]), 0.9, 0.1)
TEXTS = [f"post {n}" for n in range(600)]
TABLE = pa.table({"id": TEXTS, "text": TEXTS, **label_columns(TRUTH)})
SPLITS = Splits("set", LABELS, HATEFUL, TABLE, TABLE, {"set": TABLE}, multi_label=True)
HEAD = Description.uncalibrated("linear", {}, LABELS, HATEFUL, True)
RECORD = {"arch": "linear", "gold_rows": 9, "pseudo_rows": 0, "curve": [], "labels": LABELS}
RECORD |= {"validation_macro_f1": 0.5, "validation_flags": 99, **HEAD.stated_thresholds()}


def predictions(probabilities):
    return read_predictions(SPLITS, "set", prediction_rows(HEAD, TABLE, probabilities), HEAD)


def write_run(out, teacher):
    roles = {"baseline": predictions(GOOD), "teacher": predictions(teacher)}
    runs, records = {"set": {r: {r: roles[r]} for r in roles}}, dict.fromkeys(roles, RECORD)
    write_results(out, SPLITS, runs, {"set": np.arange(600) % 4}, records, {"skipped": ""}, 0.01)
    split = {"training": {}, "test": {}, "by_author": False, "authors": {}}
    details = {"skipped": {}, "transfer": {}, "models": {}}
    files = {"hydrate": {}, "split": split, "pool": {}, "behaviour_details": details}
    for name, content in files.items():
        write_json(out / f"metrics/{name}.json", content | {"dropped": {}})
    for name in ("dvc.yaml", "dvc.lock", "params.yaml"):
        write_json(out / name, {})
    subprocess.run(["git", "init", "--quiet"], cwd=out, check=True)
    return Run.load(Revision.find(out, WORKSPACE))


def by_scikit_learn(score, probabilities, label):
    known = ~np.isnan(TRUTH[:, index := LABELS.index(label)])
    return score(TRUTH[known, index], probabilities[known, index] > 0.5)


def without(label):
    """The probabilities of a model that never gives this label."""
    return np.where(np.array(LABELS) == label, 0.1, GOOD)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("run")


@pytest.fixture(scope="module")
def run(folder):
    return write_run(folder, GOOD)


def test_macro_f1_is_the_mean_over_the_labels_that_some_post_has(run, folder):
    expected = np.mean([by_scikit_learn(f1_score, GOOD, label) for label in LABELS[:3]])
    stored = read_json(folder / "metrics/headlines.json")["teacher"]["set"]["macro_f1"]
    assert stored == round(expected, 4)
    from_rows = run.tests["set"].models["teacher"][0]
    assert from_rows.headlines()["macro_f1"] == pytest.approx(expected)


def test_the_report_has_a_row_for_each_label_and_names_the_rare_ones(run, folder):
    report = as_markdown(report_parts(read_metrics(folder / "metrics")))
    posts, judged = int(np.nansum(TRUTH[:, 2])), np.isfinite(TRUTH[:, 2]).sum()
    f1, recall = (by_scikit_learn(score, GOOD, "insult") for score in (f1_score, recall_score))
    assert f"| insult | {posts} | {recall:.0%} (" in report.partition("## Verdict")[0]
    assert f"| insult | model | {posts} of {judged} |  | {f1:.2f} (" in report
    assert "| model | insult | 0.500 | " in report
    (warning,) = (line for line in report.splitlines() if "too few posts in set" in line)
    assert [label for label in LABELS if label in warning] == ["threat", "unseen"]


def test_the_loss_of_one_label_is_worse_although_the_judged_mean_leaves_it_out(run, tmp_path):
    comparison = Comparison.of(run, write_run(tmp_path, without("spam")), "hate_f1")
    assert comparison.verdict == "worse"
    before = by_scikit_learn(f1_score, GOOD, "spam")
    summary = comparison_markdown(comparison, details=False)
    assert f"| set | model | F1 of spam | {before:.3f} | 0.000 |" in summary


def test_a_label_with_too_few_posts_gets_no_verdict(run, tmp_path):
    comparison = Comparison.of(run, write_run(tmp_path, without("threat")), "micro_f1")
    summary = comparison_markdown(comparison, details=False)
    (row,) = (line for line in summary.splitlines() if "F1 of threat" in line)
    assert row.endswith("| too few posts to judge |")
    assert [
        c.score for c in comparison.changes if comparison.judges(c) and c.role == "teacher"
    ] == [*("micro_f1", "f1:spam", "f1:insult")]


def test_a_label_that_is_never_found_limits_the_model():
    _, concerns = judge("It", {"set": predictions(without("spam"))})
    (concern,) = (concern for concern in concerns if "label spam" in concern.reason)
    assert concern.level == Fitness.LIMITED
    assert f"only 0 of the {int(np.nansum(TRUTH[:, 0]))} posts" in concern.reason


def test_a_gap_is_no_mistake_and_no_harmless_post():
    truth = np.array([[1, 1, np.nan, 0], [1, 0, np.nan, 0], [1, 0, 0, 0]])
    table = pa.table({"text": ["threat", "gap", "spam"], **label_columns(truth)})
    splits = Splits("set", LABELS, HATEFUL, table, table, {"set": table}, multi_label=True)
    assert in_own_classes(splits) == {"set": [("threat", True), ("spam", False)]}
    scores = np.tile([0.9, 0.2, 0.7, 0.1], (3, 1))
    model = Predictions.of_labels(LABELS, [1, 2, 3], truth, scores, scores > 0.5)
    assert [list(each.values()) for each in surest_mistakes(model, ["a", "b", "c"])] == [
        ["threat", "not threat", pytest.approx(0.8), "a"],
        ["not insult", "insult", pytest.approx(0.7), "c"],
    ]


def test_the_card_gives_each_labels_calibration_threshold_and_scores(tmp_path):
    settings = write_params(tmp_path).get("model.cnn", dict)
    model = Description.uncalibrated("cnn", settings, LABELS, HATEFUL, True)
    model.calibration = LabelCalibration(scales=[1, 2, 3, 4], offsets=[5, 6, 7, 8])
    model = model.with_thresholds({"insult": 0.25})
    biases = {"skipped": dict.fromkeys(BIASES, "")}
    text = card(model, RECORD, SPLITS, [], "", {"set": predictions(GOOD)}, biases)
    assert "| insult | 3.0 | 7.0 | 0.25 |" in text
    assert f"|  | {by_scikit_learn(f1_score, GOOD, 'insult'):.2f} (" in text
    assert (
        f"| unseen | set | 0 of {np.isfinite(TRUTH[:, 3]).sum()} | too few posts to judge |" in text
    )


def test_a_students_card_allows_a_test_set_with_fewer_labels_than_its_teacher(tmp_path):
    settings = write_params(tmp_path).get("model.linear", dict)
    model = Description.uncalibrated("linear", settings, LABELS, HATEFUL, True)
    fewer = Predictions.of_labels(LABELS[1:3], [0, 1], TRUTH[:, 1:3], GOOD[:, 1:3], ANSWERS[:, 1:3])
    scored = {"validation": predictions(GOOD), "set": fewer}
    text = card(model, RECORD, SPLITS, [], "", scored, {"skipped": dict.fromkeys(BIASES, "")})
    rows = [f"| {row} |" in text for row in ("spam | validation", "spam | set", "insult | set")]
    assert rows == [True, False, True]
