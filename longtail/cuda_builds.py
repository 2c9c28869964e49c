"""Whether the installed build of torch can use this machine's NVIDIA GPU, and which one could."""

import os
import re
import subprocess
from typing import NamedTuple

from longtail.runtime.errors import LongtailError


class Build(NamedTuple):
    cuda: str
    oldest_driver: int
    capabilities: range  # compute capabilities, with 7.5 written as 75


# From torch.cuda.PYTORCH_RELEASES_CODE_CC in torch 2.13, and NVIDIA's "CUDA Compatibility".
_BUILDS = (
    Build("13.0", 580, range(75, 130)),
    Build("12.6", 525, range(50, 100)),
    Build("12.9", 525, range(75, 130)),
)


class Gpu(NamedTuple):
    name: str
    capability: int | None = None
    driver: int | None = None


def check_kernels(index: int) -> None:
    """Refuse a GPU that torch sees but has no kernels for. Its first operation would crash."""
    import torch

    major, minor = torch.cuda.get_device_capability(index)
    capability = 10 * major + minor
    built = re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    # Machine code runs within its own generation, and portable code on any later GPU too.
    runs = (int(n) <= capability and (k == "compute" or int(n) // 10 == major) for k, n in built)
    if built and not any(runs):
        gpu = Gpu(torch.cuda.get_device_name(index), capability)
        raise LongtailError(
            f"torch {torch.__version__} has no kernels for the {gpu.name} (compute capability "
            f"{major}.{minor}); {remedy(gpu)}, or set the device to cpu"
        )


def unused_gpu() -> Gpu | None:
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
        if found := re.match(r"(.+?), (\d+)\.[\d.]+(?:, (\d+)\.(\d))?", answer):
            capability = int(found[3] + found[4]) if found[3] else None
            return Gpu(found[1], capability, int(found[2]))
    # torch counts GPUs through the driver, even one that is too old to run them.
    return Gpu("NVIDIA GPU") if torch.cuda.device_count() else None


def remedy(gpu: Gpu) -> str:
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
