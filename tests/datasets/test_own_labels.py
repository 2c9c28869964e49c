"""What users' labelled files can say: splits, votes, scores, and the exports of labelling tools."""

import json
import re
from collections import Counter
from itertools import permutations

import numpy as np
import pyarrow as pa
import pytest

import longtail
from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.core.params import Params
from longtail.datasets.annotations import against_the_others, krippendorff_alpha
from longtail.datasets.gold import load_gold
from longtail.datasets.hydration.settings import Sources
from longtail.datasets.preview import check_labelled_files
from longtail.datasets.settings import DataSettings, SplitSettings
from longtail.datasets.split import draw_split
from longtail.datasets.tables import reader
from longtail.training.examples import training_examples
from tests.building import ROOT, prepare

SHIPPED = Params(ROOT / "params.yaml")
SPLIT = SHIPPED.get("split", SplitSettings)


def load(raw=ROOT / "data", archives=(), **changes):
    settings = DataSettings(**SHIPPED.get("data", dict) | {"name": "custom"} | changes)
    return load_gold(settings, raw, Sources(archives, 0), 0.0)


@pytest.fixture
def own(tmp_path, cache_home):
    def own(files, **changes):
        for name, content in files.items():
            (path := tmp_path / "own" / name).parent.mkdir(parents=True, exist_ok=True)
            if not isinstance(content, str):
                content = (
                    json.dumps(content)
                    if name.endswith(".json")
                    else "\n".join(map(json.dumps, content))
                )
            path.write_text(content)
        return load(**{"path": str(tmp_path / "own")} | changes)

    return own


def labels(gold, table=None):
    rows = (gold.training if table is None else table).to_pylist()
    return {row["text"]: gold.classes[row["label"]] for row in rows}


def sides(gold):
    return ["".join(table["text"].to_pylist()) for table in gold.tables]


def table(texts, extra=""):
    rows = (f"{text},{['hate', 'none'][number % 2]}{extra}\n" for number, text in enumerate(texts))
    return "".join(rows)


HEAD = "text,label\n"
WITH_COLUMN = table("ab", ",Train") + table("cd", ",dev") + table("ef", ",TEST")
PAIRS = {
    f"{part}_{kind}.txt": content
    for part, texts in {"train": "a\nb", "val": "c\nd", "test": "e\nf"}.items()
    for kind, content in {"text": texts, "labels": "1\n0"}.items()
}
BY_NAME = {"train": "ab", "dev": "cd", "test": "ef"}


@pytest.mark.parametrize(
    "files",
    [
        {"all.csv": "text,label,split\n" + WITH_COLUMN},
        {"test_1.csv": "text,label,Data Set\n" + WITH_COLUMN},
        {f"hateval_{part}_en.csv": HEAD + table(texts) for part, texts in BY_NAME.items()},
        {f"{part}/0.csv": HEAD + table(texts) for part, texts in BY_NAME.items()},
        {
            f"{p}/{name}.txt": t[n]
            for p, t in BY_NAME.items()
            for n, name in enumerate(["hate", "none"])
        },
        {f"{part}/en/0.csv": HEAD + table(texts) for part, texts in BY_NAME.items()},
        {f"TownEval24_{part.title()}Data.csv": HEAD + table(t) for part, t in BY_NAME.items()},
        {f"town_eval_{part}.csv": HEAD + table(texts) for part, texts in BY_NAME.items()},
        {
            f"{name}.csv": HEAD + table(texts)
            for name, texts in {"GermEval": "ab", "my_dev": "cd", "my_test": "ef"}.items()
        },
        {
            "a.csv": "text,label,is_val,isTest\n"
            + (table("ab", ",0,0") + table("cd", ",1,") + table("ef", ",0,TRUE"))
        },
        {
            "a.csv": "text,label,is_dev,is_train\n"
            + (table("ab", ",0,1") + table("cd", ",1,0") + table("ef", ",0,0"))
        },
        {"a.csv": "text,label,usage\n" + WITH_COLUMN},
        {
            "a.csv": "text,label,is_val,test_flag\n"
            + (table("ab", ",f,N") + table("cd", ",t,N") + table("ef", ",f,Y"))
        },
        *(
            {name: HEAD + table(texts) for name, texts in zip(names, BY_NAME.values(), strict=True)}
            for names in (
                ("labels.csv", "my_dev_set.csv", "my_test_set.csv"),
                ("train.csv", "dev_test.csv", "held-out.csv"),
                ("split=train/0.csv", "split=val/0.csv", "split=test/0.csv"),
                ("Training Set/0.csv", "evaluation/0.csv", "test_data/0.csv"),
            )
        ),
        PAIRS | {"mapping.txt": "0\tnone\n1\thate"},
        {"train.csv": HEAD + table("ab"), "dev.csv": HEAD + table("cd")}
        | {"testset.tsv": "id\ttweet\nA1\te\nA2\tf\n", "gold.csv": "A2,none\nA1,hate\n"},
    ],
)
def test_a_stated_split_is_kept(files, own):
    gold, metrics = own(files)
    assert sorted(sides(gold)[0]) == ["a", "b"]
    assert sides(gold)[1:] == ["cd", "ef"]
    assert labels(gold, gold.tests["custom"]) == {"e": "hate", "f": "none"}
    assert metrics["own_split"] == {"validation": 2, "test": 2}
    assert sides(draw_split(gold, SPLIT, growing=True)[0]) == sides(gold)


def test_with_the_setting_off_a_stated_split_gets_a_warning(own, monkeypatch):
    warnings = []
    monkeypatch.setattr(log, "warning", warnings.append)
    gold, metrics = own({"a.csv": "text,label,split\n" + WITH_COLUMN}, own_split=False)
    assert (sides(gold), "own_split" in metrics) == (["abcdef", ""], False)
    assert "data.own_split is false" in warnings[0]


def test_names_and_columns_that_only_look_like_a_split_are_none(own):
    files = {"dev_forum.csv": "text,label,set\n" + table("ab", ",contrast")}
    assert sides(own(files | {"latest.csv": HEAD + table("cd")})[0]) == ["abcd", ""]


def test_rows_only_for_training_are_never_drawn(own, tmp_path):
    posts = [f"post {number}" for number in range(200)]
    (tmp_path / "more.csv").write_text(HEAD + table([f"made up {n}" for n in range(200)] + posts))
    alone = draw_split(own({"a.csv": HEAD + table(posts)})[0], SPLIT, growing=True)[0]
    gold, _ = own({}, training_only_path=str(tmp_path / "more.csv"))
    both = draw_split(gold, SPLIT, growing=True)[0]
    assert sides(both)[1:] == sides(alone)[1:]
    assert all(own.schema == alone.training.schema for own in both.tables)
    assert sum(text.startswith("made up") for text in labels(both)) == 200
    assert labels(both).keys().isdisjoint(labels(both, both.tests["custom"]))


def test_paths_take_lists_and_a_public_set_takes_a_users_test_file(tmp_path, cache_home):
    for name, texts in {"1": "ab", "2": "cd"}.items():
        (tmp_path / f"{name}.csv").write_text(HEAD + table(texts))
    paths = [str(tmp_path / "2.csv"), str(tmp_path / "1.csv")]
    assert sides(load(path=paths, test_path=paths[::-1])[0]) == ["cdab", "", "abcd"]
    (tmp_path / "davidson").mkdir()
    (tmp_path / "davidson/labeled_data.csv").write_text("class,tweet\n0,x\n2,y\n")
    with pytest.raises(LongtailError, match=r"'none', which training lacks.*'neither'"):
        load(tmp_path, name="davidson", test_path=paths)
    gold, _ = load(tmp_path, name="davidson", test_path=paths[0], label_map={"none": "neither"})
    assert labels(gold, gold.tests["custom"]) == {"c": "hate", "d": "neither"}


VOTES = {"a": ["hate", "none", "hate"], "b": ["none", "none"], "c": ["none", "hate"]}
LONG = [(text, who, vote) for text in VOTES for who, vote in enumerate(VOTES[text])]


def choices(*chosen, question="verdict", **more):
    return {"result": [{"from_name": question, "value": {"choices": list(chosen)}}], **more}


def with_a_draft(votes):
    statuses = ["draft", "discarded", *["submitted"] * len(votes)]
    return {"q.responses": ["none", "none", *votes], "q.responses.status": statuses}


def tasks(annotations):
    return [
        {"id": n, "data": {"text": t}, "annotations": own}
        for n, (t, own) in enumerate(annotations.items())
    ]


@pytest.mark.parametrize(
    ("files", "changes"),
    [
        ({"a.csv": "text,rater,label\n" + "".join(f"{t},{w},{v}\n" for t, w, v in LONG)}, {}),
        (
            {"a.csv": "text,r1,r2,r3\na,hate,none,hate\nb,none,,none\nc,none,hate,NA\n"},
            {"label_column": ["r1", "r2", "r3"], "join_labels": "votes"},
        ),
        (
            {"a.jsonl": [{"text": t, "labels": v} for t, v in VOTES.items()]},
            {"join_labels": "votes"},
        ),
        (
            {"a.jsonl": [{"text": t, "by": [{"said": v} for v in VOTES[t]]} for t in VOTES]},
            {"label_column": "by.said"},
        ),
        *(
            (
                {"a.jsonl": [{"text": t, "labels": written(v)} for t, v in VOTES.items()]},
                {"join_labels": "votes"},
            )
            for written in (
                ", ".join,
                lambda votes: str(tuple(votes)),
                lambda votes: "{" + ",".join(votes) + "}",
                lambda votes: dict(enumerate(votes)),
            )
        ),
        *(
            (
                {"a.jsonl": [{"text": t, **columns(v)} for t, v in VOTES.items()]},
                {"label_column": "q.responses"},
            )
            for columns in (
                with_a_draft,
                lambda votes: {name: str(own) for name, own in with_a_draft(votes).items()},
                lambda votes: {
                    "q": dict(
                        zip(("responses", "status"), with_a_draft(votes).values(), strict=True)
                    )
                },
            )
        ),
        (
            {
                f"{n}.jsonl": [{"text": t, "label": v, "rater": w} for t, w, v in LONG if w == n]
                for n in range(3)
            },
            {},
        ),
        ({"a.json": tasks({text: list(map(choices, VOTES[text])) for text in VOTES})}, {}),
        (
            {
                f"{n}.jsonl": [{"text": t, "label": [v]} for t, w, v in LONG if w == n]
                for n in range(3)
            },
            {"file_per_annotator": True},
        ),
    ],
)
def test_annotators_rows_become_posts_with_vote_shares(files, changes, own):
    gold, metrics = own(files, **changes)
    assert labels(gold) == {"a": "hate", "b": "none", "c": "hate"}
    np.testing.assert_allclose(
        gold.training["shares"].to_pylist(), [[2 / 3, 1 / 3], [0, 1], [0.5, 0.5]]
    )
    assert gold.training["votes"].to_pylist() == [3, 2, 2]
    assert metrics["dropped"]["counted_as_a_vote"] == 4


def test_a_repeated_text_is_one_test_row_and_a_contradiction_is_none(own, tmp_path):
    (tmp_path / "test.csv").write_text(HEAD + "c,hate\n" * 5 + "d,none\ne,hate\ne,none\n")
    gold, metrics = own({"a.csv": HEAD + table("ab")}, test_path=str(tmp_path / "test.csv"))
    assert sides(gold)[2] == "cd"
    assert metrics["dropped"] == {"repeated_text": 4, "text_with_two_labels": 2}


def test_ids_that_turn_out_to_have_one_text_are_one_post(own, tmp_path):
    ids = [10**18 + number for number in (1, 2, 3)]
    lines = (json.dumps({"id": str(i), "text": text}) for i, text in zip(ids, "aab", strict=True))
    (tmp_path / "archive.jsonl").write_text("\n".join(lines))
    content = "id,label\n{},hate\n{},hate\n{},none\n".format(*ids)
    assert sides(own({"a.csv": content}, archives=[tmp_path / "archive.jsonl"])[0])[0] == "ab"


def test_scores_take_the_cut_off(own):
    files = {"a.csv": "text;label\na;1.0\nb;0,5\nc;0.2\nd;0\ne;NA\nf;0.2\nf;0.9\n"}
    gold, metrics = own(files)
    assert (labels(gold), gold.hate_classes) == (dict(zip("abcdf", "11001", strict=True)), ["1"])
    assert [shares[1] for shares in gold.training["shares"].to_pylist()] == [1, 0.5, 0.2, 0, 0.55]
    assert metrics["cutoff"] == 0.5
    assert "".join(labels(own(files, cutoff=0.6)[0]).values()) == "10000"


def test_fractions_that_the_user_names_stay_classes(own):
    files = {"a.csv": HEAD + "a,0\nb,0.5\nc,1\n"}
    assert own(files, hate_classes=[0.5, 1])[0].classes == ["0", "0.5", "1"]
    assert own(files, hate_classes=[1], cutoff=None)[0].classes == ["0", "0.5", "1"]


def test_any_of_several_flags(own):
    content = "comment_text,toxic,threat\na,0,1\nb,0,0\nc,1.0,TRUE\nd,-1,-1\ne,0,\nf,,1\n"
    gold, metrics = own({"a.csv": content}, label_column=["toxic", "threat"])
    assert (labels(gold), gold.hate_classes) == (dict(zip("abcf", "1011", strict=True)), ["1"])
    assert metrics["dropped"] == {"no_label": 2}


def prodigy(text, answer, **more):
    return {"text": text, "answer": answer, "_input_hash": 1, **more}


EXPECTED = {"a": "hate", "b": "none"}
LABEL_STUDIO = {
    "a": [choices("hate")],
    "b": [choices("hate", was_cancelled=True), choices("none")],
    "c": [],
}
FLAT = "annotation_id,annotator,created_at,id,lead_time,verdict,text,updated_at\n"


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": tasks(LABEL_STUDIO)},
        {
            "a.json": [
                task | {"data": task["data"] | {"label": "old"}} for task in tasks(LABEL_STUDIO)
            ]
        },
        {
            "a.csv": FLAT
            + '1,1,x,1,2.5,"{""choices"": [""hate""]}",a,x\n2,1,x,2,3,none,b,x\n,,,3,,,c,\n'
        },
        {
            "a.jsonl": [
                {"text": t, "label": v} for t, v in [("a", ["hate"]), ("b", ["none"]), ("c", [])]
            ]
        },
        {
            "a.jsonl": [
                {"data": t, "label": v} for t, v in [("a", ["hate"]), ("b", ["none"]), ("c", [])]
            ]
        },
        {"a.csv": HEAD + "a,['hate']\nb,['none']\nc,[]\n"},
        {
            "a.jsonl": [
                prodigy("a", "accept", label="hate"),
                prodigy("b", "accept", label="none"),
                prodigy("c", "reject", label="hate"),
            ]
        },
        {
            "a.jsonl": [
                prodigy("a", "accept", accept=["hate"]),
                prodigy("b", "accept", accept=["none"]),
                prodigy("c", "ignore", accept=["none"]),
            ]
        },
    ],
)
def test_the_exports_of_labelling_tools_need_no_options(files, own):
    gold, metrics = own(files)
    assert (labels(gold), metrics["dropped"]) == (EXPECTED, {"no_label": 1})


def test_prodigys_answers_count_across_annotators_and_files(own):
    def asked(label, answers):
        return [prodigy(t, answer, label=label, _session_id=who) for t, who, answer in answers]

    hate = [("a", 1, "accept"), ("b", 1, "accept"), ("b", 2, "reject"), ("b", 3, "reject")]
    spam = [("a", 1, "reject"), ("c", 1, "reject"), ("d", 1, "reject")]
    files = {"1.jsonl": asked("hate", [*hate, ("c", 1, "reject")]), "2.jsonl": asked("spam", spam)}
    assert labels(own(files)[0]) == {"a": "hate", "b": "none", "c": "none"}


def test_an_accepted_choice_of_nothing_is_a_class_and_answer_may_be_the_label(own):
    rows = [prodigy("a", "accept", accept=["hate"]), prodigy("b", "accept", accept=[])]
    assert labels(own({"a.jsonl": rows})[0]) == EXPECTED
    files = {"a.jsonl": [prodigy("a", "reject"), prodigy("b", "accept")]}
    assert labels(own(files, label_column="answer", hate_classes="reject")[0])["a"] == "reject"


def test_a_kaggle_folder_takes_its_test_labels_from_their_own_file(own):
    files = {
        "train.csv": "id,comment_text,toxic,threat\nf1,a,1,0\nf2,b,0,0\n",
        "test.csv": "id,comment_text\nf3,c\nf4,d\nf5,e\n",
        "test_labels.csv": "id,toxic,threat\nf3,0,1\nf4,0,0\nf5,-1,-1\n",
        "sample_submission.csv": "id,toxic,threat\nf3,0.5,0.5\nf4,0.5,0.5\nf5,0.5,0.5\n",
    }
    gold, _ = own(files, label_column=["toxic", "threat"])
    assert labels(gold, gold.tests["custom"]) == {"c": "1", "d": "0"}


def test_comments_on_one_post_are_not_votes_on_it(own):
    rows = "".join(f"{10**18 + 1},{row}" for row in table("abcd").splitlines(keepends=True))
    assert sides(own({"a.csv": "post_id,comment,label\n" + rows})[0])[0] == "abcd"


def test_rejecting_prodigys_only_label_is_a_class(own):
    answers = zip("abc", ["accept", "reject", "ignore"], strict=True)
    gold, _ = own({"a.jsonl": [prodigy(text, answer, label="HATE") for text, answer in answers]})
    assert (labels(gold), gold.hate_classes) == ({"a": "HATE", "b": "not_HATE"}, ["HATE"])


SEVERAL = {
    "a.jsonl": [{"text": "a", "label": ["sexism", "racism"]}, {"text": "b", "label": ["none"]}]
}
TWO_QUESTIONS = {
    "a": [choices("hate")],
    "b": [choices("none")],
    "c": [choices("x", question="topic")],
}


@pytest.mark.parametrize(
    ("files", "message", "remedy"),
    [
        (
            SEVERAL,
            r"at once, 'racism\+sexism'",
            {"label_map": {"racism": "hate", "sexism": "hate"}},
        ),
        (
            {"a.csv": HEAD + "a,0.7\nb,0\nc,skip\n"},
            "scores from 0 to 1, but some are 'skip'",
            {"label_map": {"skip": None, 1: "hate", 0: "none"}},
        ),
        (
            {"a.csv": HEAD + "a,['hate' 'none' 'hate']\nb,['none' 'none']\n"},
            "several labels at once",
            {"join_labels": "votes"},
        ),
        (
            {"a.csv": HEAD + "a,hate#rude\nb,none\n"},
            "several labels",
            {"label_map": {"rude": None}},
        ),
        (
            {"a.csv": "annotation_id,lead_time,label,sentiment,text\n1,1,x,hate,a\n2,1,y,none,b\n"},
            "could be in 'label', 'sentiment'",
            {"label_column": "sentiment"},
        ),
        (
            {"a.csv": HEAD + 'a,"racism,sexism"\na,racism\na,sexism\nb,none\n'},
            "several labels at once, 'racism,sexism'",
            {"label_map": {"racism": "hate", "sexism": "hate"}},
        ),
        (
            {"a.csv": HEAD + 'a,"hate,hate,none"\nb,"none,none,none"\n'},
            "several labels at once",
            {"join_labels": "votes"},
        ),
        (
            {
                f"rater_{n}.csv": HEAD + f"a,{v}\nb,none\n"
                for n, v in enumerate(["hate"] * 2 + ["none"])
            },
            "'a' is 'hate' in .*rater_0.csv and 'none' in .*rater_2.csv.*data.file_per_annotator",
            {"file_per_annotator": True},
        ),
        (
            {"a.csv": "text,label,is_test\na,hate,0\nb,none,0\nb,none,maybe\n"},
            "line 4 has no yes or no in 'is_test'.*data.own_split to false",
            {"own_split": False},
        ),
        (
            {"a.csv": "text,label,is_test\na,hate,\nb,none,x\n"},
            "line 3 has no yes or no in 'is_test'",
            {"own_split": False},
        ),
        (
            {"a.csv": HEAD + "a,hate\n", "ab_test_posts.csv": HEAD + "b,none\n"},
            "ab_test_posts.csv: it may be your test set.*data.own_split to false",
            {"own_split": False},
        ),
        (
            {
                f"2026-01-0{n}_{name}.csv": HEAD + f"a,{vote}\nb,none\n"
                for n, (name, vote) in enumerate({"x": "hate", "y": "hate", "z": "none"}.items(), 1)
            },
            "'a' is 'hate' in .*_x.csv and 'none' in .*_z.csv.*data.file_per_annotator",
            {"file_per_annotator": True},
        ),
        (SEVERAL, "data.label_map", {"label_map": {"racism+sexism": "hate"}}),
        (
            {"a.csv": "text,target,is_hate\na,cooks,hate\nb,cooks,none\n"},
            "could be in 'target', 'is_hate'",
            {"label_column": "is_hate"},
        ),
        (
            {"a.json": tasks(TWO_QUESTIONS)},
            "could be in 'annotations.verdict', 'annotations.topic'",
            {"label_column": "annotations.verdict"},
        ),
        (
            {"a.jsonl": [{"text": t, "meta": {"gold": v}} for t, v in EXPECTED.items()]},
            "these are here: 'meta.gold'",
            {"label_column": "meta.gold"},
        ),
        (
            {"a.csv": "text,label,split\na,hate,train\nb,none,train\nb,none,spare\n"},
            "line 4 has the split 'spare'.*data.own_split to false",
            {"own_split": False},
        ),
    ],
)
def test_a_doubt_is_asked_about_and_the_remedy_works(files, message, remedy, own):
    with pytest.raises(LongtailError, match=message):
        own(files)
    assert labels(own(files, **remedy)[0]) == EXPECTED


def test_a_comma_in_a_classs_name_parts_nothing(own):
    gold, _ = own({"a.csv": HEAD + 'a,"hate, veiled"\nb,hate\n'}, hate_classes="hate")
    assert gold.classes == ["hate", "hate, veiled"]


@pytest.mark.parametrize(
    ("columns", "cutoff", "expected"),
    [(["x", "y"], 2, "1100"), (["x", "y"], 1, "1110"), (["x", "y"], 3, "1000"), ("y", 2, "0100")],
)
def test_counts_of_votes_take_the_cut_off(columns, cutoff, expected, own):
    files = {"a.csv": "text,x,y\na,3.0,0.0\nb,0,2\nc,1,1\nd,0,0\n"}
    gold, _ = own(files, label_column=columns, cutoff=cutoff)
    assert ("".join(labels(gold).values()), gold.hate_classes) == (expected, ["1"])


def test_counts_of_votes_ask_for_a_cut_off(own):
    with pytest.raises(LongtailError, match=r"line 2 has '3'.*data\.cutoff, such as 2"):
        own({"a.csv": "text,x,y\na,3,0\n"}, label_column=["x", "y"])


def test_scores_refuse_a_cut_off_above_one(own):
    with pytest.raises(LongtailError, match="must be at most 1"):
        own({"a.csv": HEAD + "a,0.7\nb,0.1\n"}, cutoff=50)


def test_a_column_that_calls_most_rows_valid_is_no_split(own):
    files = {"a.csv": "text,label,is_valid\n" + table("abcd", ",1") + table("ef", ",0")}
    assert sides(own(files)[0]) == ["abcdef", ""]


def test_a_saved_hugging_face_data_set_is_read_without_its_notes(own, tmp_path):
    for name, texts in {"train/data-0": "ab", "test/data-0": "cd", "train/cache-1": "xy"}.items():
        rows = pa.table({"text": list(texts), "label": ["hate", "none"]})
        (path := tmp_path / "own" / f"{name}.arrow").parent.mkdir(parents=True, exist_ok=True)
        with pa.ipc.new_stream(str(path), rows.schema) as stream:
            stream.write(rows)
    notes = ("dataset_dict.json", "train/state.json", "train/dataset_info.json", "LICENSE_A.txt")
    assert sides(own(dict.fromkeys(notes, '{"a": 1}'))[0]) == ["ab", "", "cd"]


@pytest.mark.parametrize("column", [None, "annotations.result.value.choices"])
def test_ground_truth_and_a_persons_last_annotation_win(column, own):
    answers = {
        "a": [choices("none"), choices("hate", ground_truth=True), choices("none")],
        "b": [choices("hate", completed_by=1), choices("none", completed_by=1)],
    }
    assert labels(own({"a.json": tasks(answers)}, label_column=column)[0]) == EXPECTED


@pytest.mark.parametrize(
    "rows",
    [
        "b,hate,m,\nb,none,m,\n",
        "b,none,m,2026-01-02\nb,hate,m,2026-01-01\n",
        "b,none,m,2026-01-01 14:00\nb,hate,m,2026-01-01 9:00\n",
        "b,none,m,02/01/2026\nb,hate,m,01/01/2026\n",
        "b,none,m,46024\nb,hate,m,46023.5\n",
        "b,none,m,1767300000000\nb,hate,m,1767200000\n",
    ],
)
def test_a_persons_later_answer_replaces_their_earlier_one(rows, own):
    content = f"text,label,moderator,decided_at\na,hate,m,\na,none,n,\n{rows}"
    assert labels(own({"a.csv": content})[0]) == EXPECTED


def test_answers_whose_order_depends_on_the_form_of_dates_are_asked_about(own):
    with pytest.raises(LongtailError, match="write when 'm' gave each"):
        own({"a.csv": "text,label,rater,date\na,hate,m,01/02/2026\na,none,m,02/01/2026\n"})


def test_a_post_that_most_raters_left_out_is_left_out(own):
    votes = {"a": ["hate", "unsure"], "b": ["none"], "c": ["unsure", "hate", "unsure"]}
    rows = [{"text": text, "labels": own} for text, own in votes.items()]
    gold, metrics = own({"a.jsonl": rows}, join_labels="votes", label_map={"unsure": None})
    assert (labels(gold), metrics["dropped"]) == (EXPECTED, {"left_out_by_label_map": 4})


OLD_AUDIT = "id,text,label,suggested,p_label,conflicts_with\n"
AUDIT = "id,text,label,suggested,p_label,conflicts_with,was\n"
POSTS = (
    "text,label,split,author,date\n" + table("ab", ",train,,") + table("cd", ",test,ann,2026-01-05")
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(
            (name, content)
            for name in ("0.csv", "zz.csv", "week-0.csv", "train_doubts.csv")
            for content in (
                AUDIT + "3,c,none,none,0.1,,hate\n1,a,hate,none,0.2,,hate\n",
                OLD_AUDIT + "3,c,none,none,0.1,\n1,a,hate,none,0.2,\n",
            )
        ),
        ("corrections.csv", HEAD + "c,none\n"),
        ("week-10.csv", HEAD + "c,none\n"),
        ("week-9b.csv", HEAD + "c,none\n"),
    ],
)
def test_a_corrected_post_keeps_its_split_author_and_date(name, content, own):
    gold, metrics = own({"week-9.csv": POSTS, name: content})
    tested = {row["text"]: row for row in gold.tests["custom"].to_pylist()}
    assert (labels(gold), labels(gold, gold.tests["custom"])["c"]) == (EXPECTED, "none")
    assert (tested["c"]["author"], tested["c"]["date"]) == ("ann", "2026-01-05")
    assert metrics["dropped"] == {"replaced_by_a_later_file": 1}


def listing(tmp_path, *names):
    return [str(tmp_path / "own" / name) for name in names]


@pytest.mark.parametrize(
    "names", [("a.csv", "b.csv"), ("b.csv", "a.csv"), ("week-2.csv", "week-1.csv")]
)
def test_a_file_listed_later_changes_only_the_label(names, own, tmp_path):
    files = dict(zip(names, (POSTS, HEAD + "c,none\n"), strict=True))
    gold, metrics = own(files, path=listing(tmp_path, *names))
    tested = {row["text"]: row for row in gold.tests["custom"].to_pylist()}
    assert (labels(gold), labels(gold, gold.tests["custom"])["c"]) == (EXPECTED, "none")
    assert (tested["c"]["author"], tested["c"]["date"]) == ("ann", "2026-01-05")
    assert metrics["dropped"] == {"replaced_by_a_later_file": 1}


@pytest.mark.parametrize("names", list(permutations(["hate.csv", "none.csv", "spam.csv"])))
def test_the_last_of_the_listed_files_wins(names, own, tmp_path):
    files = {name: f"{HEAD}{name},{name[:4]}\nc,{name[:4]}\n" for name in names}
    assert labels(own(files, path=listing(tmp_path, *names))[0])["c"] == names[-1][:4]


def test_a_list_orders_its_folders_but_not_the_files_in_one(own, tmp_path):
    files = {"old/x.csv": HEAD + "a,hate\nb,none\nc,hate\n", "old/y.csv": HEAD + "c,none\n"}
    files |= {"new.csv": HEAD + "c,none\n"}
    assert labels(own(files, path=listing(tmp_path, "old", "new.csv"))[0])["c"] == "none"
    with pytest.raises(LongtailError, match=r"in \S+x.csv and 'none' in \S+y.csv; if each file"):
        own(files, path=listing(tmp_path, "new.csv", "old"))


@pytest.mark.parametrize("by_column", [True, False])
def test_listed_annotators_files_are_still_votes(by_column, own, tmp_path):
    head = f"text,label,{'annotator' if by_column else 'note'}\n"
    answers = {"x": "hate", "y": "hate", "z": "none"}
    files = {f"{n}.csv": f"{head}b,none,{n}\nc,{label},{n}\n" for n, label in answers.items()}
    gold, _ = own(files, path=listing(tmp_path, *files), file_per_annotator=not by_column)
    assert labels(gold) == {"b": "none", "c": "hate"}


def test_replacing_most_of_a_file_in_a_series_gets_a_warning(own, monkeypatch):
    warnings = []
    monkeypatch.setattr(log, "warning", lambda message, *values: warnings.append(message % values))
    gold, _ = own({"v1.csv": HEAD + "a,none\nb,hate\n", "v2.csv": HEAD + table("ab")})
    assert labels(gold) == EXPECTED
    assert len(warnings) == 1
    assert re.search(r"replace most labels of \S+v1.csv", warnings[0])


def test_a_listed_file_that_labels_most_posts_again_is_asked_about(own, tmp_path):
    files = {"x.csv": HEAD + "a,none\nb,none\n", "y.csv": HEAD + table("ab")}
    with pytest.raises(LongtailError, match="if each file is an annotator's"):
        own(files, path=listing(tmp_path, *files))
    path = listing(tmp_path, "x.csv", "corrections.csv")
    assert labels(own({"corrections.csv": files["y.csv"]}, path=path)[0]) == EXPECTED


def test_the_order_of_a_commands_files_decides_no_label(tmp_path):
    for name, rows in {"x.csv": table("abcd"), "y.csv": "a,none\n" + table("efgh")}.items():
        (tmp_path / name).write_text(HEAD + rows)
    with pytest.raises(LongtailError, match="pass --file-per-annotator"):
        check_labelled_files({"path": sorted(tmp_path.glob("*.csv"))}, {})


@pytest.mark.parametrize("votes", ["1 1 0", "1/1/0"])
def test_digits_need_no_commas_to_be_votes(votes, own):
    gold, _ = own({"a.csv": f"{HEAD}a,{votes}\nb,0\n"}, join_labels="votes", hate_classes=1)
    assert labels(gold) == {"a": "1", "b": "0"}


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("AssignmentStatus", "Approved", "Rejected"),
        ("ASSIGNMENT:status", "APPROVED", "REJECTED"),
        ("_tainted", "false", "true"),
        ("status", "Validated", "Discarded"),
    ],
)
def test_an_answer_that_was_not_accepted_is_no_vote(column, good, bad, own):
    content = f"text,label,{column}\n" + table("ab", f",{good}") + f"a,none,{bad}\n" * 2
    assert labels(own({"a.csv": content})[0]) == EXPECTED


@pytest.mark.parametrize(
    "header",
    [
        "mod,created_utc,note",
        "mod,created,note",
        "Reviewed By,decision_time,note",
        "WorkerId,SubmitTime,note",
        "moderator_username,decided_at,created_at",
    ],
)
def test_a_log_that_lists_the_newest_answer_first_keeps_that(header, own):
    rows = "a,hate,m,2026-01-01,\nb,none,m,2026-01-02,\nb,hate,m,2026-01-01,\n"
    assert labels(own({"a.csv": f"text,label,{header}\n{rows}"})[0]) == EXPECTED


def test_cancelled_ground_truth_does_not_count(own):
    cancelled = choices("none", ground_truth=True, was_cancelled=True)
    answers = {"a": [choices("hate"), cancelled], "b": [choices("none")]}
    assert labels(own({"a.json": tasks(answers)})[0]) == EXPECTED


@pytest.mark.parametrize(
    ("above", "below"),
    [("(string),(0/1)\n", ""), ("str,int\n", ""), ("", "Total,2\n"), ("", "TOTAL:,=SUM(B2:B4)\n")],
)
def test_rows_of_units_or_totals_are_no_posts(above, below, own):
    gold, _ = own({"a.csv": f"{HEAD}{above}a,1\nb,0\nTotal,1\n{below}"}, hate_classes=1)
    assert labels(gold) == {"a": "1", "b": "0", "Total": "1"}


def test_the_limit_on_labelled_rows_holds_for_pythons_lists(monkeypatch):
    monkeypatch.setattr(reader, "MAX_LABELLED_ROWS", 3)
    with pytest.raises(LongtailError, match="list of texts takes the labelled input over"):
        longtail.fit(list("abcd"), ["hate", "none"] * 2, "linear")


@pytest.mark.parametrize("names", list(permutations("xyz")))
@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([("hate", "hate"), ("hate", "none")], "none"),
        ([("hate", "none"), ("none", "hate")], "hate"),
        ([("hate", "none"), ("none", "spam")], "spam"),
    ],
)
def test_successive_audits_apply_in_their_own_order(edits, expected, names, own):
    audits = [AUDIT + f"1,c,{label},none,0.1,,{was}\n" for was, label in edits]
    contents = [HEAD + table("abc"), *audits]
    files = {f"{name}.csv": content for name, content in zip(names, contents, strict=True)}
    assert labels(own(files)[0]) == EXPECTED | {"c": expected}


def test_an_audit_cut_down_to_text_and_label_still_matches_its_posts(own):
    files = {"a.csv": HEAD + "@a,hate\nb,hate\nc,none\n", "corrections.csv": HEAD + "'@a,none\n"}
    assert labels(own(files)[0]) == {"@a": "none", "b": "hate", "c": "none"}


def test_corrections_that_disagree_are_asked_about(own):
    files = {f"{label}.csv": AUDIT + f"1,a,{label},none,0.1,,hate\n" for label in ("none", "spam")}
    with pytest.raises(LongtailError, match="remove the wrong correction"):
        own(files | {"a.csv": HEAD + table("ab")})


@pytest.mark.parametrize(
    "audit", [AUDIT + "2,b,hate,none,0.1,,hate", OLD_AUDIT + "2,b,hate,none,0.1,"]
)
def test_an_unedited_row_of_an_audit_undoes_no_later_label(audit, own):
    files = {"2026-01.csv": HEAD + "a,hate\nb,hate\n", "2026-02.csv": HEAD + "b,none\n"}
    assert labels(own(files | {"z.csv": audit})[0]) == EXPECTED


def test_an_audit_applies_to_files_with_other_columns_and_a_test_file(own, tmp_path):
    (tmp_path / "held.csv").write_text("said,verdict\nc,hate\nd,hate\n")
    files = {"a.csv": "said,verdict\n" + table("ab"), "b.csv": AUDIT + "1,d,none,none,0.1,,hate\n"}
    given = {"text_column": "said", "label_column": "verdict"}
    gold, _ = own(files, test_path=str(tmp_path / "held.csv"), **given)
    assert (labels(gold), labels(gold, gold.tests["custom"])) == (
        EXPECTED,
        {"c": "hate", "d": "none"},
    )


def test_a_correction_overrules_the_annotators_files(own):
    files = {f"{name}.csv": HEAD + "a,hate\nb,hate\n" for name in "xy"}
    files["a.csv"] = AUDIT + "2,b,none,none,0.1,,hate\n"
    assert labels(own(files, file_per_annotator=True)[0]) == EXPECTED


def test_a_lone_surrogate_in_pythons_values_is_read_as_in_a_file():
    texts = [f"{word} \ud83d number {n}" for n in range(40) for word in ("vermin", "teapot")]
    given = ["bad\udc80", "fine"] * 40
    model = longtail.fit(texts, given, "linear", hate_classes=["bad\udc80"])
    assert list(model.classes_) == ["bad\ufffd", "fine"]
    assert longtail.evaluate(model, texts, given)["macro_f1"] == 1


def test_soft_labels_weigh_each_vote_as_a_row_of_its_class(own, tmp_path):
    gold, _ = own({"a.csv": HEAD + "a,0.75\nb,0\nc,0\nd,0.25\n"})
    gold = gold.with_tables([t.append_column("light", t["text"]) for t in gold.tables])
    recipe = prepare(tmp_path, {"model.arch": "linear", "train.soft_labels": True})
    found = training_examples(recipe, gold)
    # One post in four is in class 1, so a vote for it weighs three times as much.
    weighted = np.array([[0.25, 2.25], [1, 0], [1, 0], [0.75, 0.75]])
    np.testing.assert_allclose(found.targets * found.weights[:, None], weighted / 1.5, rtol=1e-6)
    hard = training_examples(recipe.model_copy(update={"soft_labels": False}), gold)
    assert hard.targets[:, 1].tolist() == [1, 0, 0, 0]


def test_alpha_is_that_of_counting_every_pair_of_votes():
    random = np.random.default_rng(0)
    posts = [random.choice(3, random.integers(2, 6), p=[0.7, 0.2, 0.1]) for _ in range(30)]
    within = sum((a != b) / (len(post) - 1) for post in posts for a, b in permutations(post, 2))
    votes = np.concatenate(posts)
    between = sum(a != b for a, b in permutations(votes, 2)) / (len(votes) - 1)
    counts = np.array([np.bincount(post, minlength=3) for post in posts])
    assert krippendorff_alpha(counts) == pytest.approx(1 - within / between)


def test_a_vote_is_scored_against_the_majority_of_the_others():
    # Of two votes against one, each of the two faces a tie, and the third faces both.
    np.testing.assert_allclose(against_the_others(np.array([[2, 1]])), [[1 / 3, 1 / 3], [1 / 3, 0]])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "changes", "listed", "tests"),
    [
        ("olid/olid-training-v1.0.tsv", {"label_column": "subtask_a"}, [8840, 4400], []),
        (["olid/testset-levela.tsv", "olid/labels-levela.csv"], {}, [620, 240], []),
        (
            ["offenseval2020/test_a_tweets.tsv", "offenseval2020/englishA-goldlabels.csv"],
            {},
            [2807, 1080],
            [],
        ),
        ("davidson", {"hate_classes": 0}, [1430, 19190, 4163], []),
        ("edos", {"label_column": "label_sexist"}, [16000 - 3884, 3884], [4000]),
        ("hatemoji", {"hate_classes": 1}, [4728 + 591], [593]),
        ("measuring", {"hate_classes": 1}, [20692 + 500], [2000]),
        ("hatecheck", {"text_column": "test_case"}, [2563, 1165], []),
        (
            "moderation",
            {"text_column": "prompt", "label_column": "H", "hate_classes": 1},
            [609, 162],
            [],
        ),
    ],
)
def test_real_sets_load_as_a_users_own_files(path, changes, listed, tests, mirror, cache_home):
    paths = [str(mirror / name) for name in ([path] if isinstance(path, str) else path)]
    gold, metrics = load(path=paths, **changes)
    found = list(metrics["listed"].values())
    assert (found if listed[1:] else [sum(found)]) == listed
    assert [len(test) for test in gold.tests.values()] == tests


@pytest.mark.slow
def test_dynahates_overlapping_files_go_by_their_column(mirror, cache_home):
    gold, _ = load(path=str(mirror / "dynahate"), hate_classes=1)
    assert [len(part) for part in gold.tables] == [29_420, 3660, 3681]
    assert Counter(gold.training["label"].to_pylist())[1] == 15_856
