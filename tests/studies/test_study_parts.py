"""The studies' folds, counts and settings, on worked examples."""

import numpy as np
import pyarrow as pa
import pytest
import yaml

from longtail.core.errors import LongtailError
from longtail.datasets.settings import SplitSettings
from longtail.text.duplicates import near_duplicate_key
from longtail.training.recipe import read_recipe
from studies.long_tail import configure
from studies.long_tail.embed import coverage
from studies.long_tail.folds import BY_AUTHOR, BY_TWEET, hold_out, with_folds
from studies.long_tail.settings import LongTailStudy
from studies.long_tail.tables import (
    Answers,
    SetResults,
    always_wrong,
    check_tables,
    gain_table,
    gains_by_bin,
    uniqueness_tables,
)
from studies.offenseval import configure as offenseval
from studies.offenseval.report import pool_table
from tests.building import ROOT, write_params
from tests.datasets.test_splitting import whole
from tests.imports import code_imported_by

ROWS = [(f"tweet {n % 260}", int(n % 260 < 50), f"author {n % 41}") for n in range(300)]


@pytest.mark.parametrize("column", [BY_TWEET, BY_AUTHOR])
def test_each_tweet_is_held_out_once_and_apart_from_its_near_duplicates(column, tmp_path):
    settings = write_params(tmp_path).get("split", SplitSettings)
    folded, _ = with_folds(whole(ROWS), 5, seed=0)
    held_out = []
    for fold in range(5):
        splits = hold_out(folded, column, fold, settings).tables
        keys = [set(map(near_duplicate_key, split["text"].to_pylist())) for split in splits]
        assert all(keys)
        assert sum(map(len, keys)) == len(set.union(*keys))
        authors = [set(split["author"].to_pylist()) for split in splits]
        assert authors[2].isdisjoint(authors[0] | authors[1]) == (column == BY_AUTHOR)
        assert np.mean(splits[2]["label"]) == pytest.approx(0.3, abs=0.05)
        held_out += splits[2]["id"].to_pylist()
    assert sorted(map(int, held_out)) == list(range(300))


def test_a_class_smaller_than_the_folds_is_refused():
    with pytest.raises(LongtailError, match="'hate' of set has 4 distinct tweets, too few for 5"):
        with_folds(whole(ROWS[46:260]), 5, seed=0)


@pytest.mark.slow
def test_coverage_before_and_after_normalising():
    raw = ["#BuildBridges now now", "#love #zebra &#39;"]
    listed = {"build", "bridge", "love", "now"}
    counts = coverage(
        raw, ["build bridge now now", "love zebra '"], "long_tail", listed.intersection
    )
    assert counts == {
        **{"words": 5, "words_missing": 1, "tokens": 6, "tokens_missing": 1},
        **{"hashtags": 3, "hashtags_before": 1, "hashtags_after": 2},
    }


def test_the_pools_words_function_words_and_hashtags():
    rows = pool_table(["The cat &amp; the #dog", "no # here"]).rows
    assert [row[1] for row in rows] == [2, 4, 2, 0.5]


def worked_results():
    tweets = {
        "id": list("abcdef"),
        "text": list("ABCDEF"),
        "label": [0, 1, 1, 1, 1, 0],
        "uniqueness": [0.4, 0, 0, 0.2, 0.5, np.nan],
        "bin": [4, 0, 0, 2, 5, -1],
    }
    answers = {"cnn": [1, 0, 0, 0, 1, 0], "cnn_gru": [0, 1, 0, 1, 0, 0]}
    cells = {(arch, "v"): Answers(np.arange(6) % 2, np.array(a)) for arch, a in answers.items()}
    return SetResults("set", ["fine", "hate"], [1], pa.table(tweets), cells)


def test_gains_count_hateful_tweets_beside_all_that_the_cnn_misses():
    counts = gains_by_bin(worked_results(), ["cnn_gru"], "v")
    assert list(counts.values()) == [[1, 0, 1, *[0] * 8], [2, 0, 1, *[0] * 8]]
    (row,) = gain_table([worked_results()], ["cnn_gru"], "v", "").rows
    assert row == ["set", "cnn_gru", 2, 1, 1 / 2, 2 / 3]


def test_a_model_that_falls_further_is_the_more_sensitive(monkeypatch):
    monkeypatch.setattr("studies.long_tail.tables.departures", lambda *_: "")
    results = worked_results()
    right, one_missed, all_missed = results.true, [0, 0, 1, 1, 1, 0], [0] * 6
    answers = {
        **{("cnn", "v"): right, ("cnn", "w"): one_missed},
        **{("cnn_gru", "v"): right, ("cnn_gru", "w"): all_missed},
    }
    results.cells.update({key: Answers(np.zeros(6), np.array(a)) for key, a in answers.items()})
    archs, unused = ["cnn", "cnn_gru"], {"set": "set", "architectures": []}
    vectors = {"set": "set", "architectures": archs, "vectors": "w"}
    checks = {"vectors": vectors, "order": unused, "authors": unused}
    study = LongTailStudy(
        sets=["set"],
        architectures=archs,
        vectors=["v"],
        folds=2,
        checks=checks,
        corpus="",
        profile="long_tail",
    )
    _, table = check_tables(None, study, {"set": results})
    ((*_, hate_f1),) = table.rows
    assert hate_f1.value == pytest.approx(1 - 1 / 7)
    assert hate_f1.interval[0] >= 0


def test_the_ranges_of_uniqueness_hold_their_bounds():
    (table,) = uniqueness_tables([worked_results()])
    assert [row[1:] for row in table.rows] == [
        ["all", 5, 0.4, 0.6, 0.4],
        ["fine", 1, 0, 0, 1],
        ["hate", 4, 0.5, 0.75, 0.25],
    ]


def test_the_tweets_that_every_model_gets_wrong():
    (row,) = always_wrong(worked_results(), ["cnn", "cnn_gru"], ["v"]).to_pylist()
    assert list(row.values()) == ["set", "c", "C", "hate", 0, "fine", "fine"]


@pytest.mark.parametrize(
    ("stage", "changes", "message"),
    [
        (configure, {"study.vectors": ["glove"]}, "got 'glove'; choose one of bert_table"),
        (configure, {"study.sets": ["dt"]}, "checks.vectors.set is wz_s_amt; add it"),
        (configure, {"study.sets": ["wz", "wz_s_amt", "wz"]}, "each only once"),
        (configure, {"study.checks.order.architectures": ["svm"]}, "svm has no word_order"),
        (configure, {"model.cnn.profile": "light"}, "cnn.profile is light, but .* long_tail"),
        (configure, {"split.by_author": True}, "this study draws folds"),
        (offenseval, {"study.candidates": ["brt"]}, "choose among bert"),
        (offenseval, {"split.draw_test": False}, "draw_test must be true"),
        (offenseval, {"student.arch": "dme"}, "retrains the teacher's"),
    ],
)
@pytest.mark.slow
def test_bad_settings_stop_a_study_at_once(stage, changes, message, tmp_path):
    base = ROOT / "studies" / stage.__package__.removeprefix("studies.") / "params.yaml"
    with pytest.raises(LongtailError, match=message):
        stage.main(write_params(tmp_path, changes, base), tmp_path)


def test_the_long_tail_study_needs_no_data_name_whatever_it_says_of_sources(tmp_path):
    changes = {"train.source_offsets": True}
    params = write_params(tmp_path, changes, ROOT / "studies/long_tail/params.yaml")
    recipe = read_recipe(params, "cnn")
    assert not recipe.source_offsets


@pytest.mark.parametrize("study", ["long_tail", "offenseval"])
def test_each_stage_depends_on_all_the_code_that_it_imports(study):
    folder = ROOT / "studies" / study
    stages = yaml.safe_load((folder / "dvc.yaml").read_text())["stages"]
    del stages["configure"]  # it runs every time
    missing = {}
    for name, entry in stages.items():
        stage = entry.get("do", entry)
        deps = [(folder / dep).resolve() for dep in stage["deps"]]
        files = code_imported_by(stage["cmd"].split()[1])
        assert len(files) > 2
        missing[name] = [f for f in files if not any(map(f.resolve().is_relative_to, deps))]
    assert {name: files for name, files in missing.items() if files} == {}
