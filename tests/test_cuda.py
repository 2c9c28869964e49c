"""The GPU path. These use the `light` profile, so a bare GPU machine can run them.

Without a GPU, those marked essential are rehearsed on the CPU, or with --rehearse-cuda, all are.
"""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import longtail
from longtail.core import hardware
from longtail.core.files import files_fingerprint
from longtail.models import registry
from longtail.models.runtimes.packed import PackedScorer
from longtail.models.runtimes.torch_scorer import NetworkScorer
from tests.building import cut, favour_step, label, recombined, sample_rows, train
from tests.interrupting import interrupted_training

pytestmark = [pytest.mark.cuda, pytest.mark.slow]
NETWORKS = [arch for arch in registry.names() if arch not in registry.ESTIMATORS]
HELD_OUT = sample_rows()[520:]
TEXTS = [row["text"] for row in HELD_OUT]


def cases(precisions, essential):
    return [
        pytest.param(*case, marks=[pytest.mark.essential] * (case in essential))
        for case in ((arch, precision) for arch in NETWORKS for precision in precisions)
    ]


@pytest.fixture
def device(request):
    rehearse = request.config.getoption("--rehearse-cuda")
    if torch.cuda.is_available() and not rehearse:
        return "cuda"
    if request.config.getoption("--require-cuda"):
        pytest.fail("torch sees no CUDA device")
    if not (rehearse or request.node.get_closest_marker("essential")):
        pytest.skip("torch sees no CUDA device")
    if "fp16" in request.node.name:
        pytest.skip("a CPU has no fp16")
    return "cpu"


def on_device(quick, arch, device, precision):
    changes = {"model.arch": arch, f"model.{arch}.profile": "light", "train.devices": 1}
    # In 8 epochs the untrained encoder fails to learn under one seed in ten, and in 14 under none.
    changes["model.bert.epochs"] = 14
    return quick | changes | {"train.device": device, "train.precision": precision}


def test_auto_takes_the_gpu_in_low_precision(device):
    if device == "cpu":
        pytest.skip("a CPU cannot rehearse this")
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    assert hardware.choose("auto", "auto") == ("cuda", "bf16" if native else "fp16")


@pytest.mark.parametrize(
    ("arch", "precision"),
    cases(["bf16", "fp16", "fp32"], [("bert", "bf16"), ("bert", "fp16"), ("cnn_gru", "bf16")]),
)
def test_learns_and_scores_as_a_cpu_would(arch, precision, device, quick, tmp_path):
    folder = train(tmp_path, on_device(quick, arch, device, precision))
    record = json.loads((folder / "training.json").read_text())
    assert (record["device"], record["precision"]) == (device, precision)

    model = longtail.load(folder, device=device, precision=precision)
    assert np.mean(model.predict(TEXTS) == [row["label"] for row in HELD_OUT]) >= 0.88
    tolerance = 1e-5 if precision == "fp32" else 0.03
    together = model.predict_proba(TEXTS)
    alone = np.vstack([model.predict_proba([text]) for text in TEXTS])
    np.testing.assert_allclose(together, alone, atol=tolerance)
    on_cpu = longtail.load(folder, device="cpu").predict_proba(TEXTS)
    np.testing.assert_allclose(together, on_cpu, atol=tolerance)


@pytest.mark.parametrize(("arch", "precision"), cases(["bf16", "fp16"], [("bert", "bf16")]))
def test_resumes_to_the_same_bytes(arch, precision, device, quick, tmp_path, monkeypatch):
    changes = on_device(quick, arch, device, precision) | {"train.epochs": 3}
    unbroken = train(tmp_path / "unbroken", changes)
    steps = interrupted_training(monkeypatch, 40, tmp_path / "broken", changes)
    assert files_fingerprint(train(tmp_path / "broken", changes)) == files_fingerprint(unbroken)
    assert steps[0] == 28


@pytest.mark.essential
@pytest.mark.parametrize("precision", ["bf16", "fp16", "fp32"])
def test_packed_tokens_give_the_same_scores_without_cudnns_attention(precision, device, trained):
    model = longtail.load(trained("bert"), device=device, precision=precision)
    encoded = model.scorer.encode(model.inputs(TEXTS)[0])
    scorers = [kind(model.scorer.net, device, precision) for kind in (PackedScorer, NetworkScorer)]
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        found = [scorer.score(encoded) for scorer in scorers]
    attention = {event.key for event in profile.key_averages() if "attention" in event.key}
    assert attention
    assert not [name for name in attention if "cudnn" in name]
    wanted = longtail.load(trained("bert"), device="cpu").scorer.score(encoded)
    for scores in found:
        both = map(model.description.activate, (scores, wanted))
        np.testing.assert_allclose(*both, atol=1e-4 if precision == "fp32" else 0.05)


@pytest.mark.parametrize(
    "step", ["teacher", pytest.param("cnn", marks=pytest.mark.essential), "small_encoder"]
)
def test_labels_through_readers_and_a_worker(step, device, trained, tmp_path, monkeypatch):
    if (engine := "exact" if step == "teacher" else "cascade") == "cascade":
        favour_step(monkeypatch, step)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4 if device == "cuda" else 1)  # 2 readers
    tweets, settings = recombined(8000), {"device": device, "precision": "auto", "workers": 1}
    settings |= {"engine": engine, "small_encoder": str(trained("bert"))}
    manifest = label(tmp_path, trained("bert"), cut(tweets, 3000), **settings)
    assert manifest["device"] == device
    assert engine == "exact" or manifest["labelled_by"][step] > 4000
    expected = longtail.load(trained("bert"), device="cpu").predict(tweets["text"].to_pylist())
    assert np.mean(pq.read_table(tmp_path)["label"].to_numpy() == expected) >= 0.985


@pytest.mark.essential
def test_readers_cut_long_posts_into_the_librarys_windows(device, trained, tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4 if device == "cuda" else 1)  # 2 readers
    long = [" ".join(TEXTS[start : start + 20]) for start in range(0, 60, 3)]
    texts = [*long[:10], *TEXTS, *long, ""]
    tables = [pa.table({"id": part, "text": part}) for part in (texts, long)]
    label(tmp_path, trained("bert"), tables, device=device, workers=1)
    expected = longtail.load(trained("bert"), device="cpu").predict_proba(texts + long)[:, 1]
    np.testing.assert_allclose(pq.read_table(tmp_path)["p_OFF"], expected, atol=1e-4)
