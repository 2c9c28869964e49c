import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from filelock import FileLock

import longtail
from longtail.scoring.labelling import label_into
from longtail.shards import read_manifest, shard_name
from tests.building import sample_rows

TWEETS = pa.Table.from_pylist(sample_rows()[:25]).select(["id", "text"])


def inputs(tweets=TWEETS):
    return [tweets[start : start + 10] for start in range(0, len(tweets), 10)]


@pytest.fixture
def model(trained):
    """A real model that lists the size of each batch of texts it is given."""
    model = longtail.load(trained("linear"))
    model.calls, real = [], model.predict_proba
    model.predict_proba = lambda texts: model.calls.append(len(texts)) or real(texts)
    return model


def test_resumes_at_the_first_unfinished_shard(model, tmp_path):
    def failing():
        yield from inputs()[:2]
        raise ConnectionError

    with pytest.raises(ConnectionError):
        label_into(tmp_path, model, "m", failing())
    with pytest.raises(longtail.LongtailError, match="finish the job"):
        read_manifest(tmp_path)
    label_into(tmp_path, model, "m", inputs())
    assert model.calls == [10, 10, 5]

    table, expected = pq.read_table(tmp_path), list(model.predict(TWEETS["text"].to_pylist()))
    assert table.column_names == ["id", "label", "p_NOT", "p_OFF"]
    assert table["id"] == TWEETS["id"]
    assert table["label"].to_pylist() == expected
    assert read_manifest(tmp_path)["labels"] == {c: expected.count(c) for c in ("NOT", "OFF")}


@pytest.mark.parametrize("damage", [lambda b: b[:-20], lambda b: b[:40] + b"????" + b[44:]])
def test_a_damaged_shard_is_redone(damage, model, tmp_path):
    label_into(tmp_path, model, "m", inputs())
    shard = tmp_path / shard_name(2)
    before = shard.read_bytes()
    shard.write_bytes(damage(before))
    label_into(tmp_path, model, "m", inputs())
    assert model.calls == [10, 10, 5, 5]
    assert shard.read_bytes() == before


@pytest.mark.parametrize(
    ("fingerprint", "tweets"), [("other", TWEETS), ("m", TWEETS[1:]), ("m", TWEETS[:10])]
)
def test_another_jobs_shards_are_replaced_only_when_asked(fingerprint, tweets, model, tmp_path):
    label_into(tmp_path, model, "m", inputs())
    with pytest.raises(longtail.LongtailError, match="--overwrite"):
        label_into(tmp_path, model, fingerprint, inputs(tweets))
    assert read_manifest(tmp_path)["rows"] == len(pq.read_table(tmp_path)) == 25
    label_into(tmp_path, model, fingerprint, inputs(tweets), overwrite=True)
    assert pq.read_table(tmp_path)["id"] == tweets["id"]


def test_foreign_files_and_a_second_run_are_refused_before_any_work(model, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(longtail.LongtailError, match="another run"):
        label_into(tmp_path, model, "m", inputs())
    pq.write_table(TWEETS, tmp_path / "part-spark.parquet")
    with pytest.raises(longtail.LongtailError, match="part-spark"):
        label_into(tmp_path, model, "m", inputs())
    assert model.calls == []
