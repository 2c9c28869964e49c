"""The stand-in for Perspective API, and the steps for moving to it."""

import csv
import json
import os
import re
import shlex
import subprocess
import textwrap
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import longtail
from longtail.datasets.catalogue import DATA_SETS
from longtail.models.folder import Description, attribute_classes
from longtail.server.perspective import quote_keys
from longtail.text.language import language_of_a_part
from tests.building import INSULT, ROOT, assert_one_line_error, command, sample_rows
from tests.web_server import ANALYZE, serving

BOTH = ("TOXICITY", "IDENTITY_ATTACK")
FRENCH = "Nous avons passé une très belle journée au bord de la mer avec les enfants"
TEXTS = [row["text"] for row in sample_rows()]
LABELS = [
    "neither" if row["label"] == "NOT" else "hate" if " the " in row["text"] else "offensive"
    for row in sample_rows()
]


@pytest.fixture(scope="module")
def model():
    return longtail.fit(TEXTS[:400], LABELS[:400], arch="linear")


@pytest.fixture(scope="module")
def client(model):
    with serving(model) as client:
        yield client


def summed(model, texts, *classes):
    return model.predict_proba(texts)[:, np.isin(model.classes_, classes)].sum(axis=1)


@pytest.mark.parametrize(
    ("name", "toxicity", "identity_attack"),
    [
        ("olid", {"OFF"}, None),
        ("olid_b", None, None),
        ("olid_c", None, None),
        ("dt", {"hate"}, {"hate"}),
        ("davidson", {"hate", "offensive"}, {"hate"}),
        ("founta", {"hateful", "abusive"}, {"hateful"}),
        ("wz", {"racism", "sexism", "both"}, {"racism", "sexism", "both"}),
    ],
)
def test_the_attributes_of_each_data_sets_model(name, toxicity, identity_attack):
    data_set = DATA_SETS[name]
    model = Description.uncalibrated("linear", {}, [*data_set.classes], [*data_set.hate_classes])
    found = {attribute: set(own) for attribute, own in attribute_classes(model).items()}
    assert (found.get("TOXICITY"), found.get("IDENTITY_ATTACK")) == (toxicity, identity_attack)


def test_a_reply_has_perspectives_form(client, model):
    text = f"{INSULT} 🙄"
    reply = client.analyze(text, BOTH, clientToken="t1", doNotStore=True, spanAnnotations=True)
    scores = {}
    for name, classes in zip(BOTH, [("offensive", "hate"), ("hate",)], strict=True):
        score = {"value": pytest.approx(summed(model, [text], *classes)[0]), "type": "PROBABILITY"}
        span = {"begin": 0, "end": len(INSULT) + 3, "score": score}
        scores[name] = {"spanScores": [span], "summaryScore": score}
    languages = {"languages": ["en"], "detectedLanguages": ["en"]}
    assert reply.json() == {"attributeScores": scores, **languages, "clientToken": "t1"}
    assert reply.headers["Longtail-Fingerprint"] == "f1ngerpr1nt"


@pytest.mark.parametrize(
    "body",
    [
        '{comment: {text: "say: \\"a: b\\""},\n requestedAttributes: {TOXICITY:{}} }',
        {"requested_attributes": {"TOXICITY": {"score_type": "PROBABILITY"}}, "session_id": 7},
        {"requestedAttributes": {"TOXICITY": None}, "context": None, "doNotStore": "true"},
        {"requestedAttributes": {"TOXICITY": {}}, "languages": "en-GB"},
        {"requestedAttributes": {"TOXICITY": {}, "IDENTITY_ATTACK": {"scoreThreshold": 0.999}}},
    ],
)
def test_other_spellings_of_a_request_get_the_same_scores(client, body):
    text = 'say: "a: b"'
    body = body if isinstance(body, str) else json.dumps({"comment": {"text": text}} | body)
    found = client.post(ANALYZE, data=body).json()["attributeScores"]
    assert found == client.analyze(text).json()["attributeScores"]


_WORDS = st.text('a:"\\ é')


@given(st.recursive(_WORDS | st.none(), lambda own: st.dictionaries(_WORDS, own) | st.lists(own)))
def test_quoting_keys_leaves_valid_json_alone(value):
    assert quote_keys(body := json.dumps(value, ensure_ascii=False).encode()) == body


@pytest.mark.parametrize(
    ("changes", "error_type", "message"),
    [
        ({"text": ""}, "COMMENT_EMPTY", "Comment must be non-empty."),
        ({"text": "é" * 100_001}, "COMMENT_TOO_LONG", "Comment text too long."),
        ({"attributes": []}, "NO_REQUESTED_ATTRIBUTES", "Missing requested_attributes"),
        ({"attributes": [*BOTH, "THREAT"]}, None, "THREAT. This model has TOXICITY, IDENTITY_A"),
        ({"comment": {"text": "a", "type": "HTML"}}, None, "only 'PLAIN_TEXT' comments"),
        ({"requestedAttributes": {"TOXICITY": {"scoreType": "RAW"}}}, None, "type RAW is not"),
        ({"context": {"entries": [{}], "articleAndParentComment": {}}}, None, "both fields"),
        ({"context": {"entries": [{}] * 5000}}, None, "more than 5000 fields"),
        ({"comments": {}}, None, "Invalid JSON payload received. comments"),
    ],
)
def test_perspectives_errors(client, changes, error_type, message):
    reply = client.analyze(**changes)
    error = reply.json()["error"]
    assert (reply.status_code, error["code"], error["status"]) == (400, 400, "INVALID_ARGUMENT")
    assert message in error["message"]
    assert error["details"][0]["errorType"] == (error_type or "INVALID_REQUEST")


@pytest.mark.parametrize(
    ("changes", "key", "language"),
    [
        ({"text": FRENCH}, "detectedLanguages", "fr"),
        ({"text": "こんにちは"}, "detectedLanguages", "ja"),
        ({"text": "@bob ты дурак"}, "detectedLanguages", "ru"),
        ({"text": FRENCH, "languages": ["de"]}, "requestedLanguages", "de"),
    ],
)
def test_another_language_gets_no_score(client, changes, key, language):
    error = client.analyze(**changes).json()["error"]
    assert error["message"] == f"Attribute TOXICITY does not support request languages: {language}"
    assert error["details"] == [
        {
            "@type": "type.googleapis.com/google.commentanalyzer.v1alpha1.Error",
            "errorType": "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
            "languageNotSupportedByAttributeError": {key: [language], "attribute": "TOXICITY"},
        }
    ]
    dropped = client.analyze(**changes, dropUnsupportedAttributes=True)
    assert dropped.ok
    assert "attributeScores" not in dropped.json()


def test_a_stated_language_is_believed_and_a_doubtful_one_is_the_models(client):
    assert client.analyze(FRENCH, languages=["EN"]).json()["detectedLanguages"] == ["fr"]
    assert all(
        client.analyze(text).ok for text in ("lol", "ʏᴏᴜ ᴄʟᴏᴡɴ", "🙄", " ", "\x00", "a" * 20_480)
    )


def test_without_the_detector_a_comment_is_scored_and_no_language_is_claimed(client, monkeypatch):
    monkeypatch.setattr("longtail.text.language.pycld2", None)
    for more in ({}, {"languages": ["fr"]}):
        assert list(client.analyze(FRENCH, **more).json()) == ["attributeScores", "languages"]


SPANISH = "Ayer fuimos al mercado para comprar frutas y verduras frescas con nuestros vecinos. "


def full_width(text):
    return "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in text)


def bold(text):
    return "".join(chr(ord(c) - ord("a") + 0x1D41A) if "a" <= c <= "z" else c for c in text)


@pytest.mark.parametrize(
    "disguise",
    [
        full_width,
        bold,
        lambda text: SPANISH * 8 + text,
        lambda text: f"{SPANISH * 8}{full_width(text)} {FRENCH}",
        lambda text: "今日はとても良い天気ですね" * 50 + text,
    ],
)
def test_a_post_with_english_in_it_gets_the_models_score(client, model, disguise):
    texts = list(map(disguise, TEXTS[:20]))
    replies = [client.analyze(text).json()["attributeScores"]["TOXICITY"] for text in texts]
    scores = [reply["summaryScore"]["value"] for reply in replies]
    usual = [unicodedata.normalize("NFKC", text) for text in texts]
    assert scores == pytest.approx(summed(model, usual, "offensive", "hate"))


def test_one_word_that_the_model_flags_is_enough(client, model):
    text = f"{FRENCH} moron"
    assert language_of_a_part(text, ["en"]) is None
    assert model.predict([text])[0] != "neither"
    assert client.analyze(text).ok


@pytest.mark.parametrize("languages", [["en", "de"], ["de"]])
def test_english_is_scored_whatever_other_language_is_stated(client, languages):
    assert client.analyze("thank you for the lovely day", languages=languages).ok


def test_padding_past_perspectives_limit_does_not_get_a_post_refused(client):
    assert client.analyze(SPANISH * 300 + INSULT).ok


def test_dropping_leaves_the_attributes_that_the_model_has(client):
    reply = client.analyze(INSULT, ["THREAT", *BOTH], dropUnsupportedAttributes=True)
    assert reply.json() == client.analyze(INSULT, BOTH).json()
    reply = client.analyze(INSULT, ["THREAT"], dropUnsupportedAttributes=True)
    assert (reply.status_code, "attributeScores" in reply.json()) == (200, False)


def test_thresholds_for_an_attribute_are_scikit_learns(model, tmp_path):
    labels = ["neither" if n % 7 == 0 else label for n, label in enumerate(LABELS[400:])]
    with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as stream:
        rows = [*zip(TEXTS[400:], labels, strict=True), ("either of two", "no hate")]
        csv.writer(stream).writerows([("text", "label"), *rows])
    arguments = ["evaluate", model.folder, tmp_path / "a.csv", "--json", "--for-recall", 0.9]
    arguments += ["--label-map", "no hate=neither,offensive", "--attribute"]
    found = json.loads(command(*arguments, "toxicity").stdout)
    true, scores = np.not_equal(labels, "neither"), summed(model, TEXTS[400:], "offensive", "hate")
    assert (found["rows"], found["auc"]) == (
        200,
        pytest.approx(metrics.roc_auc_score(true, scores)),
    )
    assert "1 posts are left out" in found["warnings"][-1]
    row = next(row for row in found["thresholds"] if row["threshold"] == found["threshold"])
    flagged = scores > row["threshold"]
    assert row["recall"] == pytest.approx(metrics.recall_score(true, flagged))
    assert row["precision"] == pytest.approx(metrics.precision_score(true, flagged))
    assert 0.9 <= row["recall"] < 0.92
    assert_one_line_error(command(*arguments, "THREAT"), "it has TOXICITY and IDENTITY_ATTACK")


def test_the_docs_steps_work_as_written(model, monkeypatch, capsys):
    page = (ROOT / "docs/shipping.md").read_text(encoding="utf-8").partition("## Serving")[2]
    monkeypatch.setenv("LONGTAIL_API_KEY", "key")
    with serving(model, os.environ["LONGTAIL_API_KEY"]) as client:
        page = page.replace("http://127.0.0.1:8000", client.url)
        _, curl, python, evaluate = map(
            textwrap.dedent, re.findall(r"```\w+\n(.*?)```", page, re.S)
        )
        reply = json.loads(subprocess.check_output(["sh", "-c", curl]))
        exec(python, {})
    assert [each["label"] == "neither" for each in reply["predictions"]] == [False, True]
    wanted = summed(model, ["what a clown you are"], "offensive", "hate")[0]
    assert float(capsys.readouterr().out) == pytest.approx(wanted)
    words = shlex.split(evaluate.replace("\\\n", "").replace("models/detector", str(model.folder)))
    assert "(chosen)" in command(*words[1:]).stdout
