"""Models of other languages than English, and posts in another language than their model's."""

import json
import re
import runpy
import shutil
import sys

import pyarrow as pa
import pytest
import yaml
from pydantic import TypeAdapter, ValidationError

import longtail
from longtail.checks import language_warnings
from longtail.datasets.hydration.settings import Sources
from longtail.datasets.settings import DataSettings, PoolSettings, data_settings
from longtail.evaluation.behaviour import probes
from longtail.evaluation.behaviour.probes import BehaviourSettings
from longtail.models.folder import Description, read_description, scoring_fingerprint
from longtail.text import language as language_detection
from longtail.text.language import Languages, language_names, unstyled, warn_of_other_language
from longtail.training.recipe import read_recipes
from stages.fetch import wanted_suites
from tests.building import ROOT, command, sample_rows, train, write_params
from tests.evaluation.test_behaviour import own_splits

ENGLISH = [row["text"] for row in sample_rows()]
SPANISH = [
    "@ana hoy he ido al mercado y no quedaban tomates https://t.co/aB3xK9pQ2z",
    "mañana vamos a pintar la puerta del jardín de verde #WeekendProject",
    "no entiendo por qué el tren siempre llega tarde los lunes",
    "mi abuela hace la mejor sopa de todo el pueblo",
    "qué ganas tengo de que empiecen las vacaciones de verano",
    "se me ha olvidado el paraguas y está lloviendo muchísimo",
]
OWN_SPANISH = {"data.name": "custom", "data.path": "a.csv", "data.language": "es"}
SUITABLE = OWN_SPANISH | {"pool.name": "none", "model.arch": "linear"}


@pytest.mark.parametrize(
    ("texts", "language", "named"),
    [
        (SPANISH, "en", "reads English, .* chiefly Spanish"),
        (ENGLISH, "es", "reads Spanish, .* chiefly English"),
        (ENGLISH[:300] + SPANISH * 500, "en", "Spanish"),
        (SPANISH + ["ok", "😀", "@bob"] * 9, "en", "Spanish"),
        (["今天我去市场买了很多新鲜的蔬菜"] * 5, "en", "Chinese"),
        ([f"{text}\x00\x9f\uffff" for text in SPANISH], "en", "Spanish"),
        (ENGLISH, "en", None),
        (SPANISH, "es", None),
        (SPANISH[:4], "en", None),
        (SPANISH * 50 + ENGLISH, "en", None),
        (["sí", "qué tal", "jajaja", ""] * 50, "en", None),
        (["היום הלכתי לשוק וקניתי הרבה ירקות טריים"] * 9, "he", None),
        (["jeg gikk på butikken og kjøpte mye grønnsaker i dag"] * 9, "nb", None),
        (ENGLISH, "tpi", None),
        ([], "en", None),
        (SPANISH, "en,de,fr", "reads English, German and French, .* chiefly Spanish"),
        (SPANISH * 50 + ENGLISH[:50], "en,es", None),
        (["今天我去市場買了很多新鮮的蔬菜"] * 5, "en,zh", None),
        (SPANISH, "en,tpi", None),
    ],
)
def test_only_input_that_is_mostly_in_another_language_is_warned_of(texts, language, named, caplog):
    tables = [pa.table({"text": pa.array(texts, pa.string())})]
    assert list(warn_of_other_language(tables, language.split(","))) == tables
    assert len(caplog.messages) == bool(named)
    assert not named or re.search(named, caplog.text)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("ES", "es"),
        (["de"], "de"),
        ("en, DE", ["en", "de"]),
        (("fr", "eng", "fr", "en"), ["fr", "en"]),
        ("en,eng", "en"),
    ],
)
def test_one_language_is_a_string_and_several_are_a_list(written, expected):
    assert TypeAdapter(Languages).validate_python(written) == expected


@pytest.mark.parametrize("written", [[], "", "en,", ["en", "german"], ["en", False], None, "pt-BR"])
def test_anything_but_codes_is_refused(written):
    with pytest.raises(ValidationError, match="ISO 639"):
        TypeAdapter(Languages).validate_python(written)


@pytest.mark.parametrize(
    ("codes", "phrase"),
    [(["zh"], "Chinese"), (["ar", "tpi"], 'Arabic and "tpi"'), (["nb", "no"], "Norwegian")],
)
def test_languages_are_named_in_a_phrase(codes, phrase):
    assert language_names(codes) == phrase


@pytest.mark.parametrize(
    ("languages", "expected"),
    [(["de", "fr"], "好,好 Tag"), (["zh", "en"], "好\uff0c好 Tag"), (["zh", "ar"], None)],
)
def test_styled_letters_are_undone_for_a_language_in_latin_script(languages, expected):
    text = "好\uff0c好 \uff34\uff41\uff47"
    assert unstyled(text, languages) == (expected or text)


@pytest.mark.parametrize(("language", "listed"), [("de", ["de"]), (["de", "en"], ["de", "en"])])
def test_a_folder_stores_its_languages_as_they_were_given(language, listed, tmp_path):
    description = Description.uncalibrated("linear", {}, ["hate", "none"], ["hate"])
    description.save(tmp_path)
    fingerprint = scoring_fingerprint(tmp_path)
    description.model_copy(update={"language": language}).save(tmp_path)
    stored = json.loads((tmp_path / "longtail.json").read_text())
    assert (stored["language"], "languages" in stored) == (language, False)
    assert read_description(tmp_path).languages == listed
    assert scoring_fingerprint(tmp_path) == fingerprint


def test_fit_takes_several_languages():
    labels = [row["label"] for row in sample_rows()]
    model = longtail.fit(ENGLISH[:300], labels[:300], arch="linear", language=["en", "ES"])
    assert model.description.languages == ["en", "es"]


def test_a_stream_is_passed_on_whole_with_one_warning(caplog):
    tables = [pa.table({"text": [text]}) for text in SPANISH * 3]
    assert list(warn_of_other_language(tables, ["en"])) == tables
    assert len(caplog.messages) == 1


def test_without_the_detector_posts_pass_with_no_warning(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "pycld2", None)
    module = runpy.run_path(language_detection.__file__)
    tables = [pa.table({"text": SPANISH})]
    assert list(module["warn_of_other_language"](tables, ["en"])) == tables
    assert (caplog.messages, module["language_name"]("en")) == ([], "English")


def test_the_sample_is_bounded(monkeypatch):
    judged = []
    monkeypatch.setattr(language_detection, "detect", judged.append)
    assert len(list(warn_of_other_language([pa.table({"text": ["a"] * 1000})] * 99, ["en"]))) == 99
    assert len(judged) == 5000


@pytest.mark.parametrize("name", ["predict", "label"])
def test_the_commands_warn_on_stderr(name, trained, tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(SPANISH * 3), encoding="utf-8")
    options = ["-o", tmp_path / "out", "--shard-size", 6] if name == "label" else []
    result = command(name, trained("linear"), tmp_path / "a.txt", *options)
    assert (result.returncode, result.stderr.count("chiefly Spanish")) == (0, 1)
    assert "Spanish" not in result.stdout


def test_the_folder_and_card_have_the_language_which_decides_no_score(trained, quick, tmp_path):
    posts = {"data.name": "custom", "data.path": str(ROOT / "data/sample/tweets.csv")}
    folder = train(tmp_path, quick | posts | {"model.arch": "linear", "data.language": "no"})
    assert longtail.load(folder).description.language == "no"
    card = (folder / "README.md").read_text()
    assert yaml.safe_load(card.split("---")[1])["language"] == "no"
    assert "short Norwegian posts" in card
    assert "short English posts" in (trained("linear") / "README.md").read_text()

    earlier = shutil.copytree(folder, tmp_path / "earlier")
    stored = json.loads((earlier / "longtail.json").read_text())
    del stored["language"]
    (earlier / "longtail.json").write_text(json.dumps(stored))
    assert longtail.load(earlier).description.language == "en"
    assert scoring_fingerprint(earlier) == scoring_fingerprint(folder)


@pytest.mark.parametrize(("language", "suites"), [("es", []), ("ENG", ["hatecheck", "everyday"])])
def test_the_english_suites_are_fetched_only_for_english(language, suites, tmp_path):
    sources = {"mine": {"path": "a.csv", "allows": {"a": ["hate"], "b": ["neither"]}}}
    changes = {"data.name": "combined", "data.sources": sources, "data.language": language}
    params = write_params(tmp_path, changes | {"pool.name": "none"})
    data, pool = params.get("data", DataSettings), params.get("pool", PoolSettings)
    assert wanted_suites(params, data, pool) == suites


@pytest.mark.parametrize(
    ("name", "sources", "tested"),
    [
        ("olid", {}, ["en"]),
        ("toldbr", {}, ["pt"]),
        ("combined", {"ghc": {}, "gahd": {}, "toldbr": {}}, ["de", "en"]),
        ("combined", {"ghc": {}, "gahd": {"use": "training_only"}}, ["en"]),
        ("combined", {"ghc": {}, "hatecheck_fr": {"use": "test"}}, ["en", "fr"]),
        ("combined", {"mine": {"path": "a.csv", "join_labels": "separate"}}, ["de", "en", "fr"]),
    ],
)
def test_a_language_is_tested_if_a_test_set_may_be_in_it(name, sources, tested):
    data = data_settings(name, sources=sources, language=["de", "en", "fr"])
    assert data.tested_languages() == tested


def test_a_users_test_file_may_be_in_any_of_the_languages():
    data = data_settings("olid", test_path="a.csv", language=["de", "en"])
    assert data.tested_languages() == ["de", "en"]


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"data.name": "gahd"}, "data.name is gahd, which is German"),
        ({"data.name": "combined", "data.sources.gahd": {}}, "has the German sets gahd"),
        ({"data.name": "combined", "data.sources.gahd": {"use": "test"}}, None),
    ],
)
def test_training_on_a_set_in_another_language_gets_a_warning(changes, fault, tmp_path):
    params = write_params(tmp_path, changes)
    warnings = language_warnings(params, read_recipes(params))
    assert [fault in warning for warning in warnings] == ([True] if fault else [])


def test_the_english_tests_are_skipped_and_their_files_left_alone(tmp_path, monkeypatch):
    for module in ("probes", "transfer"):
        monkeypatch.delattr(f"longtail.evaluation.behaviour.{module}.locate")
    settings = write_params(tmp_path).get("behaviour", BehaviourSettings)
    suite = probes.build_probe_sets(settings, own_splits("custom"), {}, [], Sources(), ["es"])
    reason = "it is only for English, and the model's language is es"
    assert (suite.probes, suite.skipped) == ([], dict.fromkeys(probes.CHECKS, reason))


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({}, []),
        ({"data.name": "olid", "data.path": None}, ["data.name is olid"]),
        ({"data.name": "combined", "data.path": None}, ["data.sources"]),
        ({"pool.name": "auto"}, ["the public pool"]),
        ({"model.arch": "bert"}, ["model.bert.profile", "model.bert.checkpoint"]),
        (
            {
                "model.arch": "bert",
                "model.bert.profile": "light",
                "model.bert.checkpoint": "a/b@" + 40 * "c",
            },
            [],
        ),
        ({"model.arch": "cnn"}, ["model.cnn.profile", "embed.sources.bert_table"]),
        ({"model.arch": "svm", "model.svm.profile": "light"}, ["svm reads English"]),
        ({"student.arch": "bert"}, []),
        (
            {"pool.name": "custom", "pool.path": "b", "student.settings": {"profile": "long_tail"}}
            | {"pseudo_label.engine": "cascade"},
            ["student.settings.profile", "pseudo_label.small_encoder"],
        ),
        ({"model.arch": "bert", "pool.name": "auto", "data.language": "en"}, []),
    ],
)
def test_settings_that_suit_only_english_are_named(changes, named, tmp_path):
    params = write_params(tmp_path, SUITABLE | changes)
    warnings = language_warnings(params, read_recipes(params))
    for warning, start in zip(warnings, named, strict=True):
        assert warning.startswith(f"data.language is es, but {start}")
