import gzip
import json

import numpy as np
import pytest

from longtail import LongtailError
from longtail.corpora.catalogue import DataSettings
from longtail.corpora.gold import load_gold


def load(name, raw, archives=(), keep_both=False):
    return load_gold(DataSettings(name=name, keep_both=keep_both), raw, archives)


def counts(table):
    return np.bincount(table["label"].to_numpy()).tolist()


@pytest.fixture
def ids(tmp_path):
    (tmp_path / "zhang").mkdir()
    (tmp_path / "zhang/wz.csv").write_text("id,class\n1,0\n2,1\n2,1\n3,0\n3,2\n4,3\n5,2\n6,2\n")
    lines = [json.dumps({"id": str(n), "text": f"tweet {n}"}) for n in (1, 2, 3, 4, 5, 9)]
    (tmp_path / "archive.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    return tmp_path


def test_ids_are_joined_to_archives_and_every_loss_is_counted(ids):
    gold, account = load("wz", ids, [ids / "archive.jsonl.gz"])
    assert gold.training["text"].to_pylist() == ["tweet 1", "tweet 2", "tweet 5"]
    assert (gold.classes, gold.hate_classes) == (
        ["racism", "sexism", "neither"],
        ["racism", "sexism"],
    )
    lost = {"repeated_id": 1, "conflicting_labels": 2, "class_both": 1, "not_in_archives": 1}
    assert account["dropped"] == lost
    assert load("wz", ids, [ids / "archive.jsonl.gz"], keep_both=True)[0].classes[-1] == "both"


def test_ids_without_an_archive_say_how_to_get_one(ids):
    with pytest.raises(LongtailError, match=r"hydrate\.archives"):
        load("wz", ids)


def test_real_olid_has_its_published_counts(mirror):
    gold, _ = load("olid", mirror)
    assert counts(gold.training) == [8840, 4400]
    assert {n: counts(t) for n, t in gold.tests.items()} == {
        "olid": [620, 240],
        "offenseval2020": [2807, 1080],
    }


def test_real_davidson_has_its_published_counts(mirror):
    davidson, _ = load("davidson", mirror)
    assert counts(davidson.training) == [1430, 19190, 4163]
    assert sum("\n" in text for text in davidson.training["text"].to_pylist()) == 917
    assert counts(load("dt", mirror)[0].training) == [1430, 19190 + 4163]
