"""Loading an encoder into the quickest runtime that keeps its scores.

On a CPU in fp32 that is ONNX Runtime for BERT and RoBERTa, and torch is then never imported.
"""

from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors.numpy import load_file

from longtail.core import hardware
from longtail.core.files import read_json
from longtail.models.folder import Description, verify_checksums
from longtail.models.registry import Scorer
from longtail.models.runtimes import bert_graph
from longtail.models.runtimes.onnx_scorer import OnnxScorer
from longtail.models.tokens import Encoded, Tokeniser

if TYPE_CHECKING:
    from longtail.models.network import Network


class GraphScorer(Scorer):
    device, precision, runtime = "cpu", "fp32", "onnxruntime"

    def __init__(
        self, model: Description, folder: Path, tokeniser: Tokeniser, graph: OnnxScorer
    ) -> None:
        self._model, self._folder = model, folder.absolute()
        self._tokeniser, self._graph = tokeniser, graph

    def encode(self, normalised: Sequence[str]) -> Encoded:
        return Encoded.of(self._tokeniser.encode(normalised))

    def truncated(self, encoded: Encoded) -> np.ndarray:
        return encoded.lengths >= self._tokeniser.max_tokens

    def score(self, encoded: Encoded) -> np.ndarray:
        return self._graph.score(encoded)

    @cached_property
    def net(self) -> "Network":
        """A copy in torch, to export or quantise. It is read from the folder when first used."""
        hardware.require_torch("scorer.net")
        from longtail.models.runtimes.torch_scorer import load_network

        verify_checksums(self._folder, self._model.checksums)
        return load_network(self._model, self._folder).eval()


def load_scorer(model: Description, folder: Path, device: str, precision: str) -> Scorer:
    device, precision = hardware.choose(device, precision)
    if (device, precision) == ("cpu", "fp32") and (scorer := _graph_scorer(model, folder)):
        return scorer
    hardware.require_torch(f"the encoder in {folder}")
    from longtail.models.runtimes.packed import fastest_in_torch
    from longtail.models.runtimes.torch_scorer import load_network

    return fastest_in_torch(load_network(model, folder), device, precision)


def _graph_scorer(model: Description, folder: Path) -> GraphScorer | None:
    """None for anything unusual, which transformers will then either read or explain."""
    config, weights = folder / "config.json", folder / "model.safetensors"
    if not (find_spec("onnxruntime") and config.exists() and weights.exists()):
        return None
    shape, max_tokens = read_json(config), model.model_settings().max_tokens
    if not bert_graph.applies_to(shape, max_tokens):
        return None
    if not (tokeniser := Tokeniser.load(folder, max_tokens)):
        return None
    try:
        graph = bert_graph.BertGraph(shape, load_file(weights))
    except (KeyError, TypeError):  # the second is for bf16, which NumPy lacks
        return None
    return GraphScorer(model, folder, tokeniser, OnnxScorer(graph.model, graph.weights))
