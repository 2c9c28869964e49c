"""Serving a model of several languages."""

import pytest

import longtail
from longtail.models.model import Model
from tests.building import sample_rows
from tests.web_server import serving

ENGLISH = "We spent a very lovely day at the seaside with the children"
GERMAN = "Wir haben mit den Kindern einen sehr schönen Tag am Meer verbracht"
PORTUGUESE = "Nós passamos um dia muito bonito na praia com as crianças"
ARABIC = "قضينا يوما جميلا جدا على شاطئ البحر مع الأطفال"
RUSSIAN = "Мы провели очень хороший день на берегу моря вместе с детьми. "
JAPANESE = "今日は市場へ行って新鮮な野菜をたくさん買いました。"
LANGUAGES = ["en", "de", "pt", "ar", "zh"]


def full_width(text):
    return "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in text)


@pytest.fixture(scope="module")
def model():
    rows = sample_rows()[:400]
    return longtail.fit([row["text"] for row in rows], [row["label"] for row in rows], "linear")


def serving_in(languages, model):
    """The model flags nothing, so that only the detector decides what is scored."""
    description = model.with_threshold(0.999999).description
    description = description.model_copy(update={"language": languages})
    return serving(Model(description, model.normalise, model.scorer, model.folder))


@pytest.fixture(scope="module")
def client(model):
    with serving_in(LANGUAGES, model) as client:
        yield client


def test_health_gives_the_first_language_beside_them_all(client):
    health = client.get("/health").json()
    assert (health["language"], health["languages"]) == ("en", LANGUAGES)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (ENGLISH, "en"),
        (GERMAN, "de"),
        (full_width(GERMAN), "de"),
        (PORTUGUESE, "pt"),
        (ARABIC, "ar"),
        ("شكرا", "ar"),
        ("今天我去市场买了很多新鲜的蔬菜", "zh"),
        ("今天我去市場買了很多新鮮的蔬菜", "zh"),
        ("馬鹿", "zh"),
        ("🙄", "en"),
    ],
)
def test_the_reply_names_the_language_of_the_comment(client, text, language):
    reply = client.analyze(text).json()
    assert "attributeScores" in reply
    assert (reply["languages"], reply["detectedLanguages"]) == ([language], [language])


@pytest.mark.parametrize("tag", ["de", "pt-BR", "zh-Hant", "AR_eg"])
def test_any_of_its_languages_may_be_stated(client, tag):
    reply = client.analyze(RUSSIAN, languages=[tag]).json()
    assert "attributeScores" in reply
    assert (reply["languages"], reply["detectedLanguages"]) == ([tag], ["ru"])


def test_a_wrongly_stated_language_gives_way_to_the_detected_one(client):
    assert client.analyze(GERMAN, languages=["ru"]).json()["languages"] == ["de"]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (RUSSIAN * 10 + "du bist wirklich schrecklich", "de"),
        (RUSSIAN * 10 + "غبي", "ar"),
        (RUSSIAN * 10 + "笨蛋", "zh"),
        (f"{JAPANESE * 30}你这个笨蛋真是讨厌{JAPANESE}", "zh"),
    ],
    ids=["German", "Arabic", "Chinese", "Chinese amid Japanese"],
)
def test_a_part_in_any_of_its_languages_is_enough(client, text, language):
    reply = client.analyze(text).json()
    assert ("attributeScores" in reply, reply["languages"]) == (True, [language])


def test_a_comment_in_none_of_its_languages_is_refused(client):
    assert client.analyze(RUSSIAN).json()["error"]["message"].endswith("request languages: ru")


def test_a_model_of_latin_scripts_refuses_even_a_short_comment_in_another(model):
    with serving_in(["de", "fr"], model) as client:
        assert client.analyze("こんにちは").json()["error"]["message"].endswith("languages: ja")


def test_a_language_that_the_detector_lacks_may_be_that_of_any_comment(model):
    with serving_in(["en", "tpi"], model) as client:
        assert list(client.analyze(RUSSIAN).json()) == ["attributeScores", "languages"]


@pytest.mark.parametrize("more", [{}, {"languages": ["fa"]}])
def test_without_the_detector_a_comment_in_another_script_is_scored(client, more, monkeypatch):
    monkeypatch.setattr("longtail.text.language.pycld2", None)
    assert list(client.analyze(ARABIC, **more).json()) == ["attributeScores", "languages"]
