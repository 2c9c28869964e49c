"""Choosing the device and precision, and setting the process up to run torch quickly."""

import atexit
import ctypes
import gc
import os
import platform
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import AfterValidator

from longtail.core.console import log
from longtail.core.errors import LongtailError, not_allowed

Precision = Literal["auto", "fp32", "bf16", "fp16"]
_DEVICE = re.compile(r"auto|cpu|cuda(:\d+)?")
_DEVICES = ("auto", "cpu", "cuda", "cuda:N")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_GPU_FILES = ("/dev/nvidiactl", "/dev/dxg", "/dev/nvmap", "/dev/kfd")  # NVIDIA, WSL, Jetson, AMD
_CPU_FACTS = Path("/proc/cpuinfo")


class _Build(NamedTuple):
    cuda: str
    oldest_driver: int
    capabilities: range  # compute capabilities, with 7.5 written as 75


# From torch.cuda.PYTORCH_RELEASES_CODE_CC in torch 2.13, and NVIDIA's "CUDA Compatibility".
_BUILDS = (
    _Build("13.0", 580, range(75, 130)),
    _Build("12.6", 525, range(50, 100)),
    _Build("12.9", 525, range(75, 130)),
)


class _Gpu(NamedTuple):
    name: str
    capability: int | None = None
    driver: int | None = None


def _device_name(name: str) -> str:
    if not _DEVICE.fullmatch(name):
        raise ValueError(f"choose one of {', '.join(_DEVICES)}")
    return name


DeviceName = Annotated[str, AfterValidator(_device_name)]


def check_names(device: str, precision: str) -> None:
    if not _DEVICE.fullmatch(device):
        raise not_allowed("device", device, _DEVICES)
    if precision not in get_args(Precision):
        raise not_allowed("precision", precision, get_args(Precision))


def choose(device: str, precision: str) -> tuple[str, str]:
    """Resolve `auto` in either. What is asked for by name is given or refused, never replaced."""
    check_names(device, precision)
    if device.startswith("cuda") or precision == "bf16":
        require_torch(f"precision {precision}" if precision == "bf16" else f"device {device}")
    gpus = gpu_count() if device.startswith("cuda") or (device == "auto" and _may_have_gpu()) else 0
    if device == "auto":
        device = "cuda" if gpus else "cpu"
    if device == "cpu":
        if precision == "fp16":
            raise LongtailError(
                "precision fp16 needs a CUDA device; on a CPU use auto, bf16 or fp32"
            )
        # Without the instructions bf16 is emulated, and slower than fp32.
        best = "bf16" if precision == "auto" and _has_bf16() and find_spec("torch") else "fp32"
    else:
        import torch

        index = int(device.partition(":")[2] or 0)
        if index >= gpus:
            unused = _unused_gpu()
            remedy = _build_advice(unused) if unused else "install a CUDA build of torch"
            raise LongtailError(
                f"device {device} was asked for, but torch {torch.__version__} sees {gpus} GPUs; "
                f"{'name one of those' if gpus else remedy}, or choose cpu or auto"
            )
        _check_kernels(index)
        best = "bf16" if torch.cuda.get_device_capability(index) >= (8, 0) else "fp16"
    return device, best if precision == "auto" else precision


def require_torch(what: str) -> None:
    if find_spec("torch") is None:
        raise LongtailError(f"{what} needs torch; run: pip install torch transformers")


def gpu_count() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def _may_have_gpu() -> bool:
    """Only torch can be sure, but importing it takes seconds, and most machines have no driver."""
    has_driver = any(Path(name).exists() for name in _GPU_FILES)
    return "torch" in sys.modules or (has_driver and find_spec("torch") is not None)


def _has_bf16() -> bool:
    flags = _CPU_FACTS.read_text().split() if _CPU_FACTS.exists() else []
    return "avx512_bf16" in flags or "amx_bf16" in flags


def cores() -> int:
    """The cores that this process may use: fewer under Slurm, taskset or OMP_NUM_THREADS."""
    if torch := sys.modules.get("torch"):  # so that `torch.set_num_threads` counts too
        return torch.get_num_threads()
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return (int(asked) if asked.isdecimal() else 0) or allowed or 1


def use_cores(count: int) -> None:
    os.environ["OMP_NUM_THREADS"] = str(count)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(count)


def warn_of_unused_gpu(*devices: str) -> None:
    """Say which build of torch to install, if `auto` among `devices` will pass over a GPU."""
    if "auto" in devices and _may_have_gpu() and (gpu := _unused_gpu()):
        import torch

        log.warning(
            "warning: torch %s cannot use this machine's %s, so the CPU will do the work; %s",
            *(torch.__version__, gpu.name, _build_advice(gpu)),
        )


def device_model(device: str) -> str:
    """The maker's name for a chosen device."""
    import torch

    if device == "cpu":
        # torch has get_capabilities only in its newer releases.
        capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
        return str(capabilities.get("cpu_name", "CPU"))
    return torch.cuda.get_device_name(device)


def share_cores() -> None:
    """Let torch's idle threads sleep. It must be called before torch is imported.

    OpenMP's threads wait for each other by spinning. Beside another busy process, they spin through
    their turn on a core while the thread that they wait for has none.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "300")


def collect_less_garbage() -> None:
    """Looking for cycles among a library's objects, as they load and at exit, finds none."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


def keep_freed_memory() -> None:
    """Stop glibc from handing each step's tensors back to the kernel, to be faulted in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 2**30)
        mallopt(_M_MMAP_THRESHOLD, 2**25)  # the most that glibc allows


def _check_kernels(index: int) -> None:
    """Refuse a GPU that torch sees but has no kernels for. Its first operation would crash."""
    import torch

    major, minor = torch.cuda.get_device_capability(index)
    capability = 10 * major + minor
    built = re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    # Machine code runs within its own generation, and portable code on any later GPU too.
    runs = (int(n) <= capability and (k == "compute" or int(n) // 10 == major) for k, n in built)
    if built and not any(runs):
        gpu = _Gpu(torch.cuda.get_device_name(index), capability)
        raise LongtailError(
            f"torch {torch.__version__} has no kernels for the {gpu.name} (compute capability "
            f"{major}.{minor}); {_build_advice(gpu)}, or set the device to cpu"
        )


def _unused_gpu() -> _Gpu | None:
    """A GPU that the driver knows and torch cannot use, unless the user has hidden it."""
    import torch

    if torch.cuda.is_available() or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    # Drivers that are too old for every build do not know compute_cap.
    for fields in ("name,driver_version,compute_cap", "name,driver_version"):
        command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
        try:
            answer = subprocess.run(command, capture_output=True, text=True, timeout=10).stdout
        except (OSError, subprocess.TimeoutExpired):
            break
        if match := re.match(r"(.+?), (\d+)\.[\d.]+(?:, (\d+)\.(\d))?", answer):
            capability = int(match[3] + match[4]) if match[3] else None
            return _Gpu(match[1], capability, int(match[2]))
    # torch counts GPUs through the driver, even one that is too old to run them.
    return _Gpu("NVIDIA GPU") if torch.cuda.device_count() else None


def _build_advice(gpu: _Gpu) -> str:
    import torch

    builds = [b for b in _BUILDS if gpu.capability is None or gpu.capability in b.capabilities]
    if not builds:
        return "find a build for it on PyTorch's install page"
    driven = [build for build in builds if gpu.driver is None or gpu.driver >= build.oldest_driver]
    if not driven:
        oldest = min(build.oldest_driver for build in builds)
        return f"update its driver from {gpu.driver} to {oldest} or later"
    if gpu.driver and driven[0].cuda == torch.version.cuda:
        return "that build suits it, so check CUDA_VISIBLE_DEVICES and that the driver is loaded"
    cuda = next((build.cuda for build in driven if build.cuda != torch.version.cuda), None)
    if cuda is None:
        return "reinstall torch"
    return (
        f"install torch's build for CUDA {cuda} with `make setup TORCH_INDEX=URL`, where URL is "
        f"the one on PyTorch's install page that ends in cu{cuda.replace('.', '')}"
    )
