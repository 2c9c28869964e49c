"""Running a network through ONNX Runtime, which the `int8` extra installs."""

import io
import os
import warnings
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch

from longtail.nets.parts.encoded import Encoded
from longtail.nets.parts.network import Network
from longtail.runtime.errors import LongtailError, first_line

_TOKEN_BUDGET = 512
# An ONNX graph is one protobuf message, and those end at 2 GiB.
MAX_PARAMETERS = 500_000_000


def installed() -> bool:
    return all(map(find_spec, ["onnx", "onnxruntime"]))


def can_run(net: Network) -> bool:
    return installed() and sum(weight.numel() for weight in net.parameters()) <= MAX_PARAMETERS


def session(graph: bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when the library starts
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it would keep a plan for every shape of batch
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def export(net: Network) -> bytes:
    """The graph of a network on the CPU, from `tokens` and `mask` of any shape to logits."""
    if not can_run(net):
        raise LongtailError(f"ONNX holds up to {MAX_PARAMETERS:,} weights; choose the engine exact")
    # The lengths differ, so that the trace cannot take a short cut past the mask.
    example = Encoded.of(net.encode(["a b c d e", "a"])).pad(np.arange(2))
    names, graph = ["tokens", "mask"], io.BytesIO()
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                net.eval(),
                example,
                graph,  # type: ignore[arg-type]
                input_names=names,
                dynamic_axes={name: {0: "batch", 1: "time"} for name in names},
                opset_version=20,  # the first with GELU as one operator
                dynamo=False,
            )
    except RuntimeError as error:
        raise LongtailError(
            f"this model does not convert to ONNX ({first_line(error)}); choose the engine exact"
        ) from None
    return graph.getvalue()


def feed(encoded: Encoded, rows: np.ndarray) -> dict[str, np.ndarray]:
    tokens, mask = encoded.pad(rows)
    return {"tokens": tokens.numpy(), "mask": mask.numpy()}


class OnnxScorer:
    def __init__(self, graph: bytes) -> None:
        self._session = session(graph)

    def score(self, encoded: Encoded) -> np.ndarray:
        batches = encoded.sorted_batches(_TOKEN_BUDGET)
        logits = np.vstack([self._session.run(None, feed(encoded, rows))[0] for rows in batches])
        probabilities = torch.from_numpy(logits).double().softmax(dim=1).numpy()
        return probabilities[np.argsort(np.concatenate(batches))]
