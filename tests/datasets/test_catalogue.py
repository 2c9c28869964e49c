"""The layouts that an entry of the catalogue can describe."""

import re
from dataclasses import replace

import pytest

from longtail.core.errors import LongtailError
from longtail.datasets.catalogue import DATA_SETS
from longtail.datasets.downloads import public_files
from longtail.datasets.gold import load_gold
from longtail.datasets.hydration.settings import Sources
from longtail.datasets.public_readers import DataSet, OfficialTest
from longtail.datasets.settings import DataSettings
from stages.configure import link_data
from tests.building import write_params

ENTRY = DataSet("main.csv", "verdict", {"1": "hate", "0": "fine"}, ("hate",), "an example")
MAIN = {"main.csv": "text,verdict\na,1\nb,0\n"}
TWEETS = {"test.csv": "id,text\nx7,c\nx8,d\n"}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """A function that gives the texts and classes of each part, and the rows dropped."""

    def load(files, **fields):
        monkeypatch.setitem(DATA_SETS, "example", replace(ENTRY, **fields))
        assert set(DATA_SETS["example"].files) == set(files)
        for name, content in files.items():
            (tmp_path / name).write_text(content)
        settings = write_params(tmp_path, {"data.name": "example"}).get("data", DataSettings)
        gold, metrics = load_gold(settings, tmp_path, Sources(), 0.5)
        parts = [
            [f"{row['text']} {gold.classes[row['label']]}" for row in table.to_pylist()]
            for table in gold.tables
        ]
        return parts, metrics["dropped"]

    return load


@pytest.mark.parametrize(
    ("test", "files"),
    [
        (OfficialTest("test.csv"), {"test.csv": "text,verdict\nc,0\nd,1\n"}),
        (OfficialTest("test.csv", "test.csv"), {"test.csv": "id,text,verdict\n1,c,0\n2,d,1\n"}),
        (OfficialTest("test.csv", None, "gold", "words"), {"test.csv": "words,gold\nc,0\nd,1\n"}),
        (OfficialTest("test.csv", "y.csv"), TWEETS | {"y.csv": "x8,1\nx7,0\n"}),
        (OfficialTest("test.csv", "y.csv"), TWEETS | {"y.csv": "x8,hate\nx7,fine\n"}),
        (OfficialTest("test.csv", "y.tsv"), TWEETS | {"y.tsv": "label\tid\n1\tx8\n0\tx7\n"}),
        (OfficialTest("test.csv", "y.txt"), TWEETS | {"y.txt": "0\n1\n"}),
    ],
)
def test_a_test_sets_labels_go_through_the_map_wherever_they_are(test, files, load):
    parts, _ = load(MAIN | files, tests={"example": test})
    assert parts == [["a hate", "b fine"], [], ["c fine", "d hate"]]


@pytest.mark.parametrize(
    ("labels", "message"), [("x7,0\n", "no label for the ID 'x8'"), ("x7,0\nx8,2\n", "label '2'")]
)
def test_a_missing_or_unknown_test_label_is_an_error(labels, message, load):
    with pytest.raises(LongtailError, match=message):
        load(MAIN | TWEETS | {"y.csv": labels}, tests={"t": OfficialTest("test.csv", "y.csv")})


def test_overlapping_files_are_joined_and_go_by_their_split_column(load):
    files = {
        "main.csv": "text,verdict,part\na,1,train\nt,1,test\nv,0,dev\nunsure,1,test\n",
        "more.csv": "text,verdict,part\nb,0,Train\nt,1,test\na,1,train\nunsure,0,test\nc,,\n",
    }
    parts, dropped = load(files, more_files=("more.csv",), split_column="part", merges_repeats=True)
    assert parts == [["a hate", "b fine"], ["v fine"], ["t hate"]]
    assert dropped == {"no_label": 1, "repeated_text": 2, "text_with_two_labels": 2}
    with pytest.raises(LongtailError, match="line 2 has the split 'spare'; write train"):
        load({"main.csv": "text,verdict,part\na,1,spare\n"}, split_column="part")


def test_every_public_sets_files_are_pinned():
    named = {file for name in DATA_SETS.keys() - {"sample"} for file in DATA_SETS[name].files}
    assert named <= public_files().keys()


def test_each_pin_has_a_checksum_and_a_url_that_names_a_commit():
    for file in public_files().values():
        assert re.fullmatch("[0-9a-f]{64}", file.sha256), file.name
        assert re.fullmatch(r"https://.*/[0-9a-f]{40}/.+", file.url), file.name


def test_a_set_for_testing_cannot_be_trained_on(tmp_path):
    with pytest.raises(LongtailError, match="moderation is for testing only"):
        link_data(write_params(tmp_path, {"data.name": "moderation"}), tmp_path)
