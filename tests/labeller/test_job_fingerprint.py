"""Which edits to a model let its job resume, whether this release began it or release 0.1.0."""

import hashlib
import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from safetensors.numpy import load_file, save_file

import longtail
from longtail.core.shards import MANIFEST, read_manifest, shard_name
from longtail.labeller import fit
from longtail.labeller.records import buffered
from longtail.models.folder import read_description, scoring_fingerprint
from tests.building import cut, label, recombined

TWEETS = recombined(900)
TABLES = cut(TWEETS, 300)
SETTINGS = {"agreement": 0.9, "class_agreement": 0.8, "check_sample": 200}
CASCADE = {"fit_sample": 250, "small_encoder": None}
ENGINES = [
    "exact",
    pytest.param("int8", marks=pytest.mark.slow),
    pytest.param("cascade", marks=pytest.mark.slow),
]


def run(folder, model, engine="exact", **options):
    return label(folder, model, TABLES, engine=engine, **SETTINGS, **CASCADE, **options)


def released_digest(*values):
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def released_model_digest(model):
    files = sorted(model.iterdir())
    return released_digest([(f.name, hashlib.sha256(f.read_bytes()).hexdigest()) for f in files])


def run_as_released(folder, model, engine):
    """Label under the whole model folder's digest, and check the result by 0.1.0's own formulas."""
    teacher = released_model_digest(model)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("longtail.labeller.records.teacher_fingerprint", lambda *_: teacher)
        precision = run(folder, model, engine)["precision"]
    identity = [teacher, precision]
    if engine != "exact":
        record = json.loads((folder / "_engine.json").read_text())
        assert record["steps"]
        outcome = {"engine": engine, **SETTINGS, **(CASCADE if engine == "cascade" else {})}
        with buffered(TABLES, folder) as pool:
            sample = pool.sample({"int8": 449, "cascade": 450}[engine])  # half of the pool
        assert record["purpose"] == released_digest(teacher, outcome, precision, sample)
        identity.append(released_digest(record["purpose"], record["models"]))
    metadata = pq.read_schema(folder / shard_name(0)).metadata
    assert metadata[b"longtail.model"].decode() == teacher
    expected = released_digest(*identity, TABLES[0].to_pydict())
    assert metadata[b"longtail.fingerprint"].decode() == expected


def edit_notes(model):
    for name in ("README.md", "training.json", "notes.txt"):
        with (model / name).open("a") as stream:
            stream.write("\n")


def edit_weights(model):
    arrays = load_file(model / "model.safetensors")
    save_file(arrays | {"bias": arrays["bias"] + 1}, model / "model.safetensors")
    read_description(model).save(model)


def edit_thresholds(model):
    description = json.loads((model / "longtail.json").read_text())
    (model / "longtail.json").write_text(json.dumps(description | {"thresholds": [0.9, 0.1]}))


def assert_resumes(folder, model, engine, *, lost):
    """Without the manifest and the `lost` shards, the job writes those again and nothing else."""
    table, manifest = pq.read_table(folder), read_manifest(folder)
    for name in (MANIFEST, *map(shard_name, lost)):
        (folder / name).unlink()
    kept = {path: path.stat().st_ino for path in folder.glob("[!.]*")}
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(fit, "fit")
        run(folder, model, engine)
    assert {path: path.stat().st_ino for path in kept} == kept
    assert (pq.read_table(folder), read_manifest(folder)) == (table, manifest)


@pytest.fixture
def model(engine, trained, tmp_path):
    return shutil.copytree(trained("linear" if engine == "exact" else "bert"), tmp_path / "model")


@pytest.mark.parametrize("engine", ENGINES)
def test_a_job_resumes_after_the_models_notes_are_edited(engine, model, tmp_path):
    run(tmp_path / "out", model, engine)
    edit_notes(model)
    assert_resumes(tmp_path / "out", model, engine, lost=[2])


@pytest.mark.parametrize("engine", ENGINES)
def test_a_released_job_resumes_and_then_outlasts_an_edit(engine, model, tmp_path):
    run_as_released(tmp_path / "out", model, engine)
    assert_resumes(tmp_path / "out", model, engine, lost=[0, 2])
    edit_notes(model)
    assert_resumes(tmp_path / "out", model, engine, lost=[1])


@pytest.mark.parametrize("engine", ENGINES[1:])
def test_a_released_engine_is_kept_though_it_has_no_shard_yet(engine, model, tmp_path):
    run_as_released(tmp_path / "out", model, engine)
    assert_resumes(tmp_path / "out", model, engine, lost=[0, 1, 2])
    edit_notes(model)
    assert_resumes(tmp_path / "out", model, engine, lost=[0, 1, 2])


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("edit", [edit_weights, edit_thresholds])
@pytest.mark.slow
def test_a_job_is_refused_once_the_models_answers_change(edit, released, trained, tmp_path):
    out, model = tmp_path / "out", shutil.copytree(trained("linear"), tmp_path / "model")
    if released:
        run_as_released(out, model, "exact")
    run(out, model)
    assert (out / "_model.json").exists() == released
    edit(model)
    with pytest.raises(longtail.LongtailError, match="another model"):
        run(out, model)
    run(out, model, overwrite=True)
    expected = longtail.load(model).predict(TWEETS["text"].to_pylist())
    assert pq.read_table(out)["label"].to_pylist() == list(expected)
    assert not (out / "_model.json").exists()


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["linear", "cnn", "bert"])
def test_scoring_needs_no_file_that_the_fingerprint_leaves_out(arch, trained, tmp_path):
    model, texts = shutil.copytree(trained(arch), tmp_path / "model"), TWEETS["text"][:50]
    before = scoring_fingerprint(model)
    for path in sorted(model.iterdir()):
        content = path.read_bytes()
        path.unlink()
        if path.name == "longtail.json" or scoring_fingerprint(model) != before:
            path.write_bytes(content)
    assert not (model / "README.md").exists()
    found, expected = (
        longtail.load(m).predict_proba(texts.to_pylist()) for m in (model, trained(arch))
    )
    np.testing.assert_array_equal(found, expected)
