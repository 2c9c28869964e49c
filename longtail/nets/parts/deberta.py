"""Letting the first DeBERTa run in bf16 and fp16.

Under autocast its queries are fp32 and its attention scores are not. It masks the scores with the
lowest number of the queries' type, which overflows.
"""

from typing import Any

from torch import nn


def mask_in_fp32(model: Any) -> None:
    """Cast the scores in the optional step that comes just before the mask. It adds no weights."""
    if model.config.model_type == "deberta":
        for layer in model.base_model.encoder.layer:
            attention = layer.attention.self
            attention.head_logits_proj = step = attention.head_logits_proj or nn.Identity()
            step.register_forward_hook(lambda _module, _inputs, scores: scores.float())
