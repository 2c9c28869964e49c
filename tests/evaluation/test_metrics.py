import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as reference

from longtail.core import metrics
from longtail.evaluation.intervals import roc_auc, wilson_interval
from longtail.evaluation.metrics import (
    BINS,
    NO_WORDS,
    headline,
    solid_agreement,
    unique_vocabularies,
    uniqueness,
)
from longtail.evaluation.predictions import Column, Predictions
from longtail.evaluation.results import precision_rows, uniqueness_rows


@pytest.mark.slow
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=40))
def test_scores_equal_scikit_learns(pairs):
    true, predicted = np.array(pairs).T
    matrix = metrics.confusion(true, predicted, 4)
    options = {"labels": range(4), "zero_division": 0}
    expected = reference.precision_recall_fscore_support(true, predicted, **options)[:3]
    np.testing.assert_allclose(list(metrics.per_class(matrix).values()), expected)
    hate = list({1, 3} & {*true, *predicted})
    assert headline(matrix, [1, 3]) == pytest.approx(
        {
            "macro_f1": reference.f1_score(true, predicted, average="macro"),
            "micro_f1": reference.f1_score(true, predicted, average="micro", **options),
            "hate_f1": expected[2][hate].mean() if hate else 0,
        }
    )


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5))))
def test_the_precision_recall_curve_and_its_average_equal_scikit_learns(posts):
    truth, scores = map(np.array, zip((True, 2), *posts, strict=True))
    column = Column(truth, scores / 5, truth)
    precision, recall, _ = reference.precision_recall_curve(truth, scores)
    np.testing.assert_allclose(column.precision_and_recall(), [precision[-2::-1], recall[-2::-1]])
    average = reference.average_precision_score(truth, scores)
    assert column.average_precision() == pytest.approx(average)


def test_uniqueness_on_a_worked_example():
    tweets = [{"cat", "sat"}, {"cat", "ran", "far"}, {"dog", "ran"}, {"ran"}, set()]
    labels = [0, 0, 1, 2, 1]
    vocabularies = unique_vocabularies(tweets, labels, 3)
    assert vocabularies == [{"cat", "sat", "far"}, {"dog"}, set()]
    shares, bins = uniqueness(tweets, labels, vocabularies)
    np.testing.assert_allclose(shares, [1, 2 / 3, 0.5, 0, np.nan])
    assert [BINS[index] for index in bins[:4]] == ["1", "0.7", "0.5", "0"]
    assert bins[4] == NO_WORDS


@pytest.mark.parametrize(("own", "size", "name"), [(3, 10, "0.3"), (1, 11, "0.1"), (4, 19, "0.3")])
def test_bins_are_closed_on_the_right(own, size, name):
    words = list(map(str, range(size)))
    assert BINS[uniqueness([set(words)], [0], [set(words[:own])])[1][0]] == name


def test_predictions_on_a_worked_example():
    hateful = np.array([0.9, 0.4, 0.7, 0.6, 0.2, 0.1, 0.1, 0.1])
    predictions = Predictions.of_classes(
        classes=["fine", "hate"],
        hate=[1],
        true=np.array([1, 1, 1, 0, 0, 0, 0, 0]),
        predicted=(hateful > 0.5).astype(int),
        probabilities=np.column_stack([1 - hateful, hateful]),
    )
    bins = np.array([0, 0, 3, 0, NO_WORDS, 1, 1, 1])
    assert metrics.rounded(predictions.headlines() | predictions.majority_scores(0)) == {
        "macro_f1": 0.7333,
        "micro_f1": 0.75,
        "hate_f1": 0.6667,
        "majority_macro_f1": 0.3846,
        "majority_micro_f1": 0.625,
    }
    assert list(uniqueness_rows(predictions, bins)) == [
        ("fine", "0", 1, 0, 0),
        ("fine", "0.1", 3, 3, 1),
        ("hate", "0", 2, 1, 0.5),
        ("hate", "0.3", 1, 1, 1),
    ]
    precision = {recall: value for _, recall, value in precision_rows(predictions)}
    assert (precision[0.66], precision[0.68], precision[1]) == (1, 0.75, 0.75)


def test_a_label_that_fits_either_answer_leaves_the_truth_unknown():
    allowed = np.array([[1, 0, 0], [0, 1, 1], [0, 0, 1], [1, 1, 0]], bool)
    probabilities = np.array([[0.7, 0.2, 0.1], [0.1, 0.1, 0.8], [0.2, 0.5, 0.3], [0.3, 0.1, 0.6]])
    answers = allowed, probabilities.argmax(axis=1), probabilities
    hate = Predictions.of_sum(np.array([False, False, True]), *answers)
    abuse = Predictions.of_sum(np.array([False, True, True]), *answers)
    np.testing.assert_array_equal(hate.truth[:, 0], [0, np.nan, 1, 0])
    assert (hate.main.counts(), hate.main.auc().value) == ((0, 1, 1, 1), 0.5)
    assert abuse.main.counts() == (2, 0, 0, 1)
    assert abuse.main.scores == pytest.approx([0.3, 0.9, 0.8])


def test_a_post_may_have_several_labels_each_scored_where_it_is_known():
    truth = np.array([[1, 1, 1, 0], [1, np.nan, 1, 0], [0, 0, 0, 1], [1, 0, 1, 0]])
    flags = np.array([[1, 1, 1, 0], [1, 1, 0, 0], [0, 0, 0, 1], [1, 1, 1, 0]], bool)
    predictions = Predictions(truth, flags * 0.9, flags, ["threat", "insult", "neither"], [0, 1])
    assert predictions.by_class["threat"].counts() == (1, 1, 0, 1)
    assert predictions.by_class["insult"].counts() == (2, 0, 1, 1)
    assert (list(predictions.true), list(predictions.predicted)) == ([0, 1, 2, 1], [0, 0, 2, 0])


def test_auc_is_scikit_learns_and_its_interval_is_about_the_bootstraps():
    random = np.random.default_rng(0)
    hateful = random.random(300) < 0.3
    scores = random.normal(hateful, 1).round(1)  # with many ties
    found = roc_auc(hateful, scores)
    assert found.value == pytest.approx(reference.roc_auc_score(hateful, scores))
    wins = (np.sign(scores[hateful, None] - scores[~hateful]) + 1) / 2
    rows, columns = (random.multinomial(n, np.ones(n) / n, 4000) for n in wins.shape)
    resampled = (rows @ wins * columns).sum(axis=1) / wins.size
    assert found.interval == pytest.approx(np.quantile(resampled, [0.025, 0.975]), abs=0.008)
    assert roc_auc(hateful, hateful * 1.0).interval == (1, 1)
    assert roc_auc(hateful[hateful], scores[hateful]) is None


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (3, 7), (240, 240)])
def test_wilson_intervals_equal_scipys(hits, count):
    expected = binomtest(hits, count).proportion_ci(method="wilson")
    ours = wilson_interval(np.array(hits / count), np.array(count))
    np.testing.assert_allclose(ours, expected, atol=1e-6)


def test_wilson_intervals_stay_between_zero_and_one():
    counts = np.arange(1, 500)
    assert wilson_interval(np.array(0.0), counts)[0].min() == 0
    assert wilson_interval(np.array(1.0), counts)[1].max() == 1


def test_agreement_with_solid_equals_scikit_learns_over_several_shards():
    random = np.random.default_rng(0)
    average = random.random(60)
    ours = np.clip(average + random.normal(0, 0.3, 60), 0, 1)
    pool = pa.table({"average": [None, *average]})
    labels = pa.table({"label": ["OFF", *np.where(ours > 0.5, "OFF", "NOT")], "p_OFF": [1, *ours]})
    true, predicted = average > 0.5, ours > 0.5
    expected = {
        "tweets": 60,
        "same_label": reference.accuracy_score(true, predicted),
        "kappa": reference.cohen_kappa_score(true, predicted),
        "correlation": np.corrcoef(average, ours)[0, 1],
        "offensive_precision": reference.precision_score(true, predicted),
        "offensive_recall": reference.recall_score(true, predicted),
    }
    shards = [(pool[:25], labels[:25]), (pool[25:], labels[25:])]
    assert solid_agreement(shards) == pytest.approx(expected, abs=1e-4)
    assert "skipped" in solid_agreement([(pool[:1], labels[:1])])
