import numpy as np
import pytest
from safetensors.numpy import load_file
from scipy import sparse
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import longtail
from longtail.models.svm import (
    MEASURES,
    measured,
    measures,
    parts_of_speech,
    syllables,
    vectorisers,
)
from longtail.training.examples import model_inputs
from tests.building import INSULT, PRAISE, prepare, sample_splits, train


def test_the_measures_of_a_worked_example():
    raw = "@ann @bob I HATE #mondays &amp; #rain"
    sentiment = SentimentIntensityAnalyzer().polarity_scores(raw.replace("&amp;", "&"))
    assert sentiment["compound"] < 0
    counts = {"mentions": 2, "hashtags": 2, "characters": 20, "words": 4, "syllables": 5}
    flesch = {"grade": 0.72, "reading_ease": 97.025}
    found = dict(zip(MEASURES, measures(raw, "i hate monday & rain"), strict=True))
    assert found == pytest.approx(counts | flesch | sentiment)


def test_syllables_and_parts_of_speech():
    words = ["the", "hate", "table", "banana", "brr", "see"]
    assert list(map(syllables, words)) == [1, 1, 2, 3, 1, 1]
    assert parts_of_speech("the big dog") == ["DT", "JJ", "NN"]


def test_the_saved_model_answers_as_scikit_learns_balanced_svm(quick, trained, tmp_path):
    settings = prepare(tmp_path, quick | {"model.arch": "svm"}).model_settings()
    splits = sample_splits(settings.profile)
    gold, test = (model_inputs(t, settings) for t in (splits.training, splits.tests["sample"]))
    parts = [part.fit(gold) for part in vectorisers(settings).values()]
    scaler = StandardScaler().fit(measured(gold))

    def features(rows):
        return sparse.hstack(
            [*(p.transform(rows) for p in parts), scaler.transform(measured(rows))]
        )

    svm = LinearSVC(C=0.01, class_weight="balanced", dual=False)
    margins = svm.fit(features(gold), splits.training["label"]).decision_function(features(test))
    ours = longtail.load(trained("svm")).predict_proba(splits.tests["sample"]["text"].to_pylist())
    logits = np.log(ours[:, 1] / ours[:, 0])
    np.testing.assert_allclose(logits / logits.std(), margins / margins.std(), atol=0.01)


def test_selection_keeps_few_features_and_refuses_to_keep_none(quick, tmp_path):
    changes = quick | {"model.arch": "svm"}
    folder = train(tmp_path, changes | {"model.svm.selection_c": 0.1})
    assert 0 < load_file(folder / "model.safetensors")["weight"].any(axis=1).mean() < 0.1
    assert list(longtail.load(folder).predict([INSULT, PRAISE])) == ["OFF", "NOT"]
    with pytest.raises(longtail.LongtailError, match="leaves no feature"):
        train(tmp_path, changes | {"model.svm.selection_c": 1e-9})
