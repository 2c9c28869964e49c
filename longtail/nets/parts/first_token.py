"""A faster forward pass for BERT and RoBERTa classifiers, which read only the first token's state.

The last layer's queries, attention and feed-forward block are computed for that token only. That
saves five sixths of a layer, forwards and backwards, and gives the same logits.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def applies_to(model: Any) -> bool:
    return model.config.model_type in ("bert", "roberta") and not model.config.is_decoder


def logits(model: Any, tokens: Tensor, mask: Tensor) -> Tensor:
    """What the sequence classifier would return, through its own modules."""
    states = model.base_model.embeddings(input_ids=tokens)  # (batch, time, width)
    attention_mask = mask[:, None, None, :]
    *lower, last = model.base_model.encoder.layer
    for layer in lower:
        states = _layer(layer, states, states, attention_mask)
    return head(model, _layer(last, states[:, :1], states, attention_mask))


def head(model: Any, first: Tensor) -> Tensor:
    """Logits from the first token's last state, (batch, 1, width)."""
    # The head is cheap, and running it in fp32 keeps close logits from rounding to the same value.
    with torch.autocast(first.device.type, enabled=False):
        if model.config.model_type == "roberta":
            return model.classifier(first.float())
        return model.classifier(model.dropout(model.bert.pooler(first.float())))


def _layer(layer: Any, query_states: Tensor, states: Tensor, attention_mask: Tensor) -> Tensor:
    attention = layer.attention.self

    def heads(projected: Tensor) -> Tensor:  # (batch, heads, time, head width)
        return projected.unflatten(-1, (attention.num_attention_heads, -1)).transpose(1, 2)

    attended = functional.scaled_dot_product_attention(
        heads(attention.query(query_states)),
        heads(attention.key(states)),
        heads(attention.value(states)),
        attn_mask=attention_mask,
        dropout_p=attention.dropout.p if attention.training else 0.0,
    )
    query_states = layer.attention.output(attended.transpose(1, 2).flatten(2), query_states)
    return layer.output(layer.intermediate(query_states), query_states)
