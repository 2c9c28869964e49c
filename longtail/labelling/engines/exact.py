"""The engine `exact`: the teacher as trained, in the quickest runtime that keeps its scores."""

from collections.abc import Callable
from typing import Any

import numpy as np

from longtail.labelling.engines.base import Engine, Estimate, Workload


class ExactEngine(Engine):
    name = "exact"

    def estimate(self, work: Workload) -> Estimate:
        return Estimate(0, work.rows * (work.reading + work.teacher))


def fastest_exact(scorer: Any, *, convert: bool) -> tuple[str, Callable[[Any], np.ndarray]]:
    """The name of the quickest runtime for a `Scorer`'s own weights, and its scoring function.

    Converting to ONNX takes time, so it is done only with `convert`.
    """
    if scorer.runtime != "torch":
        return scorer.runtime, scorer.score

    from longtail.labelling.engines.parts import onnx_runtime, packed_encoder
    from longtail.labelling.engines.parts.packed_scorer import PackedScorer

    if not packed_encoder.applies_to(net := scorer.net):
        return scorer.runtime, scorer.score
    if (
        convert
        and (scorer.device, scorer.precision) == ("cpu", "fp32")
        and onnx_runtime.can_run(net)
    ):
        return "onnxruntime", onnx_runtime.OnnxScorer(onnx_runtime.export(net)).score
    return scorer.runtime, PackedScorer(net, scorer.device, scorer.precision).score
