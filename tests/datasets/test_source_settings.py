"""`data.sources`: what is refused, what each row answers, and how each source is scored."""

import random

import pytest

from longtail.core.errors import LongtailError
from longtail.core.labels import COMBINED_CLASSES, COMBINED_LABELS
from longtail.datasets.annotations import Tweet
from longtail.datasets.catalogue import DATA_SETS, gold_credit
from longtail.datasets.settings import DataSettings, PoolSettings
from longtail.datasets.sources import SourceSettings, answers_of, read_source, source_scheme
from stages.configure import link_data, read_split
from tests.building import write_params

COMBINED = {"data.name": "combined"}
OWN = {"path": "a.csv", "allows": {"bad": ["hate"], "ok": ["neither"]}}
HARMLESS = dict.fromkeys(COMBINED_LABELS, 0)
HARMFUL, NOT_HATE = ["offensive", "hate"], ["neither", "offensive"]
HATE, OFFENCE = ["hate"], ["hate", "offensive"]  # the labels that flag a class
# As the params.yaml of an earlier release has them.
RELEASED = {
    "dynahate": {"hate": ["hate"], "not_hate": NOT_HATE},
    "edos": {"sexist": HARMFUL, "not_sexist": NOT_HATE},
    "waseem": {"racism": ["hate"], "sexism": HARMFUL, "neither": NOT_HATE},
    "olid": {"NOT": ["neither"], "OFF": ["offensive"], "OFF/GRP": HARMFUL},
    "davidson": {name: [name] for name in COMBINED_CLASSES},
}


@pytest.fixture
def data(tmp_path):
    return lambda changes: write_params(tmp_path, changes).get("data", DataSettings)


def answers(name, source, label, subclass=""):
    return answers_of(name, source, Tweet("", "a post", label, subclass=subclass))


@pytest.mark.parametrize(
    ("allowed", "expected"),
    [
        (["neither"], HARMLESS),
        (["offensive"], {"hate": 0, "offensive": 1}),
        (["hate"], {"hate": 1, "offensive": 1}),
        (NOT_HATE, {"hate": 0}),
        (HARMFUL, {"offensive": 1}),
    ],
)
def test_what_a_class_allows_becomes_its_answers(allowed, expected):
    assert answers("mine", SourceSettings(path="a.csv", allows={"a": allowed}), "a") == expected


def test_any_accepted_allows_gives_answers_and_a_scheme_that_it_bears_out():
    truth = {"neither": HARMLESS, "offensive": {"hate": 0, "offensive": 1}}
    truth["hate"] = {"hate": 1, "offensive": 1}
    generator, accepted = random.Random(0), 0
    for _ in range(500):
        names = "abcd"[: generator.randint(2, 4)]
        allows = {n: generator.sample(COMBINED_CLASSES, generator.randint(1, 2)) for n in names}
        try:
            source = read_source("mine", {"path": "a.csv", "allows": allows})
        except ValueError:
            continue
        accepted += 1
        scheme, merged = source_scheme("mine", source)
        assert set() < set(scheme.hate_classes) < set(scheme.classes), allows
        for name, allowed in allows.items():
            agreed = set.intersection(*(set(truth[option].items()) for option in allowed))
            assert answers("mine", source, name) == dict(agreed), allows
            assert (merged[name] in scheme.hate_classes) >= ("hate" in allowed), allows
            assert (merged[name] in scheme.flagged_by) <= ("neither" not in allowed), allows
    assert accepted > 100


@pytest.mark.parametrize(
    ("name", "label", "subclass", "expected"),
    [
        ("olid", "NOT", "NULL", HARMLESS),
        ("olid", "OFF", "IND", {"hate": 0, "offensive": 1}),
        ("olid", "OFF", "GRP", {"offensive": 1}),
        ("olid", "OFF", "NULL", HARMLESS | {"profanity": 1, "offensive": 1}),
        ("olid", "OFF", "", {"offensive": 1}),
        ("edos", "sexist", "2. derogation", {"sexism": 1, "threat": 0}),
        ("edos", "sexist", "1. threats, plans to harm and incitement", {"sexism": 1, "threat": 1}),
        ("edos", "not_sexist", "none", {"sexism": 0}),
        ("hatexplain", "offensive", "", {"hate": 0}),
    ],
)
def test_a_public_set_needs_no_allows(name, label, subclass, expected):
    assert answers(name, read_source(name, {}), label, subclass) == expected


@pytest.mark.parametrize(
    ("name", "label", "subclass", "expected"),
    [
        ("olid", "OFF", "IND", {"hate": 0, "offensive": 1}),
        ("olid", "OFF", "GRP", {"offensive": 1}),
        ("olid", "OFF", "", {"offensive": 1}),
        ("edos", "sexist", "2. derogation", {"sexism": 1, "threat": 0, "offensive": 1}),
        ("edos", "not_sexist", "none", {"sexism": 0, "hate": 0}),
        ("waseem", "racism", "", {"hate": 1, "offensive": 1}),
    ],
)
def test_allows_decides_hate_and_offence_for_a_public_set(name, label, subclass, expected):
    source = read_source(name, {"allows": RELEASED[name]})
    assert answers(name, source, label, subclass) == expected


@pytest.mark.parametrize("name", RELEASED)
def test_a_public_set_is_scored_alike_with_the_allows_of_an_earlier_release(name):
    sources = (read_source(name, entry) for entry in ({}, {"allows": RELEASED[name]}))
    without, with_allows = (source_scheme(name, source) for source in sources)
    assert without == with_allows


def test_a_star_stands_for_the_rest_of_a_class():
    allows = {"NOT": "neither", "OFF/*": "offensive", "OFF/GRP": HARMFUL}
    assert read_source("olid", {"allows": allows}).allows == RELEASED["olid"]


def test_the_catalogue_answers_for_every_class_in_the_models_labels():
    for name in DATA_SETS.keys() - {"olid_b", "olid_c"}:
        data_set = DATA_SETS[name]
        assert set(data_set.classes) <= set(data_set.answers), name
        for labels in (*data_set.answers.values(), *data_set.flagged_by.values()):
            assert set(labels) <= set(COMBINED_LABELS), name
        read_source(name, {"use": "test"})


@pytest.mark.parametrize(
    ("name", "hateful", "flagged_by"),
    [
        ("waseem", "racism_or_sexism", {"racism_or_sexism": ["hate", "sexism"]}),
        ("olid", "OFF", {"OFF": OFFENCE}),
        ("davidson", "hate", {"hate": HATE, "offensive": ["offensive"]}),
    ],
)
def test_the_schemes_of_public_sets(name, hateful, flagged_by):
    scheme, _ = source_scheme(name, SourceSettings())
    assert (scheme.hate_classes, scheme.flagged_by) == ([hateful], flagged_by)


@pytest.mark.parametrize(
    ("allows", "hateful", "flagged_by"),
    [
        ({"a": "hate", "b": "offensive", "c": "neither"}, "a", {"a": HATE, "b": OFFENCE}),
        ({"b": "offensive", "c": "neither", "d": None}, "b", {"b": OFFENCE}),
        ({"a": "hate", "b": HARMFUL, "c": "neither"}, "a_or_b", {"a_or_b": OFFENCE}),
        ({"a": "hate", "b": HARMFUL, "c": NOT_HATE}, "a_or_b", {"a_or_b": HATE}),
        ({0: "neither", 1: "hate", 2: "hate"}, "1_or_2", {"1_or_2": HATE}),
    ],
)
def test_the_scheme_of_a_users_file(allows, hateful, flagged_by):
    scheme, _ = source_scheme("mine", SourceSettings(path="a.csv", allows=allows))
    assert (scheme.hate_classes, scheme.flagged_by) == ([hateful], flagged_by)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("edos.limit", 0, "edos.limit: got 0; input should be greater than 0"),
        ("edos.use", "both", "edos.use: got 'both'; input should be 'train', 'test' or"),
        ("edos.cap", 5, "edos.cap is not a setting; the keys there are allows, limit"),
        ("edos.text_column", "x", "edos.text_column is for a source with a path"),
        ("edos.path", "a.csv", "that name is taken"),
        ("edos.by_author", True, "authors are not known"),
        ("edos.passes", 0, "edos.passes: got 0; input should be greater than or equal to 1"),
        ("edos.label_map", {"a": "b"}, "edos.label_map is for a source with a path"),
        ("edos.allows", {"sexist": ["toxic"]}, "list one or more of neither, offensive, hate"),
        ("edos.allows", {"sexist": ["neither", "hate"]}, "teaches nothing"),
        ("edos.allows", {"rude": ["hate"]}, "got 'rude'; choose among sexist, not_sexist"),
        ("edos.allows", {"sexist": ["hate"]}, "lacks the class 'not_sexist'"),
        ("olid.allows", RELEASED["olid"] | {"OFF": None}, "neither OFF/GRP nor its class can be"),
        ("olid_b", {}, "olid_b.allows lacks the class 'TIN'"),
        ("moderation.use", "train", "moderation is for testing only"),
        ("mine", "a.csv", "give a block such as"),
        ("mine", OWN | {"allows": RELEASED["edos"]}, "answers no question with both a yes and"),
        ("mine", OWN | {"join_labels": "separate"}, "mine.allows is for classes"),
        ("mine", OWN | {"label_map": {"bad": "hate"}}, "mine.label_map is for separate labels"),
        ("mine", {"path": "a.csv"}, "mine.allows is missing"),
        ("mine", {"allows": OWN["allows"]}, "needs a path to your file, or must be one of olid"),
        ("mine", OWN | {"split_column": "a", "test_path": "b"}, "set only one"),
        ("mine", OWN | {"allows": {"a": "hate", "A": "neither"}}, "are one class"),
        ("my posts", OWN, "must be a letter and then"),
        ("offenseval2020", OWN, "both give a test set named offenseval2020"),
    ],
)
def test_a_bad_source_is_refused_in_one_line(key, value, message, data):
    with pytest.raises(LongtailError, match=message) as caught:
        data(COMBINED | {f"data.sources.{key}": value})
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data.sources": {}}, "needs a source in data.sources whose use is train"),
        ({"data.path": "a.csv"}, "list them in data.sources"),
        ({"split.by_author": True}, "set by_author for a source"),
        ({"split.test_from": "2024-01-01"}, "does not work with data.name combined"),
        ({"data.sources.mine": OWN}, "a.csv does not exist"),
    ],
)
def test_configure_refuses_what_cannot_be_combined(changes, message, tmp_path):
    params = write_params(tmp_path, COMBINED | changes)
    with pytest.raises(LongtailError, match=message):
        read_split(params)
        link_data(params, tmp_path)


def test_the_files_of_sources_are_linked_so_that_an_edit_reruns(tmp_path):
    files = {name: tmp_path / f"{name}.csv" for name in ("a", "b", "c")}
    for path in files.values():
        path.touch()
    changes = {
        "data.sources.first": OWN | {"path": str(files["a"]), "test_path": str(files["c"])},
        "data.sources.second": OWN | {"path": str(files["b"])},
    }
    (links := tmp_path / "links").mkdir()
    link_data(write_params(tmp_path, COMBINED | changes), links)
    assert {link.resolve() for link in links.glob("training/*/*")} == {files["a"], files["b"]}
    assert (links / "test").resolve() == files["c"]


def test_the_card_credits_each_training_source_and_no_other(data):
    changes = {"data.sources.waseem": None, "data.sources.edos.use": "test"}
    settings = data(COMBINED | changes | {"data.sources.mine": OWN})
    credit = gold_credit("combined", settings.training_sources())
    for words in ("Vidgen", "Kennedy", "Kirk et al. (2022)", "Zampieri", "Davidson", "source mine"):
        assert words in credit
    assert not any(words in credit for words in ("Waseem", "EDOS", "Markov"))
    assert data({}).training_sources() == ["olid"]


def test_the_pool_of_a_combined_set_has_no_file_that_is_tested_on(tmp_path):
    pool = write_params(tmp_path).get("pool", PoolSettings)
    own, public = pool.resolved("combined"), pool.resolved("olid")
    assert (own.name, own.limit) == ("tweeteval", 20_000)
    left = set(public.catalogue_files()) - set(own.catalogue_files())
    assert left == {"tweeteval/emoji/test_text.txt", "davidson/labeled_data.csv"}
