import csv
import io
import re

import pyarrow.parquet as pq
import pytest

import longtail
from tests.building import INSULT, PRAISE, assert_one_line_error, command, python


def rows(result):
    assert result.returncode == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_predict_gives_a_row_for_each_line_of_stdin(trained):
    texts = [INSULT, "", PRAISE]
    answers = rows(command("predict", trained("linear"), "-", stdin="\n".join(texts)))
    assert list(answers[0]) == ["id", "label", "p_NOT", "p_OFF"]
    assert [answer["id"] for answer in answers] == ["1", "2", "3"]
    expected = longtail.load(trained("linear")).predict_proba(texts)[:, 1]
    assert [float(answer["p_OFF"]) for answer in answers] == list(expected)


def test_kept_columns_never_hide_the_prediction(trained, tmp_path):
    (tmp_path / "in.csv").write_text(f"Tweet ID;Label;Text\n0012;mine;{INSULT}\n")
    (answer,) = rows(command("predict", trained("linear"), tmp_path / "in.csv", "--keep-columns"))
    assert list(answer)[4:] == ["input_Label", "Text"]
    assert (answer["id"], answer["label"], answer["input_Label"]) == ("0012", "OFF", "mine")


def test_no_tweets_give_a_header(trained):
    assert command("predict", trained("linear"), "-", stdin="").stdout == "id,label,p_NOT,p_OFF\n"


def test_a_failed_run_leaves_the_earlier_output(trained, tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n" + "1,hi\n" * 9000 + "2,well, yes\n")
    (tmp_path / "out.csv").write_text("earlier")
    result = command("predict", trained("linear"), tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    assert_one_line_error(result, "in.csv", "line 9002")
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_label_joins_its_inputs_and_resumes(trained, tmp_path):
    (tmp_path / "a.txt").write_text(f"{INSULT}\n{PRAISE}\n")
    (tmp_path / "b.jsonl").write_text(f'{{"id": 77, "text": "{INSULT}"}}\n')
    arguments = ["label", trained("linear"), tmp_path / "a.txt", tmp_path / "b.jsonl"]
    arguments += ["-o", tmp_path / "out", "--shard-size", 2, "--engine", "exact"]
    assert command(*arguments).stdout == ""
    table = pq.read_table(tmp_path / "out").to_pydict()
    assert (table["id"], table["label"]) == (["1", "2", "77"], ["OFF", "NOT", "OFF"])
    assert "2 shards (2 already done)" in command(*arguments).stderr


def test_normalise_prints_a_line_for_each_tweet():
    table = 'id,text\n1,"Sooo\n#BigCats"\n2,@a\n3,é\n'
    result = python("-m", "longtail", "normalise", "-", stdin=table, PYTHONIOENCODING="ascii")
    assert (result.stdout, result.stderr) == ("so big cat\n\né\n", "")


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["predict", "docs", "README.md"], "docs is not a model folder"),
        (["predict", "MODEL", "absent.csv"], "absent.csv does not exist"),
        (["predict", "MODEL", "-", "--device", "tpu"], "choose one of auto, cpu, cuda"),
        (["predict", "MODEL", "-", "--device", "cuda:99"], "cuda:99 was asked for"),
        (["predict", "MODEL", "-", "-o", "out.docx"], "end its name with"),
        (["predict", "MODEL", "docs", "-o", "docs/a.csv"], "within the input"),
        (["label", "MODEL", "docs", "-o", "docs/out"], "within the input"),
    ],
)
@pytest.mark.slow
def test_mistakes_get_one_line(arguments, phrase, trained):
    arguments = [trained("cnn_gru") if word == "MODEL" else word for word in arguments]
    assert_one_line_error(command(*arguments, stdin=""), phrase)


def test_the_input_is_never_overwritten(trained, tmp_path):
    (tmp_path / "a.csv").write_text("text\nhi\n")
    result = command("predict", trained("linear"), tmp_path / "a.csv", "-o", tmp_path / "a.csv")
    assert_one_line_error(result, "is the input")


def test_help_loads_no_heavy_library():
    script = "import sys, longtail.cli.app; print({'torch', 'pyarrow', 'numpy'} & set(sys.modules))"
    assert python("-c", script).stdout == "set()\n"


def test_every_commands_help_has_an_example():
    names = re.findall(r"^  ([a-z]+)  ", command("--help").stdout, re.MULTILINE)
    assert {"init", "predict", "export"} < set(names)
    for name in names:
        assert re.search(f"Example: .*longtail {name} ", command(name, "--help").stdout)


def test_a_fault_in_labelled_rows_from_a_pipe_ends_in_one_line(trained):
    result = command("evaluate", trained("linear"), "-", stdin="id,text,label\n1,,OFF\n")
    assert_one_line_error(result, "standard input", "no row has text")


def test_a_row_without_text_is_not_evaluated(trained):
    result = longtail.evaluate(
        longtail.load(trained("linear")), [INSULT, PRAISE, " "], ["OFF", "NOT", "OFF"]
    )
    assert (result["rows"], result["dropped"]) == (2, {"empty_text": 1})
