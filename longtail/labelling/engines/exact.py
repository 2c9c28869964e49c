"""The engine `exact`: the teacher as trained, in the quickest runtime that keeps its scores."""

from collections.abc import Callable
from typing import Any

import numpy as np

from longtail.labelling.engines.base import Engine


class ExactEngine(Engine):
    name = "exact"


def fastest_exact(scorer: Any, *, convert: bool) -> tuple[str, Callable[[Any], np.ndarray]]:
    """The name of the quickest runtime for a `Scorer`'s own weights, and its scoring function.

    Converting to ONNX takes time, so it is done only with `convert`.
    """
    if scorer.runtime != "torch" or scorer.device != "cpu":
        return scorer.runtime, scorer.score

    import torch

    from longtail.labelling.engines.parts import onnx_runtime, prepacking
    from longtail.nets.parts import first_token

    encoder = getattr(scorer.net, "model", None)
    if encoder is not None and first_token.applies_to(encoder):
        if scorer.precision == "fp32" and convert and onnx_runtime.can_run(scorer.net):
            return "onnxruntime", onnx_runtime.OnnxScorer(onnx_runtime.export(scorer.net)).score
        if scorer.precision == "bf16" and prepacking.supports_bf16():
            prepacking.prepack(encoder.base_model.encoder, torch.bfloat16)
    return scorer.runtime, scorer.score
