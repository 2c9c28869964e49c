"""Judging a model with a combined set's six labels, of which only hate is hateful."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

import longtail
from longtail.core.labels import COMBINED_LABELS
from longtail.evaluation.labelled_posts import given_for
from longtail.evaluation.model_scores import evaluate_attribute
from longtail.models.folder import attribute_classes
from longtail.models.model import Model
from tests.building import sample_rows

TEXTS = [row["text"] for row in sample_rows()]
RUDE = np.array([row["label"] == "OFF" for row in sample_rows()])
HATE = RUDE & [" the " in text for text in TEXTS]
POSTS, WEEK = TEXTS[400:], np.where(HATE, "bad", "ok")[400:]


@pytest.fixture(scope="module")
def model():
    labels = {name: (HATE if name == "hate" else RUDE)[:400] for name in COMBINED_LABELS}
    fitted = longtail.fit(TEXTS[:400], labels, "linear")
    description = fitted.description.model_copy(update={"hate_classes": ["hate"]})
    return Model(description, fitted.normalise, fitted.scorer)


@pytest.mark.parametrize(
    ("bad", "ok", "flags"),
    [
        ("hate", "neither,offensive", ["hate"]),
        ("offensive,hate", "neither", ["hate", "insult", "offensive"]),
    ],
)
def test_a_label_map_for_three_classes_still_serves(bad, ok, flags, model):
    result = longtail.evaluate(model, POSTS, WEEK, label_map={"bad": bad, "ok": ok})
    flagged = model.flags(POSTS) @ np.isin(model.classes_, flags)
    assert list(result["threshold"]) == flags
    assert result["hate_f1"] == pytest.approx(f1_score(WEEK == "bad", flagged))


def test_a_hateful_post_leaves_a_broad_label_open(model):
    classes = np.select([HATE, RUDE], ["hate", "offensive"], "neither")[400:]
    labels = longtail.evaluate(model, POSTS, classes)["labels"]
    assert labels["hate"]["judged"] == len(POSTS)
    assert labels["offensive"]["judged"] == (classes != "hate").sum()


def test_toxicity_is_any_label_and_an_identity_attack_is_hate_or_sexism(model):
    attributes = {name: set(each) for name, each in attribute_classes(model.description).items()}
    assert attributes == {
        "TOXICITY": set(COMBINED_LABELS),
        "IDENTITY_ATTACK": {"hate", "sexism"},
        **{name.upper(): {name} for name in ("insult", "profanity", "threat")},
    }


def test_toxicity_is_not_judged_on_posts_that_say_only_whether_they_are_hate(model):
    given = given_for(model.description, POSTS, np.where(HATE, "hate", "ok")[400:], {})
    with pytest.raises(longtail.LongtailError, match="the posts are labelled hate"):
        evaluate_attribute(model, *given, "TOXICITY")
