"""The data stages on several sources: what each table holds, and what stays out of it."""

import json
from collections import Counter
from functools import partial

import numpy as np
import pytest

from longtail.core.errors import LongtailError, UnavailableError
from longtail.core.files import read_json, write_text
from longtail.core.shards import read_shards
from longtail.core.splits import Splits
from stages import fetch, hydrate, pool, split
from tests.building import write_params
from tests.combined_sample import combined_sample

THREE = {"hate": ["hate"], "rude": ["offensive"], "ok": ["neither"]}
TWO = {"bad": ["offensive", "hate"], "ok": ["neither"]}
OFFLINE = {"data.name": "combined", "behaviour.hatecheck": False, "behaviour.everyday": False}


@pytest.fixture
def run(tmp_path, cache_home):
    """A function that runs the stages after fetch on the `raw` files, and gives the splits."""

    def run(sources, raw=None, **changes):
        for name, content in (raw or {}).items():
            for part in ("gold", "pool"):
                write_text(tmp_path / "data/raw" / part / name, content)
        changes = {key.replace("__", "."): value for key, value in changes.items()}
        settings = OFFLINE | {"data.sources": sources, "fetch.mirrors": []} | changes
        params = write_params(tmp_path, settings)
        for stage in (hydrate, split, *([pool] if "pool.path" in changes else [])):
            stage.main(params, tmp_path)
        return Splits.load(tmp_path / "data/splits")

    return run


@pytest.fixture
def source(tmp_path):
    """A function that writes a file with a row of each class in each part, and the `rows`."""

    def source(name, allows, rows=(), **settings):
        parts = ("train", "dev", "test")
        lines = [f"{name} {part} {label},{label},{part}" for part in parts for label in allows]
        path = tmp_path / f"{name}.csv"
        path.write_text("\n".join(["text,label,part", *lines, *rows]))
        return {name: {"path": str(path), "allows": allows, "split_column": "part", **settings}}

    return source


def texts(table):
    return set(table["text"].to_pylist())


def dropped(folder, name):
    return read_json(folder / "metrics/split.json")["sources"][name]["dropped"]


def answers(splits, table):
    """Each text's answers, without the gaps."""
    rows = zip(table["text"].to_pylist(), splits.truth(table), strict=True)
    return {
        text: {n: a for n, a in zip(splits.classes, row, strict=True) if not np.isnan(a)}
        for text, row in rows
    }


def test_each_row_has_its_sources_class_and_the_answers_that_follow(run, source):
    allows = {"slur": ["hate"], "Bad": ["offensive", "hate"], "ok": ["neither"], "unsure": None}
    splits = run(source("a", THREE) | source("b", allows, ["again,BAD,train", "blank,NA,train"]))
    assert (splits.classes, splits.hate_classes) == (["hate", "offensive"], ["hate"])
    said = answers(splits, splits.training)
    rows = {
        row["text"]: (splits.scheme(row["source"]).classes[row["label"]], said[row["text"]])
        for row in splits.training.to_pylist()
    }
    assert rows == {
        "a train hate": ("hate", {"hate": 1, "offensive": 1}),
        "a train rude": ("rude", {"hate": 0, "offensive": 1}),
        "a train ok": ("ok", {"hate": 0, "offensive": 0}),
        "b train slur": ("Bad_or_slur", {"hate": 1, "offensive": 1}),
        "b train Bad": ("Bad_or_slur", {"offensive": 1}),
        "again": ("Bad_or_slur", {"offensive": 1}),
        "b train ok": ("ok", {"hate": 0, "offensive": 0}),
    }
    assert texts(splits.tests["b"]) == {"b test slur", "b test Bad", "b test ok"}


def test_a_label_to_which_a_source_only_says_yes_is_a_gap_outside_its_tests(run, source):
    splits = run(source("a", THREE) | source("b", {"bad": "hate", "ok": ["neither", "offensive"]}))
    assert answers(splits, splits.training)["b train bad"] == {"hate": 1}
    assert answers(splits, splits.validation)["b dev bad"] == {"hate": 1}
    assert answers(splits, splits.tests["b"])["b test bad"] == {"hate": 1, "offensive": 1}


def test_without_any_hate_to_learn_from_the_model_flags_offence(run, source):
    splits = run(source("a", TWO) | source("b", THREE, use="test"))
    assert (splits.classes, splits.hate_classes) == (["offensive"], ["offensive"])


def test_a_mostly_harmless_sets_guesses_are_trained_on_but_are_no_truth(run, source):
    rows = [f"{part} {n}\t{n % 2}\t0\t0" for part in ("train", "test") for n in range(40)]
    files = {"train": rows[:40], "test": rows[40:]}
    raw = {f"ghc/ghc_{n}.tsv": "\n".join(["text\thd\tcv\tvo", *own]) for n, own in files.items()}
    splits = run(source("a", THREE) | {"ghc": {"use": "train"}}, raw)
    table = splits.training.filter(splits.sources(splits.training) == "ghc")
    assert splits.classes == ["hate", "offensive"]
    hate, offensive = splits.truth(table).T
    assert np.isnan(offensive).all()
    assert splits.truth(table, "shares")[:, 1] == pytest.approx(np.where(hate, 0.7, 0.05))


def test_each_row_has_its_sources_passes(run, source):
    rows = run(source("a", THREE, passes=3) | source("b", TWO)).training.to_pylist()
    assert Counter((row["source"], row["passes"]) for row in rows) == {("a", 3): 3, ("b", 1): 2}


@pytest.fixture
def separate(source, tmp_path):
    """A function that gives a source with hate, and one whose `rows` have separate labels."""

    def separate(header, rows, **settings):
        lines = [f"{part} {row},{part}" for part in ("train", "dev", "test") for row in rows]
        (path := tmp_path / "mine.csv").write_text("\n".join([f"text,{header},part", *lines]))
        entry = {"path": str(path), "join_labels": "separate", "split_column": "part"}
        return source("a", THREE) | {"mine": entry | settings}

    return separate


def test_separate_labels_answer_those_that_they_are_mapped_to(run, separate):
    settings = {"label_column": ["menace", "Insult", "spam"]}
    settings["label_map"] = {"menace": "threat", "spam": None}
    splits = run(separate("menace,Insult,spam", ["x,1,,0", "y,0,1,0", "z,0,0,1"], **settings))
    assert splits.classes == ["hate", "threat", "insult", "offensive"]
    assert answers(splits, splits.tests["mine"]) == {
        "test x": {"threat": 1},
        "test y": {"threat": 0, "insult": 1},
        "test z": {"threat": 0, "insult": 0},
    }
    assert splits.tests["mine"]["label"].to_pylist() == [0, 0, 1]
    assert splits.scheme("mine").flagged_by == {"harmful": ["threat", "insult"]}


@pytest.mark.parametrize(
    ("rows", "cutoff"),
    [
        (["x,1", "y,0"], 0.5),
        (["x,0.3", "y,0.2"], 0.3),
        (["x,1", "y,0.7"], 1),
        (["x,2", "y,1"], 2),
        (["x,1", "x,1", "x,0", "y,0"], 0.9),  # votes go by the majority, whatever the cut-off
    ],
)
def test_one_separate_label_is_read_as_it_would_be_alone(rows, cutoff, run, separate):
    splits = run(separate("threat", rows, label_column="threat", cutoff=cutoff))
    expected = {"test x": {"threat": 1}, "test y": {"threat": 0}}
    assert answers(splits, splits.tests["mine"]) == expected


@pytest.mark.parametrize(
    ("rows", "changes", "message"),
    [
        (["x,1,0", "y,0,1"], {"label_map": {}}, "has the label 'spam'; in its label_map"),
        (["x,1,0", "y,0,1"], {"label_map": {"scam": None}}, "its label_map: got 'scam'"),
        (["x,,", "y,,"], {}, "has no labelled post"),
        (["x,1,0", "y,maybe,1"], {}, "has 'maybe' for the label 'threat'"),
        (["x,1,0", "y,,1"], {}, "write 0 where it does not apply"),
    ],
)
def test_a_fault_in_separate_labels_names_its_source(rows, changes, message, run, separate):
    settings = {"label_column": ["threat", "spam"], "label_map": {"spam": None}} | changes
    with pytest.raises(LongtailError, match=rf"^data\.sources\.mine\b.*{message}"):
        run(separate("threat,spam", rows, **settings))


def test_nothing_held_out_is_trained_on_or_pooled(run, source, tmp_path):
    copies = ["B test ok!", "@x b dev ok", "c train ok.", "A case.", "NICE DAY"]
    rows = [f"{text},ok,train" for text in copies]
    rows += ["b test bad?,ok,dev", "nice day!,ok,dev", "c dev ok!,ok,dev"]
    rows += ["twice,ok,test", "twice,ok,test", "unsure,ok,test", "unsure,hate,test"]
    raw = {
        "hatecheck/test_suite_cases.csv": "case_id,test_case\n1,a case\n",
        "tweeteval/emoji/test_text.txt": "nice day\n",
    }
    (tmp_path / "pool.txt").write_text("\n".join([*copies, "c train bad", "fresh"]))
    sources = source("a", THREE, rows) | source("b", TWO)
    sources |= source("c", TWO, ["a test ok.,ok,dev"], use="test")
    splits = run(sources, raw, pool__path=str(tmp_path / "pool.txt"))

    for part, table in {"train": splits.training, "dev": splits.validation}.items():
        assert texts(table) == {f"{n} {part} {c}" for n in "ab" for c in sources[n]["allows"]}
    assert list(splits.tests) == ["a", "b", "c", "c_validation"]
    assert len(splits.tests["a"]) == 4
    assert texts(splits.tests["c_validation"]) == {"c dev bad", "c dev ok"}
    assert dropped(tmp_path, "a") == {
        "twin_of_test": 2,
        "twin_of_validation": 1,
        "twin_of_left_out_source": 2,
        "twin_of_hatecheck": 1,
        "twin_of_everyday": 1,
        "twin_on_another_side": 1,
    }
    loaded = read_json(tmp_path / "metrics/hydrate.json")["sources"]["a"]
    assert loaded["dropped"] == {"repeated_text": 1, "text_with_two_labels": 2}
    assert dropped(tmp_path, "c") == {"twin_of_test": 1, "source_only_for_testing": 2}
    assert [texts(shard) for shard in read_shards(tmp_path / "data/pool", ["text"])] == [{"fresh"}]


def test_a_limit_is_a_seeded_sample_of_the_training_rows_that_are_left(run, source, tmp_path):
    rows = [f"post {n},{'hate' if n % 2 else 'ok'},train" for n in range(50)]
    rows += ["a test ok!,ok,train"] * 40

    def sample(limit, seed=0):
        return texts(run(source("a", THREE, rows, limit=limit), split__seed=seed).training)

    assert sample(10) < sample(20) != sample(20, seed=1)
    assert (len(sample(20)), dropped(tmp_path, "a")["over_limit"]) == (20, 33)


def test_a_limit_also_caps_a_large_validation_set(run, source, monkeypatch):
    monkeypatch.setattr("longtail.datasets.joining._LEAST_VALIDATED", 5)
    rows = [f"post {number},ok,dev" for number in range(20)]
    sizes = [len(run(source("a", THREE, rows, limit=limit)).validation) for limit in (8, 80)]
    assert sizes == [5, 10]


def test_olids_level_c_says_more_than_its_class(run, source):
    labels = [("NOT", "NULL"), ("OFF", "IND"), ("OFF", "GRP"), ("OFF", "NULL")] * 10
    lines = [f"{n}\t{a} {c} {n}\t{a}\t{c}" for n, (a, c) in enumerate(labels)]
    raw = {"olid/olid-training-v1.0.tsv": "\n".join(["id\ttweet\tsubtask_a\tsubtask_c", *lines])}
    for name in ("olid/testset-levela.tsv", "offenseval2020/test_a_tweets.tsv"):
        raw[name] = "id\ttweet\n1\tsame\n2\tsame\n"
    for name in ("olid/labels-levela.csv", "offenseval2020/englishA-goldlabels.csv"):
        raw[name] = "1,OFF\n2,NOT\n"
    splits = run(source("a", THREE) | {"olid": {}}, raw)
    said = {text[:7]: row for text, row in answers(splits, splits.training).items()}
    assert said["OFF IND"] == {"hate": 0, "offensive": 1}
    assert said["OFF GRP"] == {"offensive": 1}
    assert said["OFF NUL"] == {"hate": 0, "profanity": 1, "offensive": 1}
    # An official test set stays whole, and its offence may be of any kind.
    truth = splits.truth(splits.tests["offenseval2020"])
    np.testing.assert_array_equal(truth, [[np.nan, np.nan, 1], [0, 0, 0]])


@pytest.fixture
def with_ids(run, tmp_path):
    """`run`, with Waseem's IDs and tweets. One author wrote all the racism, and others one each."""
    labels = ["racism"] * 30 + ["sexism"] * 30 + ["none"] * 60
    posts = [
        {"id": str(n), "text": f"{label} {n}", "author_id": str(0 if label == "racism" else n)}
        for n, label in enumerate(labels, start=1)
    ]
    (archive := tmp_path / "archive.jsonl").write_text("\n".join(map(json.dumps, posts)))
    codes = "".join(f"{n},{min(2, (n - 1) // 30)}\n" for n in range(1, 121))
    raw = {
        "waseem/NAACL_SRW_2016.csv": "".join(f"{n},{x}\n" for n, x in enumerate(labels, start=1)),
        "zhang/wz.csv": f"id,class\n{codes}",
    }
    return partial(run, raw=raw, hydrate__archives=[str(archive)])


def kinds(table):
    return Counter(text.split()[0] for text in texts(table))


def test_an_author_of_a_whole_class_is_tested_on_only_if_never_trained_on(with_ids, source):
    def tested(use):
        splits = with_ids(source("a", THREE) | {"wz": {"use": use, "by_author": True}})
        return kinds(splits.tests["wz"])

    assert tested("train") == {"sexism": 3, "none": 6}
    assert tested("test") == {"racism": 3, "sexism": 3, "none": 6}


def test_waseem_is_halved_when_it_is_left_out(with_ids, source):
    tests = with_ids(source("a", THREE) | {"waseem": {"use": "test"}}).tests
    tested, chosen_on = tests["waseem"], tests["waseem_validation"]
    assert len(texts(tested) | texts(chosen_on)) == len(tested) + len(chosen_on) == 120
    assert 45 < len(tested) < 75
    assert set(kinds(tested)) == set(kinds(chosen_on)) == {"racism", "sexism", "none"}


def test_near_duplicates_share_a_half_that_follows_the_seed(run, source):
    rows = [f"post {n}{end},{'Not ' * (n % 2)}Toxic" for n in range(30) for end in ("", "!")]
    raw = {"surge/toxicity_en.csv": "\n".join(["text,is_toxic", *rows])}
    sources = source("a", THREE) | {"surge": {"use": "test"}}
    first, second = (run(sources, raw, split__seed=seed).tests for seed in (0, 1))
    assert len(first["surge"]) + len(first["surge_validation"]) == 60
    assert all(text.rstrip("!") + "!" in texts(first["surge"]) for text in texts(first["surge"]))
    assert texts(first["surge"]) != texts(second["surge"])


def test_the_same_rows_are_trained_on_with_or_without_waseem(with_ids, source, tmp_path):
    twins = [f"none {n}!,ok,{'train' if n % 2 else 'dev'}" for n in range(61, 81)]
    sources = source("a", THREE, twins, limit=8) | source("b", THREE)
    without, beside = with_ids(sources), with_ids(sources | {"waseem": {"use": "test"}})
    assert (without.training, without.validation) == (beside.training, beside.validation)
    assert dropped(tmp_path, "waseem") == {"twin_of_training_source": 20}


def test_a_left_out_set_of_ids_cannot_be_one_that_is_also_trained_on(with_ids):
    with pytest.raises(LongtailError, match=r"too few posts left.*data\.sources\.waseem=null"):
        with_ids({"wz": {}, "waseem": {"use": "test"}})


def test_a_source_without_text_says_how_to_supply_it_or_drop_it(with_ids):
    with pytest.raises(LongtailError, match=r"hydrate\.archives.*-S data\.sources\.waseem=null"):
        with_ids({"waseem": {}}, hydrate__archives=[])


def test_a_class_that_a_catalogue_sets_file_lacks_is_no_error(with_ids):
    allows = dict.fromkeys(("racism", "sexism", "both"), "hate") | {"neither": "neither"}
    assert sum(map(len, with_ids({"wz": {"allows": allows}}).tables)) == 120


@pytest.mark.parametrize(
    ("rows", "changes", "message"),
    [
        (["x,spam,train"], {}, r"data\.sources\.a\.allows lacks the label 'spam'"),
        ([], {"allows": THREE | {"hat": ["hate"]}}, "has the label 'hat', but no training row"),
        ([], {"label_column": "verdict"}, r"data\.sources\.a: .*no column 'verdict'"),
        ([], {"by_author": True}, r"data\.sources\.a: its by_author is set.*its author_column"),
    ],
)
def test_a_fault_in_a_file_names_its_source(rows, changes, message, run, source):
    with pytest.raises(LongtailError, match=message):
        run({"a": source("a", THREE, rows)["a"] | changes})


@pytest.mark.parametrize("tested", [False, True])
def test_a_suite_that_cannot_be_had_is_recorded(tested, tmp_path, monkeypatch):
    asked = []

    def offline(file, _):
        asked.append(file.name)
        raise UnavailableError("no network")

    monkeypatch.setattr("longtail.datasets.downloads.locate", offline)
    params = write_params(tmp_path, combined_sample(tmp_path) | {"behaviour.hatecheck": tested})
    for stage in (fetch, hydrate, split, pool):
        stage.main(params, tmp_path)
    assert asked == ["hatecheck/test_suite_cases.csv"] * tested
    metrics = read_json(tmp_path / "metrics/split.json")
    assert metrics["unchecked_suites"] == ["hatecheck", "everyday"]
    kept = sum(map(len, Splits.load(tmp_path / "data/splits").tables))
    assert kept + sum(metrics["dropped"].values()) == 600


@pytest.mark.slow
def test_davidsons_test_set_is_the_one_that_it_has_alone(mirror, tmp_path):
    (tmp_path / "data/raw").mkdir(parents=True)
    (tmp_path / "data/raw/gold").symlink_to(mirror)
    tests = []
    for name in ("davidson", "combined"):
        changes = {"data.name": name, "data.sources": {"davidson": {}}}
        for stage in (hydrate, split):
            stage.main(write_params(tmp_path, changes), tmp_path)
        test = Splits.load(tmp_path / "data/splits").tests["davidson"]
        tests.append(test.select(["id", "text", "label"]))
    assert tests[0] == tests[1]


def test_a_source_only_for_training_gives_no_validation_or_test_rows(run, source, tmp_path):
    splits = run(source("a", THREE) | source("b", TWO, ["a dev ok,ok,train"], use="training_only"))
    assert {text for text in texts(splits.training) if text[0] == "b"} == {
        "b train bad",
        "b train ok",
    }
    assert (set(splits.sources(splits.validation)), list(splits.tests)) == ({"a"}, ["a"])
    assert dropped(tmp_path, "b") == {"source_only_for_training": 4, "twin_of_validation": 1}
