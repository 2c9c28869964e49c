"""Making and opening ONNX graphs. The `onnx` and `int8` extras install what that needs."""

import io
import os
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from longtail.nets.parts.encoded import Encoded
from longtail.nets.parts.network import Network
from longtail.runtime.errors import LongtailError, first_line

# An ONNX graph is one protobuf message, and those end at 2 GiB.
MAX_PARAMETERS = 500_000_000


def installed() -> bool:
    return all(map(find_spec, ["onnx", "onnxruntime"]))


def fits(module: nn.Module) -> bool:
    arrays = (*module.parameters(), *module.buffers())
    return sum(array.numel() for array in arrays) <= MAX_PARAMETERS


def session(graph: bytes | str, threads: int | None = None) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when the library starts
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or torch.get_num_threads()
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it would keep a plan for every shape of batch
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def example(net: Network) -> tuple[Tensor, Tensor]:
    """Tokens and mask. The lengths differ, so that a trace cannot skip the mask."""
    return Encoded.of(net.encode(["one two three four five", "one"])).pad(np.arange(2))


def trace(
    module: nn.Module, inputs: tuple[Tensor, Tensor], names: Sequence[str], output: str
) -> bytes:
    """The graph of a module on the CPU, for inputs of any shape (batch, time)."""
    if not fits(module):
        raise LongtailError(f"ONNX holds up to {MAX_PARAMETERS:,} weights, and this model has more")
    graph = io.BytesIO()
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                module.eval(),
                inputs,
                graph,  # type: ignore[arg-type]
                input_names=list(names),
                output_names=[output],
                dynamic_axes={n: {0: "batch", 1: "time"} for n in names} | {output: {0: "batch"}},
                opset_version=20,  # the first with GELU as one operator
                dynamo=False,
            )
    except Exception as error:  # a model's own code may raise anything when it is traced
        raise LongtailError(f"this model does not convert to ONNX ({first_line(error)})") from None
    return graph.getvalue()
