"""What earlier releases wrote still opens. tests/released/README.md describes the files."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import longtail
from tests.building import assert_one_line_error, command

RELEASED = Path(__file__).with_name("released")
EXPECTED = {path.stem: json.loads(path.read_text()) for path in sorted(RELEASED.glob("*.json"))}
MODELS = [(release, arch) for release in EXPECTED for arch in EXPECTED[release]["models"]]
JOBS = [(release, engine) for release in EXPECTED for engine in EXPECTED[release]["jobs"]]
STORES = ["cbba9b2"]  # one release for each format of the store

# Another CPU adds 32-bit numbers in another order.
TOLERANCE = 2e-5


def unpack(release, folder):
    with zipfile.ZipFile(RELEASED / f"{release}.zip") as archive:
        archive.extractall(folder)


@pytest.mark.slow
@pytest.mark.parametrize(("release", "arch"), MODELS)
def test_a_model_gives_the_scores_that_its_release_gave(release, arch, tmp_path):
    unpack(release, tmp_path)
    texts, expected = EXPECTED[release]["texts"], EXPECTED[release]["models"][arch]
    model = longtail.load(tmp_path / "models" / arch, device="cpu")
    assert model.classes_.tolist() == expected["classes"]
    found = model.predict_proba(texts)
    np.testing.assert_allclose(found, expected["probabilities"], rtol=0, atol=TOLERANCE)
    assert model.predict(texts).tolist() == expected["labels"]


def resume(release, engine, folder):
    return command(*EXPECTED[release]["jobs"][engine], "-o", f"jobs/{engine}/stopped", cwd=folder)


def stored_files(folder):
    """Each file's identity as well as its content, since a rescored shard has the same bytes."""
    return {
        path.name: (path.stat().st_ino, path.stat().st_mtime_ns, path.read_bytes())
        for pattern in ("part-*.parquet", "_engine.zip")
        for path in folder.glob(pattern)
    }


@pytest.mark.slow
@pytest.mark.parametrize(("release", "engine"), JOBS)
def test_a_stopped_job_keeps_its_shards_and_ends_as_in_its_release(release, engine, tmp_path):
    unpack(release, tmp_path)
    resumed, finished = (tmp_path / "jobs" / engine / name for name in ("stopped", "finished"))
    before = stored_files(resumed)
    assert sum(name.startswith("part-") for name in before) == 2

    result = resume(release, engine, tmp_path)
    assert result.returncode == 0, result.stderr
    assert before.items() < stored_files(resumed).items()

    found, expected = pq.read_table(resumed), pq.read_table(finished)
    assert found.column_names == expected.column_names
    for name in expected.column_names:
        if name.startswith("p_"):
            np.testing.assert_allclose(found[name], expected[name], rtol=0, atol=TOLERANCE)
        else:
            assert found[name].to_pylist() == expected[name].to_pylist()
    found, expected = (json.loads((f / "_manifest.json").read_text()) for f in (resumed, finished))
    for key in ("rows", "shards", "engine", "labels", "labelled_by", "thresholds", "agreement"):
        assert found.get(key) == expected.get(key)


@pytest.mark.slow
@pytest.mark.parametrize(("release", "engine"), JOBS)
def test_a_stopped_job_is_not_finished_by_a_changed_model(release, engine, tmp_path):
    unpack(release, tmp_path)
    description = tmp_path / EXPECTED[release]["jobs"][engine][1] / "longtail.json"
    changed = json.loads(description.read_text())
    changed["thresholds"][0] /= 2
    description.write_text(json.dumps(changed))
    before = stored_files(tmp_path / "jobs" / engine / "stopped")
    assert_one_line_error(resume(release, engine, tmp_path), "--overwrite")
    assert stored_files(tmp_path / "jobs" / engine / "stopped") == before


def store_rows(folder):
    query = "SELECT id, status, text, author, newest, checked, withdrawn FROM tweets"
    with closing(sqlite3.connect(folder / "tweets.sqlite")) as connection:
        return {row[0]: row for row in connection.execute(query)}


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.slow
@pytest.mark.parametrize("release", STORES)
def test_a_store_opens_whole_and_nothing_in_it_is_bought_again(release, tmp_path, x, cache_home):
    unpack(release, tmp_path)
    released = tmp_path / "store"
    shutil.copytree(released, cache_home)
    before = store_rows(released)
    withdrawn = [identity for identity, *_, is_withdrawn in before.values() if is_withdrawn]
    statuses = {status for _, status, *_ in before.values()}
    assert statuses == {"found", "deleted", "protected", "unavailable", "forgotten"}
    assert withdrawn

    ids, archive, output = (tmp_path / name for name in ("ids.txt", "old.jsonl", "out.jsonl"))
    ids.write_text((released / "ids.txt").read_text() + "999\n")
    archive.write_text("".join(json.dumps({"id": i, "text": "erased"}) + "\n" for i in withdrawn))
    result = command("hydrate", ids, "-o", output, "--archive", archive, "--max-posts", 100)
    assert result.returncode == 0, result.stderr

    assert x.requests == [[999]]
    *stored, bought = json_lines(output)
    assert stored == json_lines(released / "hydrated.jsonl")
    assert bought["id"] == "999"
    assert before.items() < store_rows(cache_home).items()
