"""No stale result after a project is copied or moved, or after what it links to changes."""

import json
import shutil

import pytest

from longtail.core.splits import Splits
from stages import configure
from tests.building import ROOT, copy_project, sample_rows, write_params
from tests.projects import Project

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A project that has read latest.csv, which is a link to its own may.csv."""
    project = Project(copy_project(tmp_path_factory.mktemp("links") / "project"))
    shutil.copy(ROOT / "data/sample/tweets.csv", project.folder / "may.csv")
    (project.folder / "latest.csv").symlink_to("may.csv")
    changes = {"data.name": "custom", "data.path": "latest.csv", "pool.name": "none"}
    write_params(project.folder, changes | {"model.arch": "linear"})
    project.commit()
    project.run("dvc", "repro", "hydrate")
    return project


@pytest.fixture
def project(built, tmp_path):
    return built.copy(tmp_path / "a")


def rows_read(project):
    return len(Splits.load(project.folder / "data/hydrated").training)


def test_a_copy_watches_its_own_data_file(project, tmp_path):
    project.run("dvc", "repro", "hydrate")
    copy = project.copy(tmp_path / "b")
    copy.append("may.csv", "new,a post of the copy,NOT\n")
    assert "hydrate" in copy.stale_stages()
    assert "hydrate" not in project.stale_stages()
    assert copy.stages_run("repro", "hydrate") == {"hydrate"}
    assert rows_read(copy) == rows_read(project) + 1


def test_a_repointed_link_reruns_what_reads_it(project):
    lines = (project.folder / "may.csv").read_text().splitlines(keepends=True)
    (project.folder / "june.csv").write_text("".join(lines[:-10]))
    (project.folder / "latest.csv").unlink()
    (project.folder / "latest.csv").symlink_to("june.csv")
    assert "hydrate" in project.stale_stages()
    assert project.stages_run("repro", "hydrate") == {"hydrate"}
    assert rows_read(project) == len(sample_rows()) - 10


def test_a_moved_project_reruns_nothing(project, tmp_path):
    project.run("dvc", "repro", "hydrate")
    (tmp_path / "deeper").mkdir()
    moved = Project(project.folder.rename(tmp_path / "deeper/renamed"))
    assert "hydrate" not in moved.stale_stages()
    assert moved.stages_run("repro", "hydrate") == set()


def test_a_cleared_cache_reruns_nothing(project, cache_home):
    project.run("dvc", "repro", "hydrate")
    shutil.rmtree(cache_home)
    assert "hydrate" not in project.stale_stages()
    assert project.stages_run("repro", "hydrate") == set()


def test_a_data_file_that_is_gone_is_named_and_can_be_replaced(project):
    (project.folder / "may.csv").rename(project.folder / "june.csv")
    result = project.run("dvc", "repro", "hydrate", fails=True)
    assert "latest.csv does not exist; correct the path in params.yaml" in result.stderr
    project.replace("params.yaml", "latest.csv", "june.csv")
    project.run("dvc", "repro", "hydrate")
    assert rows_read(project) == len(sample_rows())


def test_a_new_or_renamed_file_in_one_of_several_archive_folders_is_read(project):
    with (project.folder / "ids.csv").open("w") as stream:
        stream.write("id,label\n")
        stream.writelines(f"{10**17 + n},{row['label']}\n" for n, row in enumerate(sample_rows()))
    tweets = [{"id": str(10**17 + n), "text": row["text"]} for n, row in enumerate(sample_rows())]

    def archive(name, part):
        (project.folder / name).parent.mkdir(exist_ok=True)
        (project.folder / name).write_text("\n".join(map(json.dumps, part)))

    archive("one/1.jsonl", tweets[:300])
    archive("two/1.jsonl", tweets[300:500])
    changes = {"data.path": "ids.csv", "hydrate.archives": ["one", "two"]}
    write_params(project.folder, changes, project.folder / "params.yaml")
    project.run("dvc", "repro", "hydrate")
    assert rows_read(project) == 500
    archive("two/_2.jsonl", tweets[500:])  # the reader skips a name that starts so
    project.run("dvc", "repro", "hydrate")
    assert rows_read(project) == 500
    (project.folder / "two/_2.jsonl").rename(project.folder / "two/2.jsonl")
    project.run("dvc", "repro", "hydrate")
    assert rows_read(project) == len(tweets)


def test_a_new_commit_behind_a_hub_name_changes_what_training_depends_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    params = write_params(tmp_path, {"model.bert.checkpoint": "some/encoder"})
    for commit in (40 * "a", 40 * "b"):
        config = f"snapshots/{commit}/config.json"
        monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, path=config, **__: path)
        configure.main(params, tmp_path)
        for role in ("teacher", "student"):
            assert (tmp_path / f"data/inputs/{role}.hub").read_text() == f"some/encoder@{commit}\n"
