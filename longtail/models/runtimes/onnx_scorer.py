"""Scoring with ONNX Runtime, which needs no torch."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from longtail.core import hardware
from longtail.models.runtimes.threads import even_batches, in_row_order, map_batches
from longtail.models.tokens import Encoded

TOKEN_BUDGET = 512  # real tokens in a batch


def open_session(
    graph: bytes | str, threads: int | None = None, weights: Mapping[str, np.ndarray] | None = None
) -> Any:
    """`weights` are those that the graph names and does not hold. The session copies them."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when the library starts
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or hardware.cores()
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it would keep a plan for every shape of batch
    if weights:
        values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, weights.values()))
        options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def feed(encoded: Encoded, rows: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(("tokens", "mask"), encoded.padded(rows), strict=True))


class OnnxScorer:
    def __init__(self, graph: bytes, weights: Mapping[str, np.ndarray] | None = None) -> None:
        self._session = open_session(graph, 1, weights)

    def score(self, encoded: Encoded) -> np.ndarray:
        def logits(rows: np.ndarray) -> np.ndarray:
            return self._session.run(None, feed(encoded, rows))[0]

        batches = even_batches(encoded, TOKEN_BUDGET)
        return in_row_order(np.vstack(map_batches(logits, batches, in_torch=False)), batches)
