import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.special import expit, softmax
from sklearn.calibration import _sigmoid_calibration, calibration_curve
from sklearn.metrics import f1_score, precision_score

import longtail
from longtail.core import shards
from longtail.evaluation.calibration import (
    calibration_error,
    fit_calibration,
    precision_at,
    reliability,
)
from longtail.evaluation.predictions import Predictions
from longtail.evaluation.thresholds import ThresholdTarget, choose_thresholds
from longtail.models.folder import Description
from longtail.models.registry import ArchitectureSettings
from longtail.training.examples import pseudo_examples
from longtail.training.recipe import PseudoLabelSettings
from tests.building import label, recombined, sample_rows, train, write_pseudo_labels
from tests.drawn_labels import honest, single


def test_two_classes_get_platts_scaling():
    probabilities, labels = honest(0, 500)
    bold = softmax(3 * np.log(probabilities) + [0, 1], axis=1)
    odds = np.diff(np.log(bold))[:, 0]
    slope, intercept = _sigmoid_calibration(odds, labels)
    found = fit_calibration(bold, labels).apply(bold)[:, 1]
    np.testing.assert_allclose(found, expit(-slope * odds - intercept), atol=1e-3)


def test_calibration_undoes_overconfidence_and_class_weights_in_three_classes():
    probabilities, labels = honest(0, 20_000, (0, -1, -2))
    calibration = fit_calibration(softmax(2 * np.log(probabilities) + [0, 1, 3], axis=1), labels)
    assert calibration.scale == pytest.approx(0.5, abs=0.02)
    assert calibration.offsets == pytest.approx([0, -0.5, -1.5], abs=0.08)


@pytest.mark.parametrize("seed", range(3))
def test_reliability_is_scikit_learns_curve(seed):
    probabilities, labels = honest(seed, 300)
    column = Predictions.of_classes(["NOT", "OFF"], [1], labels, labels, probabilities).main
    said, seen, sizes = np.array(list(reliability(column))).T
    expected = calibration_curve(labels, probabilities[:, 1], n_bins=10)
    np.testing.assert_allclose([seen, said], expected)
    error = np.average(np.abs(np.subtract(*expected)), weights=sizes)
    assert calibration_error(column) == pytest.approx(error)


def test_precision_at_a_low_share_of_hate():
    # Of 10,000 tweets, 100 are hateful: 80 of those are flagged, and 990 of the rest.
    assert precision_at(0.01, np.array(0.8), np.array(0.1)) == pytest.approx(80 / 1070)


@pytest.mark.parametrize(("aim", "average"), [("hate_f1", "binary"), ("macro_f1", "macro")])
def test_the_threshold_for_f1_is_about_as_good_as_any_on_fresh_tweets(aim, average):
    probabilities, labels = honest(0, 4000)
    bar = choose_thresholds(probabilities, single(labels), aim)[1]
    probabilities, labels = honest(1, 30_000)
    ours, *others = (
        f1_score(labels, probabilities[:, 1] > t, average=average)
        for t in (bar, *np.linspace(0.05, 0.95, 19))
    )
    assert ours > max(others) - 0.005
    assert bar < 0.45


@pytest.mark.parametrize("wanted", [0.5, 0.8])
def test_the_threshold_for_a_precision_is_the_lowest_that_reaches_it(wanted):
    probabilities, labels = honest(1, 4000)
    bar = choose_thresholds(probabilities, single(labels), ThresholdTarget("precision", wanted))[1]
    assert precision_score(labels, probabilities[:, 1] > bar) >= wanted
    ranked = labels[np.argsort(-probabilities[:, 1])]
    precisions = ranked.cumsum() / np.arange(1, len(ranked) + 1)
    assert precisions[(probabilities[:, 1] > bar).sum() :].max() < wanted


def test_a_flag_of_the_wrong_hateful_class_counts_towards_a_precision():
    splits = single([0, 1, 2, 2], ["racism", "sexism", "none"], ["racism", "sexism"])
    probabilities = np.array([[0.1, 0.8, 0.1], [0.7, 0.1, 0.2], [0.3, 0.1, 0.6], [0.1, 0.1, 0.8]])
    racism, sexism, none = choose_thresholds(probabilities, splits, ThresholdTarget("precision", 1))
    assert racism == sexism
    assert racism / (racism + none) == pytest.approx(0.6)  # halfway between 0.4 and 0.8


def test_a_precision_out_of_reach_is_reported(caplog, monkeypatch):
    monkeypatch.setattr("longtail.core.console.log.propagate", True)
    choose_thresholds(
        np.array([[0.1, 0.9], [0.3, 0.7]]), single([0, 1]), ThresholdTarget("precision", 0.9)
    )
    assert (
        "no threshold reaches a precision of 0.9 on validation; keeping the best, 0.500"
        in caplog.text
    )


@pytest.mark.parametrize(("arch", "engine"), [("linear", "exact"), ("bert", "int8")])
@pytest.mark.slow
def test_a_saved_model_keeps_both_wherever_it_scores(arch, engine, quick, trained, tmp_path):
    changes = {"model.arch": arch, "train.calibrate": True, "train.threshold": 0.9}
    folder = train(tmp_path, quick | changes)
    model, rows = longtail.load(folder), sample_rows()[440:520]
    found = model.predict(row["text"] for row in rows)
    assert precision_score([row["label"] for row in rows], found, pos_label="OFF") >= 0.9

    tweets = recombined(1500)
    texts, saved = tweets["text"].to_pylist(), json.loads((folder / "longtail.json").read_text())
    raw = np.log(longtail.load(trained(arch)).predict_proba(texts))
    expected = softmax(
        raw * saved["calibration"]["scale"] + saved["calibration"]["offsets"], axis=1
    )
    assert np.abs(expected - np.exp(raw)).mean() > 0.01
    np.testing.assert_allclose(model.predict_proba(texts), expected, atol=1e-6)
    label(tmp_path / "out", folder, [tweets], engine=engine, agreement=0.9, class_agreement=0.8)
    assert (
        np.abs(pq.read_table(tmp_path / "out")["p_OFF"].to_numpy() - expected[:, 1]).mean() < 0.003
    )


def test_a_folder_of_format_1_opens_uncalibrated(trained, tmp_path):
    old = shutil.copytree(trained("linear"), tmp_path / "old")
    content = json.loads((old / "longtail.json").read_text()) | {"format_version": 1}
    del content["calibration"]
    (old / "longtail.json").write_text(json.dumps(content))
    scores = (longtail.load(f).predict_proba(["you clown"]) for f in (old, trained("linear")))
    np.testing.assert_array_equal(*scores)


def test_soft_labels_lean_as_the_teachers_threshold_does(tmp_path):
    folder = write_pseudo_labels(tmp_path / "labels", ["x", "y"], [0.2, 0.5])
    shards.write_manifest(folder, [2], thresholds=[0.8, 0.2])
    mix = PseudoLabelSettings(min_confidence=0, labels="soft", gold_share=0)
    (found,) = pseudo_examples(folder, ["NOT", "OFF"], ArchitectureSettings(profile="light"), mix)
    np.testing.assert_allclose(found.targets, [[0.5, 0.5], [0.2, 0.8]], atol=1e-6)


def test_the_reported_threshold_is_where_the_label_turns_with_two_hateful_classes():
    names = {"classes": ["racism", "sexism", "neither"], "hate_classes": ["racism", "sexism"]}
    model = Description.of(arch="", settings={}, thresholds=[0.45, 0.45, 0.1], **names)
    share = model.hate_threshold
    assert list(model.decide(np.array([[share + d, 0, 1 - share - d] for d in (-0.01, 0.01)]))) == [
        2,
        0,
    ]
