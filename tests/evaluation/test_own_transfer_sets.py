"""Entries of `behaviour.transfer` that name the user's own files."""

from pathlib import Path

import pytest

from longtail.core.errors import LongtailError
from longtail.datasets.hydration.settings import Sources
from longtail.evaluation.behaviour.probes import BehaviourSettings, build_probe_sets
from longtail.text.duplicates import near_duplicate_key
from stages import configure
from tests.building import write_params
from tests.evaluation.test_behaviour import own_splits
from tests.evaluation.test_behaviour_suites import combined

OFFLINE = {f"behaviour.{test}": False for test in ("hatecheck", "dialect", "everyday")}
FORUM = {"path": "forum.csv"}
ROWS = "text,label\nyou vermin,hate\nyou clown,Offensive\nnice hat,none\nold news,none\n"
IDS = (1231600000000000123, 1231600000000000457)


@pytest.fixture
def params(tmp_path, monkeypatch, cache_home):
    monkeypatch.chdir(tmp_path)
    Path("forum.csv").write_text(ROWS)
    Path("odd.csv").write_text("say;verdict\nqué asco;1\nhola;0\nbah;2\n", encoding="cp1252")
    Path("ids.csv").write_text("id,label\n{},hate\n{},none\n".format(*IDS))
    return lambda sets, **more: write_params(
        tmp_path, OFFLINE | {"behaviour.transfer": sets} | more
    )


def suite_of(params, splits=None, met=None, archives=(), language="en"):
    settings = params.get("behaviour", BehaviourSettings)
    splits = splits or own_splits("custom")
    return build_probe_sets(settings, splits, met or {}, [], Sources(archives, 99), [language])


def flags(suite):
    return {probe.text: probe.hateful for probe in suite.probes if probe.check == "transfer"}


def test_a_file_is_a_test_without_the_posts_that_were_trained_on(params):
    met = {"met_in_training": [near_duplicate_key("Old news!")]}
    suite = suite_of(params({"forum": FORUM, "dropped": None}), met=met)
    assert flags(suite) == {"you vermin": True, "you clown": False, "nice hat": False}
    counts = {"listed": 4, "met_in_training": 1, "scored": 3}
    classes = {"should_flag": ["hate"], "should_pass": ["Offensive", "none"]}
    assert suite.transfer == {"forum": classes | counts}


def test_the_data_blocks_keys_describe_the_file(params):
    entry = {"path": "odd.csv", "text_column": "say", "label_column": "verdict"}
    entry |= {"encoding": "cp1252", "hate_classes": 1, "label_map": {2: None}}
    assert flags(suite_of(params({"odd": entry}))) == {"qué asco": True, "hola": False}


@pytest.mark.parametrize(("name", "language"), [("sample", "en"), ("custom", "es")])
def test_own_files_are_tested_where_the_public_sets_are_not(name, language, params):
    own = params({"forum": FORUM, "olid": ["OFF"]})
    suite = suite_of(own, own_splits(name), language=language)
    assert len(flags(suite)) == 4
    assert [what for what in suite.skipped if "transfer" in what] == ["transfer to olid"]


@pytest.mark.parametrize(("flagged", "counts"), [(["hate"], False), (["hate", "offensive"], True)])
def test_offence_is_a_combined_models_flag_if_the_file_says_so(flagged, counts, params):
    suite = suite_of(params({"forum": FORUM | {"hate_classes": flagged}}), combined("olid"))
    assert suite.transfer["forum"]["offence_counts"] == counts


def test_ids_take_their_text_from_archives_and_are_never_bought(params, x):
    own = params({"ids": {"path": "ids.csv"}})
    with pytest.raises(LongtailError, match=r"transfer\.ids: only 0.0% .* needs half; name arch"):
        suite_of(own)
    Path("old.csv").write_text("id,text\n{},bad\n{},good\n".format(*IDS))
    assert flags(suite_of(own, archives=[Path("old.csv")])) == {"bad": True, "good": False}
    assert not x.requests


@pytest.mark.parametrize(
    ("sets", "message"),
    [
        ({"a": "forum.csv"}, r"a is no public data set.*\{path: "),
        ({"olid": FORUM}, "olid is a name that longtail uses"),
        ({"a b": FORUM}, "the name 'a b'"),
        ({"a": {"hate_classes": ["hate"]}}, r"a\.path is missing"),
        ({"a": FORUM | {"flag": ["hate"]}}, r"a\.flag is not a setting there; .*hate_classes"),
        ({"a": FORUM | {"test_path": "forum.csv"}}, r"a\.test_path is not a setting"),
        ({"a": FORUM | {"format": "xml"}}, r"a\.format: got 'xml'"),
        ({"a": {"path": "absent.csv"}}, r"absent\.csv does not exist"),
        ({"a": FORUM | {"hate_classes": ["rude"]}}, r"transfer\.a\.hate_classes: got 'rude'"),
        ({"a": FORUM | {"hate_classes": ["hate", "offensive", "none"]}}, "some but not all"),
        ({"a": FORUM | {"label_column": "x"}}, r"column with behaviour\.transfer\.a\.label_column"),
    ],
)
def test_a_bad_entry_is_refused_by_configure(sets, message, params, tmp_path):
    with pytest.raises(LongtailError, match=rf"behaviour\.transfer.*{message}"):
        configure.main(params(sets), tmp_path)


def test_dvc_watches_the_files_and_the_archives_that_they_may_need(params, tmp_path):
    Path("old.csv").write_text("id,text\n{},bad\n{},good\n".format(*IDS))
    own = params({"a": FORUM, "b": {"path": "ids.csv"}}, **{"hydrate.archives": ["old.csv"]})
    configure.main(own, tmp_path)
    watched = {path.resolve().name for path in Path("data/inputs/transfer").glob("*/*")}
    assert watched == {"forum.csv", "ids.csv"}
    assert Path("data/inputs/archives").resolve().name == "old.csv"


def test_an_entry_reads_lists_scores_and_stated_splits(params):
    Path("train.csv").write_text("text,label\nold,0.9\nolder,0.1\n")
    Path("test.csv").write_text("text,label\nyou vermin,0.8\nnice hat,0.2\n")
    Path("held.csv").write_text("text,label,split\nyou rat,hate,test\nhello,none,test\n")
    sets = {"forum": {"path": ["train.csv", "test.csv"]}, "held": {"path": "held.csv"}}
    expected = {"you vermin": True, "nice hat": False, "you rat": True, "hello": False}
    assert flags(suite_of(params(sets))) == expected
