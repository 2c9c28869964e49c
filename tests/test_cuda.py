"""The GPU path. These use the `light` profile, so a bare GPU machine can run them."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch

import longtail
from longtail import architectures, hardware
from longtail.runtime.fingerprints import files_fingerprint
from tests.building import cut, label, recombined, sample_rows, train
from tests.interrupting import interrupted_training

pytestmark = pytest.mark.cuda
NETWORKS = [arch for arch in architectures.names() if arch not in architectures.ESTIMATORS]
HELD_OUT = sample_rows()[520:]
TEXTS = [row["text"] for row in HELD_OUT]


def on_gpu(quick, arch, precision):
    changes = {"model.arch": arch, f"model.{arch}.profile": "light", "train.devices": 1}
    return quick | changes | {"train.device": "cuda", "train.precision": precision}


def test_auto_takes_the_gpu_in_low_precision():
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    assert hardware.choose("auto", "auto") == ("cuda", "bf16" if native else "fp16")


@pytest.mark.parametrize("precision", ["bf16", "fp16", "fp32"])
@pytest.mark.parametrize("arch", NETWORKS)
def test_learns_and_scores_as_a_cpu_would(arch, precision, quick, tmp_path):
    folder = train(tmp_path, on_gpu(quick, arch, precision))
    record = json.loads((folder / "training.json").read_text())
    assert (record["device"], record["precision"]) == ("cuda", precision)

    model = longtail.load(folder, device="cuda", precision=precision)
    assert np.mean(model.predict(TEXTS) == [row["label"] for row in HELD_OUT]) >= 0.88
    tolerance = 1e-5 if precision == "fp32" else 0.03
    together = model.predict_proba(TEXTS)
    alone = np.vstack([model.predict_proba([text]) for text in TEXTS])
    np.testing.assert_allclose(together, alone, atol=tolerance)
    on_cpu = longtail.load(folder, device="cpu").predict_proba(TEXTS)
    np.testing.assert_allclose(together, on_cpu, atol=tolerance)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("arch", NETWORKS)
def test_resumes_to_the_same_bytes(arch, precision, quick, tmp_path, monkeypatch):
    changes = on_gpu(quick, arch, precision) | {"train.epochs": 3}
    unbroken = train(tmp_path / "unbroken", changes)
    steps = interrupted_training(monkeypatch, 40, tmp_path / "broken", changes)
    assert files_fingerprint(train(tmp_path / "broken", changes)) == files_fingerprint(unbroken)
    assert steps[0] == 28


@pytest.mark.parametrize("engine", ["exact", "cascade"])
def test_labels_through_readers_and_a_worker_on_the_gpu(engine, trained, checkpoint, tmp_path):
    tweets, settings = recombined(20_000), {"device": "cuda", "precision": "auto", "workers": 1}
    settings |= {"engine": engine, "small_encoder": str(checkpoint)}
    assert label(tmp_path, trained("bert"), cut(tweets, 5000), **settings)["device"] == "cuda"
    expected = longtail.load(trained("bert"), device="cpu").predict(tweets["text"].to_pylist())
    assert np.mean(pq.read_table(tmp_path)["label"].to_numpy() == expected) >= 0.985
