"""The catalogue's sets, and users' own labelled files."""

import json

import numpy as np
import pytest

from longtail.core.errors import LongtailError
from longtail.core.params import Params
from longtail.datasets.gold import load_gold
from longtail.datasets.hydration.lookup import hydrated, read_ids
from longtail.datasets.hydration.settings import Sources
from longtail.datasets.settings import DataSettings
from longtail.datasets.tables.files import Layout
from tests.building import ROOT

SHIPPED = Params(ROOT / "params.yaml")
A, B, C = (str(1231600000000000001 + number) for number in range(3))


@pytest.fixture
def load(tmp_path, cache_home):
    def load(name, raw=tmp_path, archives=(), max_posts=0, min_coverage=0.5, **changes):
        settings = DataSettings(**SHIPPED.get("data", dict) | changes | {"name": name})
        return load_gold(settings, raw, Sources(archives, max_posts), min_coverage)

    return load


@pytest.fixture
def custom(load, tmp_path):
    def custom(files, **changes):
        (tmp_path / "own").mkdir(exist_ok=True)
        for name, content in files.items():
            (tmp_path / "own" / name).write_text(content)
        return load("custom", path=str(tmp_path / "own"), **changes)

    return custom


def pairs(gold):
    return [(row["text"], gold.classes[row["label"]]) for row in gold.training.to_pylist()]


def counts(table):
    return np.bincount(table["label"].to_numpy()).tolist()


@pytest.fixture
def wz(tmp_path):
    (tmp_path / "zhang").mkdir()
    (tmp_path / "zhang/wz.csv").write_text("id,class\n1,0\n2,1\n2,1\n3,0\n3,2\n4,3\n5,2\n6,2\n")
    lines = [json.dumps({"id": str(n), "text": f"old {n}"}) for n in (1, 2, 3, 4, 5, 9)]
    (tmp_path / "archive.jsonl").write_text("\n".join(lines))
    return [tmp_path / "archive.jsonl"]


def test_ids_are_joined_to_archives_and_every_loss_is_counted(load, wz):
    gold, metrics = load("wz", archives=wz)
    assert pairs(gold) == [("old 1", "racism"), ("old 2", "sexism"), ("old 5", "neither")]
    assert gold.hate_classes == ["racism", "sexism"]
    lost = {"repeated_id": 1, "conflicting_labels": 2, "class_both": 1, "never_asked": 1}
    assert (metrics["dropped"], metrics["ids_with_two_labels"]) == (lost, 1)
    assert load("wz", archives=wz, keep_both=True)[0].hate_classes == ["racism", "sexism", "both"]


def test_decay_is_counted_by_class_and_dropped_rows_are_not_bought(load, wz, x):
    x.gone = {6: "resource-not-found"}
    decay = load("wz", max_posts=99)[1]["decay"]
    assert (decay["neither"]["found"], decay["neither"]["deleted"]) == (1, 1)
    assert sorted(x.requests[0]) == [1, 2, 5, 6]


def test_too_little_coverage_stops_with_the_price_and_the_remedies(load, wz):
    message = r"50.0% of class 'neither'.*60%.*hydrate.archives, ask .* for the 1 .*\$0.01"
    with pytest.raises(LongtailError, match=message):
        load("wz", archives=wz, min_coverage=0.6)


def test_a_map_merges_a_catalogue_sets_classes(load, wz):
    gold, _ = load("wz", archives=wz, label_map={"racism": "hate", "sexism": "hate"})
    assert (gold.classes, gold.hate_classes) == (["hate", "neither"], ["hate"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "training", "tests"),
    [
        ("olid", [8840, 4400], [[620, 240], [2807, 1080]]),
        ("olid_b", [3876, 524], [[213, 27], [850, 572]]),
        ("olid_c", [2407, 1074, 395], [[100, 78, 35], [580, 190, 80]]),
        ("davidson", [1430, 19190, 4163], []),
        ("dt", [1430, 19190 + 4163], []),
        ("edos", [3398, 10602], [[970, 3030]]),
        # The rest are without their repeated texts, as counted with the csv and json modules.
        ("dynahate", [15856, 13564], [[2045, 1636]]),
        ("measuring", [10371, 10318], [[989, 1011]]),
        ("hatemoji", [2385, 2337], [[308, 285]]),
        ("moderation", [], [[162, 607]]),
    ],
)
def test_real_sets_with_text_have_their_published_counts(name, training, tests, load, mirror):
    gold, _ = load(name, mirror)
    assert counts(gold.training) == training
    assert list(map(counts, gold.tests.values())) == tests
    if name == "davidson":
        assert sum("\n" in text for text in gold.training["text"].to_pylist()) == 917


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "file", "rows", "two_labels", "resolved"),
    [
        ("wz", "zhang/wz.csv", 16_092, 48, 15_944),
        ("wz_pj", "zhang/wz_pj.csv", 18_624, 47, 18_458),
        *((f"wz_s_{n}", f"zhang/wz_s_{n}.csv", 6593, 0, 6562) for n in ("amt", "exp", "gb")),
        ("waseem", "waseem/NAACL_SRW_2016.csv", 16_907, 58, 16_213),
    ],
)
def test_real_id_sets_have_their_published_counts(
    name, file, rows, two_labels, resolved, load, mirror
):
    archives = [mirror / "archives/waseem.jsonl.gz"]
    _, metrics = load(name, mirror, archives)
    assert (sum(metrics["listed"].values()), metrics["ids_with_two_labels"]) == (rows, two_labels)
    assert sum(metrics["kept"].values()) + sum(metrics["dropped"].values()) == rows
    with hydrated(read_ids([mirror / file], Layout()), Sources(archives)) as results:
        assert results.counts()["found"] == resolved


@pytest.mark.slow
def test_founta_without_a_token_says_what_it_would_cost(load, mirror):
    assert len(read_ids([mirror / "founta/hatespeech_labels.csv"], Layout())) == 99_799
    with pytest.raises(LongtailError, match=r"0.0% of class.*never asked.*at most \$4\d\d\.\d\d"):
        load("founta", mirror)


def test_labels_that_differ_in_case_or_spacing_are_one_class(custom):
    gold, metrics = custom({"a.csv": "Comment;Class\na;Hate\nb;ｈate. \nc;Hate\nd;Not hate\ne;\n"})
    assert (gold.classes, gold.hate_classes) == (["Hate", "Not hate"], ["Hate"])
    assert (counts(gold.training), metrics["dropped"]) == ([3, 1], {"no_label": 1})


def test_names_that_do_not_tell_are_asked_about_before_any_money_is_spent(custom, x):
    files = {"a.csv": f"{A},0\n{B},1.0\n{C},2\n"}
    with pytest.raises(LongtailError, match=r"'0', '1', '2' are hateful.*data.hate_classes"):
        custom(files, max_posts=9)
    with pytest.raises(LongtailError, match=r"data\.label_map: got '3'"):
        custom(files, max_posts=9, label_map={3: "x"})
    assert not x.requests
    gold, _ = custom(files, max_posts=9, hate_classes=1, label_map={2: None})
    assert (pairs(gold), gold.hate_classes) == ([(f"tweet {A}", "0"), (f"tweet {B}", "1")], ["1"])


@pytest.mark.parametrize("changes", [{"label_column": "label"}, {}])
def test_an_object_without_the_labels_key_is_unlabelled(changes, custom):
    rows = [{"text": "a", "category": "news"}, {"text": "b", "label": "hate"}]
    rows += [{"text": "c", "label": label} for label in ("none", None, [])]
    gold, metrics = custom({"a.jsonl": "\n".join(map(json.dumps, rows))}, **changes)
    assert (pairs(gold), metrics["dropped"]) == ([("b", "hate"), ("c", "none")], {"no_label": 3})


def test_a_label_column_that_no_row_has_is_an_error(custom):
    with pytest.raises(LongtailError, match=r"a\.jsonl: no column 'H' among 'text', 'label'"):
        custom({"a.jsonl": '{"text": "a", "label": "hate"}'}, label_column="H")


def test_na_is_a_class_only_if_the_user_names_it(custom):
    files = {"a.csv": "text,label\na,hate\nb,NA\nc,None\n"}
    gold, metrics = custom(files)
    assert (gold.classes, metrics["dropped"]) == (["None", "hate"], {"no_label": 1})
    assert ("b", "None") in pairs(custom(files, label_map={"NA": "None"})[0])


def test_a_later_files_label_wins(custom):
    gold, metrics = custom(
        {
            "2024-9.csv": f"id,text,label\n{A},a,hate\n1,b,hate\n2,c,hate\n{B},d,hate\n",
            "2024-10.csv": f"id,text,label\n{A},a edited,none\n1,e,hate\n7,b,none\n",
            "2024-11.jsonl": json.dumps({"tweet_id": B, "label": "none"}),
        }
    )
    labels = {"c": "hate", "a edited": "none", "e": "hate", "b": "none", "d": "none"}
    assert pairs(gold) == list(labels.items())
    assert metrics["dropped"] == {"replaced_by_a_later_file": 3}


def test_damaged_ids_beside_text_never_merge_tweets(custom):
    rows = "".join(f"{i},{i} {n},{n}\n" for i in ("1.2E+18", 10**18) for n in ("hate", "none"))
    assert len(custom({"a.csv": f"id,text,label\n{rows}"})[0].training) == 4


@pytest.mark.parametrize(
    "files",
    [
        {"hate.txt": "a\nb\n", "neither.txt": "c\n"},
        {"train_text.txt": "a\nb\nc\n", "train_labels.txt": "hate\nhate\nneither\n"},
    ],
)
def test_a_line_a_tweet(files, custom):
    assert pairs(custom(files)[0]) == [("a", "hate"), ("b", "hate"), ("c", "neither")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": "text,verdict\na,b\n"}, "no column for the label among 'text', 'verdict'"),
        ({"a.csv": "id,words,label\n1,what a day,none\n"}, "no column for the text"),
        ({"a.csv": "text,label\na,hate\n", "notes.txt": "hm"}, "notes.txt: no column for the"),
        ({"a.csv": "text,label,class\na,b,c\n"}, "label could be in 'label', 'class'"),
        ({"a.csv": "text,label\na,hate\n"}, "has 1 classes"),
        ({"a_text.txt": "a\nb\n", "a_labels.txt": "x\n"}, "has 2 lines and .* has 1"),
        ({"a.csv": "id,label\n1.2316E+18,hate\n"}, "spreadsheet"),
    ],
)
def test_what_cannot_be_told_is_asked(files, message, custom):
    with pytest.raises(LongtailError, match=message):
        custom(files)


def test_a_users_test_file(custom, tmp_path):
    files, test = {"a.csv": "text,label\na,hate\nb,none\n"}, tmp_path / "test.tsv"
    test.write_text("tweet\tclass\nc\tHATE\n")
    assert custom(files, test_path=str(test))[0].tests["custom"]["label"].to_pylist() == [0]
    test.write_text("tweet\tclass\nc\tspam\n")
    with pytest.raises(LongtailError, match="class 'spam', which training lacks"):
        custom(files, test_path=str(test))


def test_a_row_with_an_id_and_a_blank_text_is_hydrated(custom, x):
    content = f"id,date,time,text,label\n{A},x,y,mine,hate\n{B},x,y,,none\n"
    gold, _ = custom({"a.csv": content}, max_posts=9)
    assert pairs(gold) == [("mine", "hate"), (f"tweet {B}", "none")]
