"""Outputs keep their permissions, killed runs are cleared up after, and live ones are left be."""

import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import longtail
from longtail.core.errors import LongtailError
from longtail.core.files import atomic_file, atomic_folder, write_text
from longtail.core.shards import shard_name
from longtail.labeller.folder import ShardFolder
from tests.building import ROOT, label, recombined

WRITER = """
import sys
from pathlib import Path
from longtail.core import console, files
console.exit_when_terminated()
with files.atomic_file(Path(sys.argv[1], "posts.csv")) as file:
    with files.atomic_folder(Path(sys.argv[1], "model")) as folder:
        file.write_text("a post")
        (folder / "weights").write_text("1")
        print(flush=True)
        sys.stdin.read()
"""


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def umask():
    before = os.umask(0o027)
    yield
    os.umask(before)


@pytest.fixture
def writer(tmp_path):
    """Another process, part-way through writing a file and a folder."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], cwd=ROOT, **pipes) as process:
        process.stdout.readline()
        yield process


def test_new_outputs_follow_the_umask_and_linked_files_are_untouched(umask, tmp_path):
    (tmp_path / "mine").touch(0o600)
    with atomic_folder(tmp_path / "out") as folder:
        (folder / "inner").mkdir(0o700)
        save_file({"weight": np.ones(2)}, folder / "inner/model.safetensors")
        write_text(folder / "card", "")
        (folder / "link").symlink_to(tmp_path / "mine")
    found = {path.name: mode(path) for path in tmp_path.rglob("*") if not path.is_symlink()}
    files = {"model.safetensors": 0o640, "card": 0o640, "mine": 0o600}
    assert found == {"out": 0o750, "inner": 0o750, **files}


@pytest.mark.parametrize("old_mode", [0o600, 0o400, 0o664])
def test_a_replaced_file_keeps_its_mode_and_is_private_meanwhile(old_mode, tmp_path):
    target = tmp_path / "out.csv"
    target.touch()
    target.chmod(old_mode)
    with atomic_file(target) as path:
        path.write_text("new")
        assert mode(path) == 0o600
    assert (target.read_text(), mode(target)) == ("new", old_mode)


def test_a_replaced_folder_and_a_replaced_shard_stay_private(tmp_path):
    (tmp_path / "out").mkdir(0o700)
    with atomic_folder(tmp_path / "out") as folder:
        (folder / shard_name(0)).touch()
    shard = tmp_path / "out" / shard_name(0)
    shard.chmod(0o600)
    ShardFolder(tmp_path / "out").write(shard.name, b"new")
    assert (mode(tmp_path / "out"), mode(shard)) == (0o700, 0o600)


def test_a_live_run_outlasts_others_that_write_beside_it(writer, tmp_path):
    write_text(tmp_path / "posts.csv", "another")
    with atomic_folder(tmp_path / "model"), ShardFolder(tmp_path).claimed():
        pass
    writer.stdin.close()
    assert writer.wait() == 0
    assert (tmp_path / "posts.csv").read_text() == "a post"
    assert names(tmp_path / "model") == ["weights"]


def test_the_next_output_in_the_folder_clears_what_a_killed_run_left(writer, tmp_path):
    writer.kill()
    writer.wait()
    assert names(tmp_path)
    (tmp_path / ".other.csv.partial-123").write_text("from release 0.1.0")
    (tmp_path / ".notes.partial-draft").write_text("the user's")
    write_text(tmp_path / "other.csv", "")
    assert names(tmp_path) == [".notes.partial-draft", "other.csv"]


def test_a_terminated_run_leaves_nothing(writer, tmp_path):
    writer.terminate()
    assert writer.wait() == 128 + signal.SIGTERM
    assert names(tmp_path) == []


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("content", ['{"rows": 3}', "[]", "my notes"])
@pytest.mark.parametrize("name", ["_manifest.json", "_engine.json", "_engine.zip", "_model.json"])
def test_labelling_leaves_a_users_own_file(name, content, overwrite, trained, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(longtail.LongtailError, match=f"{name} was not written by longtail"):
        label(tmp_path, trained("linear"), [recombined(3)], overwrite=overwrite)
    assert (tmp_path / name).read_text() == content


def write_folder(target):
    with atomic_folder(target) as folder:
        (folder / "new").write_text("whole")


def test_the_current_folder_is_filled_where_it_stands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folder(Path())
    assert Path("new").read_text() == "whole"


@pytest.mark.parametrize("exists", [True, False])
def test_a_folder_is_written_through_a_link(exists, tmp_path):
    if exists:
        (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    write_folder(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real/new").read_text() == "whole"


@pytest.mark.parametrize("target", [".", "..", "link"])
def test_a_full_folder_that_is_current_or_linked_is_left_alone(target, tmp_path, monkeypatch):
    (tmp_path / "here/real/mine").mkdir(parents=True)
    (tmp_path / "here/link").symlink_to("real")
    monkeypatch.chdir(tmp_path / "here")
    with pytest.raises(LongtailError, match="is not empty"):
        write_folder(Path(target))
    assert Path("real/mine").exists()
