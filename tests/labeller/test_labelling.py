"""The shard job: resuming, refusing, damage, a full disk, a kill, and folders behind URLs."""

import errno
import gzip
import json
import subprocess
import sys
import time

import fsspec
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from filelock import FileLock
from fsspec.implementations.local import LocalFileSystem

import longtail
from longtail.core import hardware
from longtail.core.paths import locate
from longtail.core.shards import read_manifest, read_shards, shard_name
from longtail.datasets.tables.reader import estimate_rows
from longtail.labeller import folder as folders
from longtail.labeller.folder import ShardFolder
from longtail.labeller.records import buffered
from longtail.labeller.worker import Labeller, Placement
from tests.building import label, label_command, python, recombined, sample_rows

TWEETS = pa.Table.from_pylist(sample_rows()[:25]).select(["id", "text"])


def inputs(tweets=TWEETS):
    return [tweets[start : start + 10] for start in range(0, len(tweets), 10)]


@pytest.fixture
def model(trained):
    return trained("linear")


@pytest.fixture
def calls(monkeypatch):
    """The number of texts in each task that is scored."""
    sizes, real = [], Labeller.run
    monkeypatch.setattr(
        Labeller, "run", lambda self, task: sizes.append(len(task.texts)) or real(self, task)
    )
    return sizes


def test_resumes_at_the_first_unfinished_shard(model, calls, tmp_path):
    def failing():
        yield from inputs()[:2]
        raise ConnectionError

    with pytest.raises(ConnectionError):
        label(tmp_path, model, failing())
    with pytest.raises(longtail.LongtailError, match="finish the job"):
        read_manifest(tmp_path)
    label(tmp_path, model, inputs())
    assert calls == [10, 10, 5]

    table = pq.read_table(tmp_path)
    expected = list(longtail.load(model).predict(TWEETS["text"].to_pylist()))
    assert table.column_names == ["id", "label", "p_NOT", "p_OFF"]
    assert table["id"] == TWEETS["id"]
    assert table["label"].to_pylist() == expected
    assert read_manifest(tmp_path)["labels"] == {c: expected.count(c) for c in ("NOT", "OFF")}


def test_a_shards_duplicates_are_scored_once_across_its_tasks(model, calls, tmp_path, monkeypatch):
    monkeypatch.setattr("longtail.labeller.executors.TASK_ROWS", {"cpu": 10})
    tweets = TWEETS.take(np.random.default_rng(0).integers(0, 25, 400))
    label(tmp_path, model, [tweets])
    assert calls == [10, 10, 5]
    expected = longtail.load(model).predict_proba(tweets["text"].to_pylist())
    np.testing.assert_allclose(pq.read_table(tmp_path)["p_OFF"], expected[:, 1])


@pytest.fixture
def long_posts(tmp_path, monkeypatch):
    """A file of ten posts of 1,000 characters, where a shard of ten rows ends at 2,800."""
    monkeypatch.setattr("longtail.labeller.folder._FEWEST_CHARACTERS", 0)
    texts = [f"{text} ".ljust(1000, "x") for text in TWEETS["text"].to_pylist()[:10]]
    posts = pa.table({"id": TWEETS["id"][:10], "text": texts})
    pq.write_table(posts, tmp_path / "in.parquet")
    return posts


def shard_rows(model, folder, **options):
    label_command(
        model, [str(folder / "in.parquet")], str(folder / "out"), shard_size=10, **options
    )
    return [shard["rows"] for shard in read_manifest(folder / "out")["shards"]]


def test_long_posts_make_shorter_shards_and_tasks(model, long_posts, calls, tmp_path, monkeypatch):
    monkeypatch.setattr("longtail.labeller.executors.TASK_ROWS", {"cpu": 7})
    assert shard_rows(model, tmp_path) == [3, 3, 3, 1]
    assert calls == [2, 1, 2, 1, 2, 1, 1]
    (tmp_path / "out" / shard_name(0)).unlink()
    assert shard_rows(model, tmp_path) == [3, 3, 3, 1]
    assert calls[7:] == [2, 1]
    expected = longtail.load(model).predict_proba(long_posts["text"].to_pylist())
    np.testing.assert_allclose(pq.read_table(tmp_path / "out")["p_OFF"], expected[:, 1])


def test_a_job_that_was_cut_by_rows_alone_resumes(model, long_posts, calls, tmp_path):
    label(tmp_path / "out", model, [long_posts], precision="auto")
    pq.write_table(pa.concat_tables([long_posts, long_posts[:5]]), tmp_path / "in.parquet")
    for _ in range(2):
        assert shard_rows(model, tmp_path) == [10, 5]
    assert calls == [10, 5]
    assert shard_rows(model, tmp_path, overwrite=True) == [3] * 5


def test_a_sample_holds_only_the_start_of_a_long_post(long_posts, tmp_path):
    with buffered([long_posts], tmp_path, 100) as pool:
        assert set(pool.sample(10)) == {text[:100] for text in long_posts["text"].to_pylist()}
        assert list(pool) == [long_posts]


@pytest.mark.parametrize("damage", [lambda b: b[:-20], lambda b: b[:40] + b"????" + b[44:]])
def test_a_damaged_shard_is_noticed_and_redone(damage, model, calls, tmp_path):
    label(tmp_path, model, inputs())
    shard = tmp_path / shard_name(2)
    before = shard.read_bytes()
    shard.write_bytes(damage(before))
    with pytest.raises(longtail.LongtailError, match=r"part-000002\.parquet is missing or damaged"):
        list(read_shards(tmp_path))
    label(tmp_path, model, inputs())
    assert calls == [10, 10, 5, 5]
    assert shard.read_bytes() == before


@pytest.mark.parametrize(
    ("arch", "tweets"),
    [
        pytest.param("bert", TWEETS, marks=pytest.mark.slow),
        ("linear", TWEETS[1:]),
        ("linear", TWEETS[:10]),
    ],
)
def test_foreign_shards_are_replaced_only_when_asked(arch, tweets, model, trained, tmp_path):
    label(tmp_path, model, inputs())
    with pytest.raises(longtail.LongtailError, match="--overwrite"):
        label(tmp_path, trained(arch), inputs(tweets))
    assert read_manifest(tmp_path)["rows"] == len(pq.read_table(tmp_path)) == 25
    label(tmp_path, trained(arch), inputs(tweets), overwrite=True)
    assert pq.read_table(tmp_path)["id"] == tweets["id"]


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("name", ["_manifest.json", "_engine.json"])
def test_a_newer_releases_folder_is_refused_and_left_whole(name, overwrite, model, tmp_path):
    label(tmp_path, model, inputs())
    (tmp_path / name).write_text('{"format_version": 2}')
    before = {file: file.read_bytes() for file in tmp_path.glob("[!.]*")}
    with pytest.raises(longtail.LongtailError, match=r"shard format 2.*upgrade longtail"):
        label(tmp_path, model, inputs(), overwrite=overwrite)
    assert {file: file.read_bytes() for file in tmp_path.glob("[!.]*")} == before


def test_a_damaged_manifest_is_written_again(model, tmp_path):
    manifest = label(tmp_path, model, inputs())
    (tmp_path / "_manifest.json").write_text('{"format_ver')
    label(tmp_path, model, inputs())
    assert read_manifest(tmp_path) == manifest


@pytest.mark.parametrize("name", ["part-spark.parquet", "part-00001.parquet", shard_name(0)])
def test_foreign_files_and_a_second_run_are_refused_before_any_work(name, model, calls, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(longtail.LongtailError, match="another run"):
        label(tmp_path, model, inputs())
    pq.write_table(TWEETS, tmp_path / name)
    with pytest.raises(longtail.LongtailError, match=name):
        label(tmp_path, model, inputs()[:1])
    assert calls == []


@pytest.mark.slow
def test_a_job_keeps_its_precision_on_a_machine_whose_fastest_is_another(trained, calls, tmp_path):
    other = {"fp32": "bf16", "bf16": "fp32"}[hardware.choose("cpu", "auto")[1]]
    label(tmp_path, trained("bert"), inputs()[:2], precision=other)
    assert label(tmp_path, trained("bert"), inputs(), precision="auto")["precision"] == other
    assert calls == [10, 10, 5]


@pytest.mark.slow
def test_a_job_begun_in_fp16_goes_on_on_a_cpu(trained, calls, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Labeller, "placement", lambda _: Placement("cuda", "fp16", "torch"))
        label(tmp_path, trained("bert"), inputs()[:2])
    begun = (tmp_path / shard_name(0)).read_bytes()
    for _ in range(2):
        manifest = label(tmp_path, trained("bert"), inputs(), precision="auto")
    assert (manifest["device"], manifest["earlier_precisions"]) == ("cpu", ["fp16"])
    assert (tmp_path / shard_name(0)).read_bytes() == begun
    assert calls == [10, 10, 5]
    for tables, precision in [(inputs(TWEETS[1:]), "auto"), (inputs(), "fp32")]:
        with pytest.raises(longtail.LongtailError, match="--overwrite"):
            label(tmp_path, trained("bert"), tables, precision=precision)


def test_a_full_disk_leaves_only_whole_shards(model, calls, tmp_path, monkeypatch):
    real = LocalFileSystem.pipe_file

    def filling(self, path, content):
        if shard_name(1) in path:
            real(self, path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        real(self, path, content)

    with monkeypatch.context() as patch:
        patch.setattr(LocalFileSystem, "pipe_file", filling)
        with pytest.raises(longtail.LongtailError, match=r"No space left.*same command"):
            label(tmp_path, model, inputs())
    assert {path.name for path in tmp_path.iterdir()} - {".lock"} == {shard_name(0)}
    label(tmp_path, model, inputs())
    assert calls == [10, 10, 10, 5]
    assert pq.read_table(tmp_path)["id"] == TWEETS["id"]


@pytest.mark.slow
def test_after_a_kill_no_worker_lives_on_and_the_job_ends_with_the_same_rows(model, tmp_path):
    tweets, out = recombined(8000), tmp_path / "out"
    pq.write_table(tweets, tmp_path / "in.parquet")
    arguments = ["label", model, tmp_path / "in.parquet", "-o", out, "--shard-size", "200"]
    job = subprocess.Popen([sys.executable, "-m", "longtail", *arguments, "--workers", "2"])
    while not (out / shard_name(2)).exists():
        assert job.poll() is None
        time.sleep(0.01)
    children = psutil.Process(job.pid).children()
    job.kill()
    job.wait()
    assert len(children) >= 2
    _, alive = psutil.wait_procs(children, timeout=5)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    finished = {path: path.stat().st_mtime_ns for path in out.glob("part-*")}
    assert 3 <= len(finished) < 40

    label_command(model, [str(tmp_path / "in.parquet")], str(out), shard_size=200)
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    table = pq.read_table(out)
    assert table["id"].to_pylist() == tweets["id"].to_pylist()
    expected = longtail.load(model).predict_proba(tweets["text"].to_pylist())
    assert table["p_OFF"].to_pylist() == list(expected[:, 1])


@pytest.fixture
def store(monkeypatch):
    """fsspec's in-memory file system, with leases that are renewed many times a second."""
    monkeypatch.setattr(folders, "HEARTBEAT_SECONDS", 0.1)
    system = fsspec.filesystem("memory")
    system.makedirs("/bucket", exist_ok=True)
    yield system
    system.rm("/bucket", recursive=True)


def test_reads_and_writes_through_urls(model, store, calls):
    lines = "".join(json.dumps(row) + "\n" for row in TWEETS.to_pylist())
    store.pipe_file("/bucket/in/tweets.jsonl.gz", gzip.compress(lines.encode()))
    for _ in range(2):
        label_command(model, ["memory://bucket/in"], "memory://bucket/out", shard_size=10)
    assert calls == [10, 10, 5]
    assert pq.read_table("/bucket/out", filesystem=store)["id"] == TWEETS["id"]
    names = ShardFolder(locate("memory://bucket/out")).names("*")
    assert names == ["_manifest.json", *map(shard_name, range(3))]
    with pytest.raises(longtail.LongtailError, match="lies within the input"):
        label_command(model, ["memory://bucket"], "memory://bucket/out")


def test_a_lease_keeps_a_second_run_out_until_its_owner_dies(store):
    first, second = (ShardFolder(locate("memory://bucket/out")) for _ in range(2))
    with first.claimed():
        with pytest.raises(longtail.LongtailError, match="another run"), second.claimed():
            pass
        first.write("a", b"1")
    store.pipe_file("/bucket/out/.lease", b"a run that was killed")
    with second.claimed():
        second.write("a", b"2")
    assert second.read("a") == b"2"


def test_a_run_that_has_lost_its_lease_writes_no_more(store, monkeypatch):
    monkeypatch.setattr(folders, "HEARTBEAT_SECONDS", 60)
    folder = ShardFolder(locate("memory://bucket/out"))
    with folder.claimed():
        store.pipe_file("/bucket/out/.lease", b"the run that took over")
        with pytest.raises(longtail.LongtailError, match="another run"):
            folder.write("a", b"1")
    assert folder.names("*") == [".lease"]


def test_an_unknown_url_gets_one_line_without_its_password():
    with pytest.raises(longtail.LongtailError, match="nowhere://") as refusal:
        locate("nowhere://name:secret@host/tweets")
    assert "secret" not in str(refusal.value)


def test_rows_are_estimated_without_reading_a_pipe(tmp_path):
    pq.write_table(TWEETS, tmp_path / "a.parquet")
    (tmp_path / "b.txt.gz").write_bytes(gzip.compress(b"one\ntwo\n"))
    assert estimate_rows([tmp_path / "a.parquet", tmp_path / "b.txt.gz"]) == 27
    assert estimate_rows([tmp_path / "a.parquet", locate("-")]) is None
    (tmp_path / "c.json").write_text(json.dumps([{"text": "a tweet"}] * 100_000))
    assert estimate_rows([tmp_path / "c.json"]) is None


def test_importing_the_job_loads_no_slow_library():
    slow = {"torch", "scipy", "pytorch_lightning"}
    script = f"import sys, longtail.labeller.job; print({slow} & set(sys.modules))"
    assert python("-c", script).stdout == "set()\n"
