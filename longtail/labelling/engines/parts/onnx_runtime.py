"""Labelling through ONNX Runtime, which the `int8` extra installs."""

import numpy as np
import torch

from longtail.nets.parts.encoded import Encoded
from longtail.nets.parts.network import Network
from longtail.runtime.errors import LongtailError
from longtail.scoring import onnx_graphs
from longtail.scoring.network import in_row_order

TOKEN_BUDGET = 512


def can_run(net: Network) -> bool:
    return onnx_graphs.installed() and onnx_graphs.fits(net)


def export(net: Network) -> bytes:
    try:
        return onnx_graphs.trace(net, onnx_graphs.example(net), ["tokens", "mask"], "logits")
    except LongtailError as error:
        raise LongtailError(f"{error}; choose the engine exact") from None


def feed(encoded: Encoded, rows: np.ndarray) -> dict[str, np.ndarray]:
    tokens, mask = encoded.pad(rows)
    return {"tokens": tokens.numpy(), "mask": mask.numpy()}


class OnnxScorer:
    def __init__(self, graph: bytes) -> None:
        self._session = onnx_graphs.session(graph)

    def score(self, encoded: Encoded) -> np.ndarray:
        batches = encoded.sorted_batches(TOKEN_BUDGET)
        logits = np.vstack([self._session.run(None, feed(encoded, rows))[0] for rows in batches])
        return in_row_order(torch.from_numpy(logits), batches)
