"""`longtail init` with a user's files: what it says, and what it sets."""

import pytest
import yaml

from tests.building import assert_one_line_error, command, sample_rows
from tests.projects import Project

FLAGS = "comment_text,toxic,threat,part\nhello there,0,1,train\nbye,0,0,train\nso,1,1,test\n"


def init(folder, *options):
    return command("init", folder / "project", *options)


def test_init_says_how_it_read_the_files_and_records_its_options(tmp_path):
    (tmp_path / "a.csv").write_text(FLAGS)
    (tmp_path / "b.csv").write_text(FLAGS.replace("bye", "farewell"))
    files = ["--data", tmp_path / "a.csv", "--data", tmp_path / "b.csv"]
    columns = ["--label-column", "toxic", "--label-column", "threat", "--split-column", "part"]
    said = init(tmp_path, *files, *columns, "--encoding", "ascii", "--encoding", "utf-8").stderr
    assert "--encoding takes one value" in said
    assert "--data takes" not in said
    assert "text from 'comment_text'" in said
    assert "label from 'toxic' and 'threat'" in said
    assert "its first row has text 'hello there', label '1'" in said
    assert 'training: 2 posts labelled "0", 1 post labelled "1"' in said
    data = yaml.safe_load((tmp_path / "project/params.yaml").read_text())["data"]
    assert data["path"] == ["../a.csv", "../b.csv"]
    assert (data["label_column"], data["own_split"]) == (["toxic", "threat"], True)


@pytest.mark.parametrize(
    ("options", "recorded"),
    [
        (["--language", "es"], "es"),
        (["--language", "en, de", "--language", "fr"], ["en", "de", "fr"]),
    ],
)
def test_init_records_every_language(options, recorded, tmp_path):
    (tmp_path / "a.csv").write_text("text,label\nhello,none\nbye,hate\n")
    assert init(tmp_path, "--data", tmp_path / "a.csv", *options).returncode == 0
    data = yaml.safe_load((tmp_path / "project/params.yaml").read_text())["data"]
    assert data["language"] == recorded


def test_init_refuses_a_name_among_the_language_codes(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\nhello,none\nbye,hate\n")
    refused = init(tmp_path, "--data", tmp_path / "a.csv", "--language", "en,german")
    assert_one_line_error(refused, "--language", "german")


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        ("text,label\na,\"['x', 'hate']\"\nb,none\n", ["--label-map", "x="]),
        ("text,label\na,\"['none', 'hate', 'hate']\"\nb,none\n", ["--join-labels", "votes"]),
        ("text,label,split\na,hate,train\nb,none,train\nc,none,spare\n", ["--no-own-split"]),
    ],
)
def test_an_error_names_an_option_of_init_that_mends_it(content, remedy, tmp_path):
    (tmp_path / "a.csv").write_text(content)
    refused = init(tmp_path, "--data", tmp_path / "a.csv")
    assert refused.returncode == 1
    assert remedy[0] in refused.stderr.splitlines()[-1]
    assert not (tmp_path / "project").exists()
    assert init(tmp_path, "--data", tmp_path / "a.csv", *remedy).returncode == 0


def test_a_bad_value_is_one_line(tmp_path):
    (tmp_path / "a.csv").write_text(FLAGS)
    assert_one_line_error(init(tmp_path, "--data", tmp_path / "a.csv", "--cutoff", "0"), "--cutoff")


@pytest.mark.slow
def test_a_colleague_can_pull_the_data_and_split_it(tmp_path):
    rows = [(row["text"].replace('"', "'"), row["label"]) for row in sample_rows()]
    votes = (f'"{text}",{who},{label}\n' for text, label in rows for who in ("ann", "bo"))
    (tmp_path / "posts.csv").write_text("text,annotator,label\n" + "".join(votes))
    assert init(tmp_path, "--data", tmp_path / "posts.csv", "--dvc-add").returncode == 0
    (tmp_path / "posts.csv").unlink()
    first = Project(tmp_path / "project")
    assert first.run("git", "status", "--porcelain").stdout == ""
    assert "labelled/posts.csv\n" not in first.run("git", "ls-files").stdout
    first.run("dvc", "remote", "add", "--default", "shared", str(tmp_path / "remote"))
    first.run("dvc", "push")
    first.commit()
    first.run("git", "clone", ".", str(tmp_path / "clone"))
    second = Project(tmp_path / "clone")
    second.run("dvc", "pull", "labelled/posts.csv")
    second.run("dvc", "repro", "split")
    split = second.json("metrics/split.json")
    tested = sum(split["test"]["custom"].values())
    agreement = {"posts": tested, "votes": 2 * tested, "alpha": 1, "macro_f1": 1}
    assert split["annotators"] == {"custom": agreement}
