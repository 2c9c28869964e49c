"""The sigmoid head's scores, calibration, thresholds and loss, against independent answers."""

import numpy as np
import pyarrow as pa
import pytest
import torch
from scipy.special import expit, logit
from sklearn.metrics import f1_score, roc_auc_score

from longtail.core.splits import Splits, label_columns
from longtail.evaluation.calibration import fit_label_calibration
from longtail.evaluation.predictions import Predictions, in_classes
from longtail.evaluation.thresholds import ThresholdTarget, choose_thresholds
from longtail.models.heads import Sigmoid, Softmax
from longtail.training.examples import label_targets
from longtail.training.module import losses

LABELS = ["threat", "insult", "spam"]


def drawn(size, seed=0, gaps=0.3):
    """Honest probabilities, and answers that are drawn from them."""
    random = np.random.default_rng(seed)
    probabilities = expit(random.normal([-4, -1, -2], 2, (size, 3)))
    truth = (random.random((size, 3)) < probabilities).astype(float)
    truth[random.random((size, 3)) < gaps] = np.nan
    return probabilities, truth


def splits_of(truth):
    table = pa.table(label_columns(truth))
    return Splits("drawn", LABELS, LABELS[:2], table, table, {}, multi_label=True)


@pytest.mark.parametrize("seed", range(5))
def test_the_scores_are_scikit_learns_on_the_known_answers(seed):
    probabilities, truth = drawn(300, seed)
    flags, known = probabilities > 0.4, ~np.isnan(truth)
    found = Predictions.of_labels(LABELS, [0, 1], truth, probabilities, flags)
    f1s = [f1_score(truth[known[:, n], n], flags[known[:, n], n]) for n in range(3)]
    expected = {"macro_f1": np.mean(f1s), "hate_f1": np.mean(f1s[:2])}
    expected["micro_f1"] = f1_score(truth[known], flags[known])
    assert found.headlines() == pytest.approx(expected)
    threat, insult, _ = found.label_scores().values()
    assert (threat["too_few"], insult["too_few"]) == (True, False)
    assert insult["f1"]["low"] < insult["f1"]["value"] == pytest.approx(f1s[1])
    auc = roc_auc_score(truth[known[:, 1], 1], probabilities[known[:, 1], 1])
    assert insult["auc"]["value"] == pytest.approx(auc)


def test_a_gap_leaves_open_whether_a_post_is_harmless():
    truth = np.array([[1, np.nan, 0], [0, np.nan, 0], [0, 0, 1], [0, 0, np.nan]])
    found = Predictions.of_labels(LABELS, [0, 1], truth, truth * 0, truth > 2)
    np.testing.assert_array_equal(found.truth[:, 0], [1, np.nan, 0, 0])


def test_calibration_undoes_each_labels_own_distortion():
    honest, truth = drawn(40_000)
    distorted = expit(logit(honest) * [2, 0.5, 1] + [3, 0, -1])
    calibration = fit_label_calibration(distorted, truth)
    np.testing.assert_allclose(calibration.scales, [0.5, 2, 1], rtol=0.06)
    assert np.abs(calibration.apply(distorted) - honest).mean() < 0.005


def test_each_label_gets_its_own_threshold():
    probabilities, truth = drawn(40_000)
    best = choose_thresholds(probabilities, splits_of(truth), "macro_f1")
    precise = choose_thresholds(probabilities, splits_of(truth), ThresholdTarget("precision", 0.8))
    for label, known in enumerate(~np.isnan(truth.T)):
        true, scores = truth[known, label], probabilities[known, label]
        # With honest probabilities, the best threshold is half of the best F1 (Lipton et al. 2014).
        assert best[label] == pytest.approx(f1_score(true, scores > best[label]) / 2, abs=0.06)
        assert true[scores > precise[label]].mean() == pytest.approx(0.8, abs=0.005)


def test_a_label_that_was_not_learnt_does_not_flag_everything():
    truth = drawn(3000)[1]
    guesses = np.nanmean(truth, axis=0) * np.random.default_rng(0).uniform(0.9, 1.1, truth.shape)
    assert not (guesses > choose_thresholds(guesses, splits_of(truth), "macro_f1")).any()


def test_the_hateful_labels_meet_a_flag_rate_together():
    (probabilities, truth), traffic = drawn(3000), drawn(10_000, seed=1)[0]
    aim = ThresholdTarget("flag_rate", 0.02)
    thresholds = choose_thresholds(probabilities, splits_of(truth), aim, traffic)
    assert (traffic > thresholds)[:, :2].any(axis=1).sum() == 200


def test_a_gap_has_no_gradient_and_balancing_evens_each_label():
    truth = drawn(500)[1]
    targets, weights = label_targets(truth, truth, "balanced")
    logits = torch.zeros(500, 3, dtype=torch.float64, requires_grad=True)
    losses(logits, torch.from_numpy(targets).double(), torch.from_numpy(weights)).sum().backward()
    np.testing.assert_array_equal(logits.grad == 0, np.isnan(truth))
    np.testing.assert_allclose(logits.grad.sum(dim=0), 0, atol=1e-9)


def test_another_models_labels_are_read_in_a_sets_classes():
    names = ["toxic", "identity_hate"]
    head = Sigmoid(classes=names, hate_classes=names[::-1], thresholds=[0.5, 0.5])
    probabilities = np.array([[0.1, 0.0], [0.9, 0.2], [0.9, 0.7]])
    labels, scores = in_classes(head, probabilities, ["OFF", "NOT"], ["OFF"])
    assert labels.tolist() == [1, 0, 0]
    np.testing.assert_allclose(scores[:, 0], [0.1, 0.9, 0.9])
    labels, scores = in_classes(head, probabilities, ["hate", "offensive", "neither"], ["hate"])
    assert labels.tolist() == [2, 1, 0]
    np.testing.assert_allclose(scores, [[0, 0.1, 0.9], [0.2, 0.7, 0.1], [0.7, 0.2, 0.1]])


@pytest.mark.parametrize(("harm", "expected"), [("OFF", [0, 1, 1]), ("hateful", [0, 0, 1])])
def test_a_models_offence_counts_only_on_a_set_that_asks_for_it(harm, expected):
    names = ["neither", "offensive", "hate"]
    head = Softmax(classes=names, hate_classes=["hate"], thresholds=[1, 1, 1])
    labels, scores = in_classes(head, np.eye(3), ["none", harm], [harm])
    assert labels.tolist() == scores[:, 1].tolist() == expected
