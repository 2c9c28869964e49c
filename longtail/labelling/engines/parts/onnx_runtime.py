"""Labelling through ONNX Runtime, which the `int8` extra installs."""

import numpy as np
import torch

from longtail.labelling.engines.parts import packed_encoder
from longtail.labelling.engines.parts.batch_threads import even_batches, map_batches
from longtail.labelling.engines.parts.packed_encoder import PackedEncoder
from longtail.nets.parts.encoded import Encoded
from longtail.nets.parts.network import Network
from longtail.runtime.errors import LongtailError
from longtail.scoring import onnx_graphs
from longtail.scoring.network import in_row_order

TOKEN_BUDGET = 512


def can_run(net: Network) -> bool:
    return onnx_graphs.installed() and onnx_graphs.fits(net)


def export(net: Network) -> bytes:
    module = PackedEncoder(net) if packed_encoder.applies_to(net) else net
    try:
        return onnx_graphs.trace(module, onnx_graphs.example(net), ["tokens", "mask"], "logits")
    except LongtailError as error:
        raise LongtailError(f"{error}; choose the engine exact") from None


def feed(encoded: Encoded, rows: np.ndarray) -> dict[str, np.ndarray]:
    tokens, mask = encoded.pad(rows)
    return {"tokens": tokens.numpy(), "mask": mask.numpy()}


class OnnxScorer:
    def __init__(self, graph: bytes) -> None:
        self._session = onnx_graphs.session(graph, threads=1)

    def score(self, encoded: Encoded) -> np.ndarray:
        batches = even_batches(encoded, TOKEN_BUDGET)
        logits = map_batches(lambda rows: self._session.run(None, feed(encoded, rows))[0], batches)
        return in_row_order(torch.from_numpy(np.vstack(logits)), batches)
