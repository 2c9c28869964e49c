"""The data stages on several sources: what each table holds, and what stays out of it."""

import json
from collections import Counter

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


def test_each_row_has_its_sources_label_and_what_that_allows(run, source):
    allows = {"slur": ["hate"], "Bad": ["offensive", "hate"], "ok": ["neither"], "unsure": None}
    splits = run(source("a", THREE) | source("b", allows, ["again,BAD,train", "blank,NA,train"]))
    assert (splits.classes, splits.hate_classes) == (["neither", "offensive", "hate"], ["hate"])
    rows = {
        row["text"]: (splits.scheme(row["source"]).classes[row["label"]], row["allowed"])
        for row in splits.training.to_pylist()
    }
    assert rows == {
        "a train hate": ("hate", [False, False, True]),
        "a train rude": ("rude", [False, True, False]),
        "a train ok": ("ok", [True, False, False]),
        "b train slur": ("Bad_or_slur", [False, False, True]),
        "b train Bad": ("Bad_or_slur", [False, True, True]),
        "again": ("Bad_or_slur", [False, True, True]),
        "b train ok": ("ok", [True, False, False]),
    }
    assert texts(splits.tests["b"]) == {"b test slur", "b test Bad", "b test ok"}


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
    rows = [f"post {number},ok,train" for number in range(50)] + ["a test ok!,ok,train"] * 40

    def sample(limit, seed=0):
        return texts(run(source("a", THREE, rows, limit=limit), split__seed=seed).training)

    assert sample(10) < sample(20) != sample(20, seed=1)
    assert (len(sample(20)), dropped(tmp_path, "a")["over_limit"]) == (20, 33)


def test_a_subclass_of_olid_allows_more_than_its_class(run):
    labels = [("NOT", "NULL"), ("OFF", "IND"), ("OFF", "GRP"), ("OFF", "NULL")] * 10
    lines = [f"{n}\t{a} {c} {n}\t{a}\t{c}" for n, (a, c) in enumerate(labels)]
    raw = {"olid/olid-training-v1.0.tsv": "\n".join(["id\ttweet\tsubtask_a\tsubtask_c", *lines])}
    for name in ("olid/testset-levela.tsv", "offenseval2020/test_a_tweets.tsv"):
        raw[name] = "id\ttweet\n1\tsame\n2\tsame\n"
    for name in ("olid/labels-levela.csv", "offenseval2020/englishA-goldlabels.csv"):
        raw[name] = "1,OFF\n2,NOT\n"
    allows = {"NOT": ["neither"], "OFF": ["offensive"], "OFF/GRP": ["offensive", "hate"]}
    splits = run({"olid": {"allows": allows}}, raw)
    found = {(row["text"][:7], tuple(row["allowed"])) for row in splits.training.to_pylist()}
    assert found == {
        ("NOT NUL", (True, False, False)),
        ("OFF IND", (False, True, False)),
        ("OFF NUL", (False, True, False)),
        ("OFF GRP", (False, True, True)),
    }
    # An official test set stays whole, and its offence may be of any subclass.
    assert splits.allowed(splits.tests["offenseval2020"]).tolist() == [[0, 1, 1], [1, 0, 0]]


@pytest.fixture
def waseem(tmp_path):
    """A source and its raw file. One author wrote all the racism, and others a tweet each."""
    labels = ["racism"] * 30 + ["sexism"] * 30 + ["none"] * 60
    posts = [
        {"id": str(n), "text": f"{label} {n}", "author_id": str(0 if label == "racism" else n)}
        for n, label in enumerate(labels, start=1)
    ]
    (tmp_path / "archive.jsonl").write_text("\n".join(map(json.dumps, posts)))
    allows = {"racism": ["hate"], "sexism": ["offensive", "hate"], "neither": ["neither"]}
    listed = "".join(f"{n},{label}\n" for n, label in enumerate(labels, start=1))
    return {"allows": allows, "by_author": True}, {"waseem/NAACL_SRW_2016.csv": listed}


def test_an_author_of_a_whole_class_is_tested_on_only_if_never_trained_on(
    run, source, waseem, tmp_path
):
    def kinds(use):
        sources = source("a", THREE) | {"waseem": waseem[0] | {"use": use}}
        splits = run(sources, waseem[1], hydrate__archives=[str(tmp_path / "archive.jsonl")])
        return Counter(text.split()[0] for text in texts(splits.tests["waseem"]))

    assert kinds("train") == {"sexism": 3, "none": 6}
    assert kinds("test") == {"racism": 3, "sexism": 3, "none": 6}


def test_a_source_without_text_says_how_to_supply_it_or_drop_it(run, waseem):
    with pytest.raises(LongtailError, match=r"hydrate\.archives.*-S data\.sources\.waseem=null"):
        run({"waseem": waseem[0]}, waseem[1])


def test_a_class_that_a_catalogue_sets_file_lacks_is_no_error(run, waseem, tmp_path):
    codes = "".join(f"{n},{min(2, (n - 1) // 30)}\n" for n in range(1, 121))
    sources = {"wz": {"allows": waseem[0]["allows"] | {"both": ["hate"]}}}
    archives = [str(tmp_path / "archive.jsonl")]
    splits = run(sources, {"zhang/wz.csv": f"id,class\n{codes}"}, hydrate__archives=archives)
    assert sum(map(len, splits.tables)) == 120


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
    parts = [metrics["training"], metrics["validation"], *metrics["test"].values()]
    assert sum(sum(part.values()) for part in parts) + sum(metrics["dropped"].values()) == 600


@pytest.mark.slow
def test_davidsons_test_set_is_the_one_that_it_has_alone(mirror, tmp_path):
    allows = {name: [name] for name in ("hate", "offensive", "neither")}
    (tmp_path / "data/raw").mkdir(parents=True)
    (tmp_path / "data/raw/gold").symlink_to(mirror)
    tests = []
    for name in ("davidson", "combined"):
        changes = {"data.name": name, "data.sources": {"davidson": {"allows": allows}}}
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
