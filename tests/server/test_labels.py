"""A multi-label model behind the server, and the requests of Perspective's real clients."""

import numpy as np
import pytest
from scipy.special import expit

import longtail
from longtail.models.folder import Description, attribute_classes
from longtail.models.model import Model
from longtail.models.registry import Scorer
from tests.building import sample_rows
from tests.web_server import ANALYZE, batched, serving

# The labels of unitary/toxic-bert, in its order.
ATTRIBUTES = {
    "toxic": "TOXICITY",
    "severe_toxic": "SEVERE_TOXICITY",
    "obscene": "PROFANITY",
    "threat": "THREAT",
    "insult": "INSULT",
    "identity_hate": "IDENTITY_ATTACK",
}
LABELS = list(ATTRIBUTES)
GRAVEST_FIRST = ["threat", "identity_hate", "severe_toxic", "insult", "obscene", "toxic"]
POST = "a toxic threat and an insult"
BIASES = -1 - np.arange(6) / 10
SCORES = dict(zip(ATTRIBUTES.values(), expit(BIASES + np.array([3, 0, 0, 3, 3, 0])), strict=True))


class NameScorer(Scorer):
    """A label's logit rises by 3 if the post has its name."""

    device, precision, runtime = "cpu", "fp64", "numpy"

    def encode(self, normalised):
        return np.array([[label in text.split() for label in LABELS] for text in normalised])

    def score(self, encoded):
        return 3 * encoded + BIASES

    def truncated(self, encoded):
        return np.zeros(len(encoded), bool)


@pytest.fixture(scope="module")
def model(trained):
    settings = longtail.load(trained("linear")).description.settings
    description = Description.uncalibrated("linear", settings, LABELS, GRAVEST_FIRST, True)
    return Model(description, str, NameScorer())


@pytest.fixture(scope="module")
def client(model):
    with serving(model, "a key", drop_unsupported_attributes=True) as client:
        yield client


def scores(reply):
    return {name: each["summaryScore"]["value"] for name, each in reply["attributeScores"].items()}


@pytest.mark.parametrize(
    ("labels", "multi_label", "expected"),
    [
        (LABELS, True, {name: [label] for label, name in ATTRIBUTES.items()}),
        (["Threat"], True, {"THREAT": ["Threat"]}),
        (
            ["insult", "sexual_explicit", "muslim"],
            True,
            {"INSULT": ["insult"], "SEXUALLY_EXPLICIT": ["sexual_explicit"]},
        ),
        (
            ["hate", "offensive"],
            True,
            {"TOXICITY": ["hate", "offensive"], "IDENTITY_ATTACK": ["hate"]},
        ),
        (["identity attack", "sexism"], True, {"IDENTITY_ATTACK": ["identity attack"]}),
        (
            ["hate", "threat", "ok"],
            False,
            {"TOXICITY": ["hate", "threat"], "IDENTITY_ATTACK": ["hate"], "THREAT": ["threat"]},
        ),
    ],
)
def test_an_attribute_is_served_only_if_the_model_has_a_label_for_it(labels, multi_label, expected):
    model = Description.uncalibrated("linear", {}, labels, labels[:2], multi_label)
    assert attribute_classes(model) == expected


@pytest.mark.parametrize("attribute", ["TOXICITY", "SEVERE_TOXICITY"])
@pytest.mark.parametrize(
    ("parameters", "more"),
    [({}, {"languages": ["en"]}), ({"scoreType": "PROBABILITY"}, {"sessionId": "http://forum_7"})],
    ids=["Coral", "Discourse"],
)
def test_a_forums_request_gets_its_score(client, attribute, parameters, more):
    body = {"comment": {"text": POST}, "requestedAttributes": {attribute: parameters}}
    reply = client.post(f"{ANALYZE}?key=a+key", body | more | {"doNotStore": True})
    assert scores(reply.json()) == {attribute: pytest.approx(SCORES[attribute])}


def test_helms_batch_gets_every_score_that_the_model_has(client):
    """It asks for eight attributes without dropping any, and names each request by its text."""
    asked = {name: {} for name in [*SCORES, "SEXUALLY_EXPLICIT", "FLIRTATION"]}
    body = {"requestedAttributes": asked, "languages": ["en"], "spanAnnotations": True}
    found = batched(client, {text: body | {"comment": {"text": text}} for text in (POST, "hello")})
    assert scores(found[POST]) == pytest.approx(SCORES)
    assert scores(found["hello"]) == pytest.approx(dict(zip(SCORES, expit(BIASES), strict=True)))


def test_the_servers_own_dropping_refuses_a_request_that_would_get_no_score(client):
    body = {"comment": {"text": POST}, "requestedAttributes": {"FLIRTATION": {}}}
    assert "has TOXICITY, SEVERE" in client.post(f"{ANALYZE}?key=a+key", body).text


def test_predict_and_the_metrics_give_every_flagged_label(model):
    with serving(model) as client:
        reply = client.predict(texts=[POST, "hello"], explain=True).json()
        moved = client.predict(text=POST, threshold={"threat": 0.99}).json()
        unknown = client.predict(text=POST, threshold={"spam": 0.5})
        health, metrics = client.get("/health").json(), client.metrics()
    found = [
        (each["label"], each["labels"]) for each in reply["predictions"] + moved["predictions"]
    ]
    assert found == [
        ("threat", ["threat", "insult", "toxic"]),
        ("neither", []),
        ("insult", ["insult", "toxic"]),
    ]
    assert reply["predictions"][0]["explanation"] == [{"word": "threat", "weight": 3.0}]
    assert reply["thresholds"] == health["thresholds"] == dict.fromkeys(LABELS, 0.5)
    assert moved["thresholds"] == reply["thresholds"] | {"threat": 0.99}
    assert unknown.status_code == 422
    assert [metrics["longtail_flags_total", label] for label in LABELS] == [2, 0, 0, 2, 2, 0]
    posts = [metrics["longtail_posts_total", label] for label in ("threat", "toxic", "neither")]
    assert (posts, metrics["longtail_flagged_total",]) == ([2, 0, 1], 2)


def test_a_trained_model_serves_each_labels_own_probability():
    texts = [row["text"] for row in sample_rows()[:200]]
    answers = {"toxic": ["you" in t for t in texts], "threat": [" the " in t for t in texts]}
    model = longtail.fit(texts, answers, arch="linear")
    with serving(model) as client:
        found = scores(client.analyze(texts[0], ["TOXICITY", "THREAT"]).json())
        assert 0 < client.metrics()["longtail_validation_flag_rate",] < 1
    expected = dict(zip(model.classes_, model.predict_proba(texts[:1])[0], strict=True))
    assert found == pytest.approx({ATTRIBUTES[label]: p for label, p in expected.items()})
