"""What meets a GPU's first user, as far as stand-ins for the driver and for Slurm can show it."""

import logging

import pytest
import torch
from lightning_fabric.plugins.environments import LightningEnvironment, SLURMEnvironment

import longtail
from longtail.core import hardware
from longtail.core.files import read_json
from longtail.core.paths import resumable_work
from longtail.datasets.hydration.store import withdrawals_marker
from longtail.training import trainer
from longtail.training.module import Classifier
from longtail.training.trainer import launch
from tests.building import python, train

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


def sees(monkeypatch, capability, built, cuda="13.0"):
    answers = {"is_available": True, "device_count": 1, "get_device_capability": capability}
    answers |= {"get_arch_list": built, "get_device_name": "Tesla"}
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(torch.version, "cuda", cuda)


@pytest.mark.parametrize(
    ("capability", "built", "precision"),
    [
        ((7, 5), CUDA_13, "fp16"),
        ((8, 9), CUDA_13, "bf16"),  # it runs the code for 8.6
        ((13, 0), CUDA_13, "bf16"),  # and this compiles the portable code
        ((9, 0), ["sm_90a"], "bf16"),
        ((9, 4), ["gfx942"], "bf16"),  # a build for AMD's GPUs
    ],
)
def test_a_gpu_that_the_build_has_code_for_is_taken(capability, built, precision, monkeypatch):
    sees(monkeypatch, capability, built)
    assert hardware.choose("auto", "auto") == ("cuda", precision)


@pytest.mark.parametrize(
    ("capability", "built", "cuda", "advice"),
    [
        ((7, 0), CUDA_13, "13.0", "cu126"),
        ((12, 0), ["sm_70", "sm_90"], "12.6", "cu130"),
        ((3, 7), CUDA_13, "13.0", "install page"),
    ],
)
def test_any_other_is_refused_with_the_build_to_install(
    capability, built, cuda, advice, monkeypatch
):
    sees(monkeypatch, capability, built, cuda)
    with pytest.raises(longtail.LongtailError, match=f"no kernels.*{advice}"):
        hardware.choose("auto", "auto")
    assert hardware.choose("cpu", "fp32") == ("cpu", "fp32")


@pytest.mark.parametrize(
    ("listed", "cuda", "advice"),
    [
        ("NVIDIA A100, 535.104.05, 8.0", "13.0", "cu126"),
        ("NVIDIA B200, 570.86.10, 10.0", "13.0", "cu129"),
        ("NVIDIA H100, 580.65.06, 9.0", None, "cu130"),
        ("Tesla V100, 580.65.06, 7.0", None, "cu126"),
        ("Tesla T4, 470.82.01", "13.0", "update its driver from 470 to 525"),
    ],
)
def test_a_gpu_that_torch_cannot_see_is_named(listed, cuda, advice, tmp_path, monkeypatch, caplog):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listed}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr("longtail.core.console.log.propagate", True)
    with pytest.raises(longtail.LongtailError, match=advice):
        hardware.choose("cuda", "auto")
    with caplog.at_level(logging.WARNING):
        hardware.warn_of_unused_gpu("cpu")
        assert not caplog.text
        hardware.warn_of_unused_gpu("auto")
        assert listed.partition(",")[0] in caplog.text
        assert advice in caplog.text
        caplog.clear()
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
        hardware.warn_of_unused_gpu("auto")
        assert not caplog.text


def test_running_out_of_memory_names_the_setting(quick, tmp_path, monkeypatch):
    def crowded(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(Classifier, "training_step", crowded)
    with pytest.raises(longtail.LongtailError, match=r"set train\.batch_size to 8"):
        train(tmp_path, quick | {"model.arch": "cnn"})


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        # sbatch twice, then the shell of salloc, and then srun.
        ({"NTASKS": 8}, LightningEnvironment),
        ({"NTASKS": 4, "NTASKS_PER_NODE": 4}, LightningEnvironment),
        (
            {"NTASKS": 4, "NTASKS_PER_NODE": 4, "STEP_ID": 0xFFFFFFFA},
            LightningEnvironment,
        ),
        ({"NTASKS": 4, "NTASKS_PER_NODE": 4, "STEP_ID": 0}, SLURMEnvironment),
    ],
)
def test_only_srun_starts_the_other_processes(variables, expected, monkeypatch):
    for name, value in ({"JOB_ID": 7, "NNODES": 1, "PROCID": 0} | variables).items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    machines, launcher = launch(4)
    assert (machines, type(launcher)) == (1, expected)


def test_ddp_sends_no_buffers(tmp_path):
    store = torch.distributed.FileStore(str(tmp_path / "store"), 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLOO_SOCKET_IFNAME", "lo")
        torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
    try:
        strategy = trainer._ddp()
        strategy.parallel_devices = [torch.device("cpu")]
        assert not strategy._setup_model(torch.nn.BatchNorm1d(2)).will_sync_module_buffers()
    finally:
        torch.distributed.destroy_process_group()


def test_unfinished_work_can_move_without_the_tweet_store(cache_home, tmp_path, monkeypatch):
    monkeypatch.setenv("LONGTAIL_WORK_DIR", str(tmp_path / "shared"))
    with resumable_work("training", "key") as folder:
        assert folder == tmp_path / "shared/training/key"
    assert withdrawals_marker().parent == cache_home


@pytest.mark.slow
def test_the_gpu_benchmark_can_be_rehearsed(tmp_path):
    parts = ["labelling", "long_posts", "pipeline", "training"]  # test_cuda.py is the other
    result = python("-m", "benchmarks.gpu", tmp_path / "gpu.json", "--device=cpu", "--only", *parts)
    assert result.returncode == 0, result.stderr
    figures = read_json(tmp_path / "gpu.json")
    assert figures["labelling"]["rows"] == 6000
    assert figures["pipeline"]["same_labels"] >= 0.9
