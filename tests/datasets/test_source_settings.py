"""`data.sources`: what is refused, and the classes that each is scored in."""

import pytest

from longtail.core.errors import LongtailError
from longtail.datasets.catalogue import gold_credit
from longtail.datasets.settings import DataSettings, PoolSettings
from longtail.datasets.sources import SourceSettings, source_scheme
from stages.configure import link_data, read_split
from tests.building import write_params

COMBINED = {"data.name": "combined"}
OWN = {"path": "a.csv", "allows": {"bad": ["hate"], "ok": ["neither"]}}


@pytest.fixture
def data(tmp_path):
    return lambda changes: write_params(tmp_path, changes).get("data", DataSettings)


@pytest.mark.parametrize(
    ("name", "classes", "hateful", "allows"),
    [
        ("waseem", ["racism_or_sexism", "neither"], ["racism_or_sexism"], [[0, 1, 1], [1, 1, 0]]),
        ("olid", ["NOT", "OFF"], ["OFF"], [[1, 0, 0], [0, 1, 1]]),
        ("davidson", ["hate", "offensive", "neither"], ["hate"], [[0, 0, 1], [0, 1, 0], [1, 0, 0]]),
    ],
)
def test_the_schemes_of_public_sets(name, classes, hateful, allows, data):
    scheme, _ = source_scheme(name, data(COMBINED).sources[name])
    assert (scheme.classes, scheme.hate_classes, scheme.allows) == (classes, hateful, allows)


@pytest.mark.parametrize(
    ("allows", "hateful"),
    [
        ({"a": "hate", "b": "offensive", "c": "neither"}, ["a"]),
        ({"b": "offensive", "c": "neither", "d": None}, ["b"]),
        ({"a": "hate", "b": ["offensive", "hate"], "c": "neither"}, ["a_or_b"]),
        ({0: "neither", 1: "hate", 2: "hate"}, ["1_or_2"]),
    ],
)
def test_the_hateful_classes_of_a_users_file(allows, hateful):
    scheme, _ = source_scheme("mine", SourceSettings(path="a.csv", allows=allows))
    assert scheme.hate_classes == hateful


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("edos.limit", 0, "edos.limit: got 0; input should be greater than 0"),
        ("edos.use", "both", "edos.use: got 'both'; input should be 'train', 'test' or"),
        ("edos.cap", 5, "edos.cap is not a setting; the keys there are allows, limit"),
        ("edos.text_column", "x", "edos.text_column is for a source with a path"),
        ("edos.path", "a.csv", "that name is taken"),
        ("edos.by_author", True, "authors are not known"),
        ("edos.allows.sexist", ["toxic"], "list one or more of neither, offensive, hate"),
        ("edos.allows.rude", ["hate"], "got 'rude'; choose among sexist, not_sexist"),
        ("edos.allows", {"sexist": ["hate"]}, "lacks the class 'not_sexist'"),
        ("edos.allows.sexist", ["offensive"], "no two classes that a model could tell apart"),
        ("olid.allows.OFF", None, "neither OFF/GRP nor its class can be null"),
        ("moderation.use", "train", "moderation is for testing only"),
        ("mine", "a.csv", "give a block with allows"),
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
        ({"data.sources": {"mine": OWN}}, "no training source in data.sources allows offensive"),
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
