"""Reading several labels for a post, from columns, lists and Python's values."""

import json

import numpy as np
import pyarrow as pa
import pytest

from longtail.core.errors import LongtailError
from longtail.datasets.gold import build_gold, given_posts
from longtail.datasets.hydration.settings import Sources
from longtail.datasets.multi_label import given_labels
from longtail.datasets.settings import data_settings
from longtail.datasets.split import draw_split
from tests.datasets.test_own_labels import SPLIT, own  # noqa: F401

HEAD = "text,threat,insult\n"
BOTH_WAYS = "x,1,0\ny,0,1\n"  # so that each label has a yes and a no


@pytest.fixture
def read(own):  # noqa: F811
    def read(files, columns=("threat", "insult"), **changes):
        return own(files, join_labels="separate", label_column=columns and list(columns), **changes)

    return read


def answers(gold, table=None, column="truth"):
    """Each text's answers as a string such as "1?", but for those of BOTH_WAYS."""
    table = gold.training if table is None else table
    rows = zip(table["text"].to_pylist(), gold.truth(table, column), strict=True)
    words = {text: ["?" if np.isnan(v) else f"{v:.2g}" for v in row] for text, row in rows}
    return {t: " "[: column != "truth"].join(w) for t, w in words.items() if t not in "xy"}


def test_columns_keep_their_order_and_gaps(read):
    rows = "a,1,1\nb,,0\nc,-1,-1\nd,no,NA\ne,TRUE,0.0e+00\n"
    gold, metrics = read({"a.csv": HEAD + BOTH_WAYS + rows}, ["insult", "threat"])
    assert gold.classes == gold.hate_classes == ["insult", "threat"]
    assert answers(gold) == {"a": "11", "b": "0?", "d": "?0", "e": "01"}
    assert gold.training["label"].to_pylist() == [1, 0, 0, 2, 2, 1]
    assert metrics["kept"] == {"insult": 2, "threat": 3, "neither": 2}
    assert metrics["dropped"] == {"no_label": 1}


@pytest.mark.parametrize(
    ("cells", "cutoff", "truth"),
    [("0.3,0.7", 0.5, "01"), ("0.3,0.7", 0.3, "11"), ("1,3.0", 1, "11"), ("1,3", 2, "01")],
)
def test_shares_and_counts_are_cut_off(read, cells, cutoff, truth):
    rows = BOTH_WAYS.replace("1", str(max(1, cutoff)))
    gold, _ = read({"a.csv": f"{HEAD}{rows}a,{cells}\n"}, cutoff=cutoff)
    assert answers(gold) == {"a": truth}
    if cutoff < 1:
        assert answers(gold, column="shares") == {"a": "0.3 0.7"}


@pytest.mark.parametrize(
    "cell",
    [
        "threat,hate_speech",
        "hate_speech|threat",
        "['threat', 'hate_speech']",
        "threat#hate_speech",
    ],
)
def test_lists_give_the_rarest_label_first(read, cell):
    rows = f'a,"{cell}"\nb,hate_speech\nc,Neutral\nd,[]\ne,\nf,spam\ng,threat_spam\nh,hate_speech\n'
    gold, metrics = read({"a.csv": f"text,labels\n{rows}"}, None)
    assert gold.classes == ["threat", "hate_speech", "spam"]
    assert gold.hate_classes == ["threat", "hate_speech"]
    expected = {"a": "110", "b": "010", "c": "000", "d": "000", "f": "001", "g": "101", "h": "010"}
    assert (answers(gold), metrics["dropped"]) == (expected, {"no_label": 1})


def test_named_hateful_labels_lead_a_list_in_their_order(read):
    file = 'text,label\na,"rude,slur"\nb,rude\nc,joke\n'
    gold, _ = read({"a.csv": file}, None, hate_classes=["rude", "slur"])
    assert (gold.classes, gold.hate_classes) == (["rude", "slur", "joke"], ["rude", "slur"])


def test_merging_labels_takes_no_gap_for_a_no(read):
    file = "text,p,q,r,s\na,1,,0,1\nb,0,,1,1\nc,0,0,0,1\nd,,,,1\n"
    changes = {"label_map": {"p": "hate", "Q": "hate", "s": None}}
    gold, metrics = read({"a.csv": file}, "pqrs", **changes)
    assert (gold.classes, answers(gold)) == (["hate", "r"], {"a": "10", "b": "?1", "c": "00"})
    assert metrics["dropped"] == {"left_out_by_label_map": 1}


def test_a_list_of_only_dropped_labels_is_no_answer(read):
    file = 'text,label\na,p\nb,"q,unsure"\nc,unsure\nd,joke\n'
    gold, _ = read({"a.csv": file}, None, label_map={"unsure": None, "joke": "none"})
    assert answers(gold) == {"a": "10", "b": "01", "d": "00"}


def test_files_that_answer_different_labels_fill_each_others_gaps(read):
    files = {"one.csv": "text,Threat\na,1\nb,0\n", "two.jsonl": [{"text": "a", "insult": 0}]}
    files["three.csv"] = HEAD + BOTH_WAYS
    assert answers(read(files)[0]) == {"a": "10", "b": "0?"}


def test_a_name_that_was_escaped_for_a_spreadsheet_is_the_same_label(read):
    suggested = "id,text,threat,'@user,selection\n7,a,0,1,random\n"
    gold, _ = read(
        {"a.csv": "text,threat,@user\n" + BOTH_WAYS, "b.csv": suggested}, ["threat", "@user"]
    )
    assert (gold.classes, answers(gold)) == (["threat", "@user"], {"a": "01"})


def test_each_label_is_voted_on_by_those_who_judged_it(read):
    votes = "a,1,0,ann\na,0,,bob\na,,0,cy\na,,1,di\nb,1,1,ann\nb,0,1,ann\nx,1,0,cy\ny,0,1,cy\n"
    gold, _ = read({"a.csv": f"text,threat,insult,annotator\n{votes}"})
    assert answers(gold) == {"a": "10", "b": "01"}  # a tie is a yes; a later answer replaces
    assert answers(gold, column="shares")["a"] == "0.5 0.33"


def test_each_file_may_be_an_annotators(read):
    files = {"ann.csv": f"{HEAD}{BOTH_WAYS}a,1,1\n", "bob.csv": f"{HEAD}a,0,\n"}
    gold, _ = read(files | {"cy.csv": f"{HEAD}a,0,1\n"}, file_per_annotator=True)
    assert answers(gold) == {"a": "01"}


def test_ids_keep_their_labels_through_hydration(read, tmp_path):
    ids = dict(zip("abc", range(1231600000000000001, 1231600000000000004), strict=True))
    tweets = (json.dumps({"id": str(ids[text]), "text": text}) for text in "ab")
    (tmp_path / "archive.jsonl").write_text("\n".join(tweets))
    rows = "id,threat,insult\n{a},1,0\n{b},0,1\n{c},1,\n".format(**ids)
    gold, metrics = read({"a.csv": rows}, archives=[tmp_path / "archive.jsonl"])
    assert (answers(gold), metrics["dropped"]) == ({"a": "10", "b": "01"}, {"never_asked": 1})


def test_repeats_that_contradict_each_other_are_dropped(read):
    gold, metrics = read({"a.csv": f"{HEAD}{BOTH_WAYS}a,1,0\na,0,0\nb,1,1\nb,1,1\n"})
    assert answers(gold) == {"b": "11"}
    assert metrics["dropped"] == {"repeated_text": 1, "text_with_two_labels": 2}


@pytest.mark.parametrize("later", ["week-2.csv", "corrections.csv"])
def test_a_later_answer_replaces_only_the_labels_that_it_gives(read, later):
    files = {"week-1.csv": f"{HEAD}{BOTH_WAYS}a,1,1\nb,0,\nc,0,0\nd,0,0\n"}
    gold, _ = read(files | {later: f"{HEAD}a,,0\nb,,1\n"})
    assert answers(gold) == {"a": "10", "b": "01", "c": "00", "d": "00"}


def test_files_that_disagree_on_a_label_get_a_question(read):
    with pytest.raises(LongtailError, match=r"'insult=1' in .*'insult=0' in .*file_per_annotator"):
        read({"ann.csv": f"{HEAD}{BOTH_WAYS}a,1,1\n", "bob.csv": f"{HEAD}a,1,0\n"})


def test_a_gap_in_the_first_column_keeps_a_row_in_its_split(read):
    gold, _ = read({"a.csv": "text,threat,insult,split\nx,1,0,train\ny,0,1,train\na,,1,test\n"})
    assert answers(gold, gold.tests["custom"]) == {"a": "?1"}


def studio(text, *votes):
    results = ([{"from_name": "label", "value": {"choices": vote}}] for vote in votes)
    return {"data": {"text": text}, "annotations": [{"result": result} for result in results]}


def prodigy(text, label, answer):
    return {"text": text, "label": label, "answer": answer}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([studio("a", ["p", "q"], ["p"], ["p"]), studio("b", ["q"]), studio("c", ["q"])], "10"),
        ([{"text": "a", "label": {"p": 1}}, {"text": "b", "label": {"p": 0, "q": 1}}], "1?"),
        ([prodigy("a", "p", "accept"), prodigy("b", "p", "reject")], "1?"),
    ],
)
def test_exports_of_labelling_tools(read, rows, expected):
    more = [{"text": "x", "label": {"p": 0, "q": 0}}, {"text": "y", "label": {"p": 0, "q": 1}}]
    gold, _ = read({"a.jsonl": rows, "b.jsonl": more}, None, hate_classes=["p", "q"])
    assert answers(gold)["a"] == expected


@pytest.mark.parametrize(
    ("rows", "changes", "error"),
    [
        ("a,2,0\n", {}, "line 2.* counts votes.*data.cutoff"),
        ("a,(1),0\n", {}, "not 0, 1 or a share"),
        ("a,maybe,0\n", {}, "'maybe' for the label 'threat'"),
        ("a,1,\nb,,1\n", {}, "write 0 where it does not apply"),
        ("a,1,0\nb,0,0\n", {}, "no training post has the label 'insult'"),
        (BOTH_WAYS, {"label_map": {"thread": "x"}}, "got 'thread'; choose one of threat, insult"),
        (BOTH_WAYS, {"label_map": {"threat": "Neither"}}, "cannot be one"),
        (BOTH_WAYS, {"label_map": {"threat": "Text"}}, "cannot be called 'Text'"),
        (BOTH_WAYS, {"label_map": {"threat": "threat, violence"}}, "must hold no comma"),
        (BOTH_WAYS, {"label_map": {"threat": None}}, "1 labels"),
        (BOTH_WAYS, {"columns": ["threat", "insult", "slur"]}, "label 'slur'; check data.label_c"),
    ],
)
def test_faults_are_named(read, rows, changes, error):
    with pytest.raises(LongtailError, match=error):
        read({"a.csv": HEAD + rows}, **changes)


def from_python(texts, labels):
    columns, several = given_labels(labels)
    assert several
    keys = {"path": "posts", "join_labels": "separate", "label_column": list(columns)}
    settings = data_settings("custom", **keys)
    return build_gold(given_posts(texts, columns, settings), settings, Sources([], 0), 0)[0]


@pytest.mark.parametrize("kind", [dict, pa.table])
def test_python_columns(kind):
    gold = from_python([*"abc"], kind({"q": [1, 0, None], "p": np.array([0, 0.75, 0.25])}))
    assert (gold.classes, answers(gold)) == (["q", "p"], {"a": "10", "b": "01", "c": "?0"})


def test_python_lists():
    gold = from_python([*"abcd"], [("p", "q"), {"q"}, [], None])
    assert (gold.classes, answers(gold)) == (["p", "q"], {"a": "11", "b": "01", "c": "00"})


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_label_reaches_each_part_though_a_common_one_comes_first(seed):
    texts = [f"post {number}" for number in range(400)]
    labels = {"toxic": np.arange(400) < 200, "threat": np.arange(400) < 10}
    splits, metrics = draw_split(
        from_python(texts, labels), SPLIT.model_copy(update={"seed": seed})
    )
    assert [splits.truth(table)[:, 1].sum() for table in splits.tables] == [8, 1, 1]
    assert metrics["validation"] == {"toxic": 20, "threat": 1, "neither": 20}
    assert json.dumps(metrics["gaps"]) == '{"toxic": 0, "threat": 0}'


def test_annotators_agreement_is_the_mean_of_the_labels(read):
    # On threats they always agree. On insults they never do, which gives an alpha of -0.5.
    votes = "a,1,1,ann\na,1,0,bob\nb,0,0,ann\nb,0,1,bob\n"
    training = "".join(f"post {n},{n % 2},{n % 3 % 2}\n" for n in range(40))
    files = {"test.csv": f"text,threat,insult,annotator\n{votes}", "train.csv": HEAD + training}
    _, metrics = draw_split(read(files)[0], SPLIT)
    expected = {"posts": 2, "votes": 4, "alpha": 0.25, "macro_f1": 0.5}
    assert metrics["annotators"]["custom"] == expected
