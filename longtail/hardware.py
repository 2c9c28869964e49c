"""Choosing the device and the floating-point precision."""

import re
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator

from longtail import cuda_builds
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError, not_allowed

Precision = Literal["auto", "fp32", "bf16", "fp16"]
_DEVICE = re.compile(r"auto|cpu|cuda(:\d+)?")
_DEVICES = ("auto", "cpu", "cuda", "cuda:N")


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
    import torch

    check_names(device, precision)
    gpus = torch.cuda.device_count() if device != "cpu" and torch.cuda.is_available() else 0
    if device == "auto":
        device = "cuda" if gpus else "cpu"
    if device == "cpu":
        if precision == "fp16":
            raise LongtailError(
                "precision fp16 needs a CUDA device; on a CPU use auto, bf16 or fp32"
            )
        # Without the instructions bf16 is emulated, and slower than fp32.
        fast = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
        best = "bf16" if fast else "fp32"
    else:
        index = int(device.partition(":")[2] or 0)
        if index >= gpus:
            unused = cuda_builds.unused_gpu()
            remedy = cuda_builds.remedy(unused) if unused else "install a CUDA build of torch"
            raise LongtailError(
                f"device {device} was asked for, but torch {torch.__version__} sees {gpus} GPUs; "
                f"{'name one of those' if gpus else remedy}, or choose cpu or auto"
            )
        cuda_builds.check_kernels(index)
        best = "bf16" if torch.cuda.get_device_capability(index) >= (8, 0) else "fp16"
    return device, best if precision == "auto" else precision


def warn_of_unused_gpu(*devices: str) -> None:
    """Say which build of torch to install, if `auto` among `devices` will pass over a GPU."""
    if "auto" in devices and (gpu := cuda_builds.unused_gpu()):
        import torch

        log.warning(
            "warning: torch %s cannot use this machine's %s, so the CPU will do the work; %s",
            *(torch.__version__, gpu.name, cuda_builds.remedy(gpu)),
        )


def device_model(device: str) -> str:
    """The maker's name for a chosen device."""
    import torch

    if device == "cpu":
        # torch has get_capabilities only in its newer releases.
        capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
        return str(capabilities.get("cpu_name", "CPU"))
    return torch.cuda.get_device_name(device)
