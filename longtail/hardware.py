"""Choosing the device and the floating-point precision."""

import re
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator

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
            raise LongtailError("precision fp16 needs a CUDA device; on a CPU use bf16 or fp32")
        # Without the instructions bf16 is emulated, and slower than fp32.
        fast = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
        best = "bf16" if fast else "fp32"
    else:
        index = int(device.partition(":")[2] or 0)
        if index >= gpus:
            raise LongtailError(
                f"device {device} was asked for, but torch {torch.__version__} sees {gpus} GPUs; "
                "install a CUDA build of torch, or choose cpu or auto"
            )
        best = "bf16" if torch.cuda.get_device_capability(index) >= (8, 0) else "fp16"
    return device, best if precision == "auto" else precision


def device_model(device: str) -> str:
    """The maker's name for a chosen device."""
    import torch

    if device == "cpu":
        # torch has get_capabilities only in its newer releases.
        capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
        return str(capabilities.get("cpu_name", "CPU"))
    return torch.cuda.get_device_name(device)
