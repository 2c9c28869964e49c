"""Choosing the quickest runtime that keeps a model's scores."""

from collections.abc import Callable
from typing import Any

import numpy as np


def fastest_exact(scorer: Any, *, convert: bool) -> tuple[str, Callable[[Any], np.ndarray]]:
    """The name of the quickest runtime for a `Scorer`'s own weights, and its scoring function.

    Converting to ONNX takes time, so it is done only with `convert`.
    """
    if scorer.runtime != "torch":
        return scorer.runtime, scorer.score

    from longtail.models.runtimes import fast_bert, onnx_scorer
    from longtail.models.runtimes.packed import PackedScorer

    if not fast_bert.can_pack(net := scorer.net):
        return scorer.runtime, scorer.score
    if (
        convert
        and (scorer.device, scorer.precision) == ("cpu", "fp32")
        and onnx_scorer.can_run(net)
    ):
        return "onnxruntime", onnx_scorer.OnnxScorer(onnx_scorer.packed_graph(net)).score
    return scorer.runtime, PackedScorer(net, scorer.device, scorer.precision).score
