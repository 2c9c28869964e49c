"""Quicker forward passes for BERT and RoBERTa classifiers, which give the same logits.

These classifiers read only the first token's state. So the last layer's queries, attention and
feed-forward block are computed for that token alone, which saves five sixths of a layer, forwards
and backwards.
"""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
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


def _layer(layer: Any, query_states: Tensor, states: Tensor, mask: Tensor) -> Tensor:
    attention = layer.attention.self
    projected = attention.query(query_states), attention.key(states), attention.value(states)
    dropout = attention.dropout.p if attention.training else 0.0
    attended = _attend(attention, projected, mask, dropout).flatten(2)
    return _rest_of_layer(layer, attended, query_states)


def _attend(attention: Any, projected: Iterable[Tensor], mask: Tensor, dropout: float) -> Tensor:
    """(batch, time, heads, head width), from queries, keys and values (batch, time, width)."""
    shape = attention.num_attention_heads, attention.attention_head_size
    queries, keys, values = (part.unflatten(-1, shape).transpose(1, 2) for part in projected)
    attended = functional.scaled_dot_product_attention(queries, keys, values, mask, dropout)
    return attended.transpose(1, 2)


def _rest_of_layer(layer: Any, attended: Tensor, states: Tensor) -> Tensor:
    states = layer.attention.output(attended, states)
    return layer.output(layer.intermediate(states), states)


def can_pack(net: Any) -> bool:
    return hasattr(net, "model") and applies_to(net.model)


class PackedEncoder(nn.Module):
    """A classifier whose linear layers run on real tokens only, packed end to end.

    Only attention sees padding, and that is a fiftieth of the arithmetic. In bf16 and fp16 the
    weights are cast once and the states stay so, where autocast would keep returning to fp32.
    """

    def __init__(self, net: Any, dtype: torch.dtype = torch.float32) -> None:
        """`net` is left as it is. In fp32 the two share their weights."""
        super().__init__()
        self.model, self._padding = net.model, net.tokenizer.pad_token_id or 0
        layers = net.model.base_model.encoder.layer
        if dtype != torch.float32:
            layers = nn.ModuleList(deepcopy(layer).to(dtype) for layer in layers)
        self.layers, self._dtype = layers, dtype
        self.eval()

    def forward(self, tokens: Tensor, mask: Tensor, real: Tensor | None = None) -> Tensor:
        """`real` lists the true places of the flattened mask, and then any others to fill it up."""
        if real is None:
            real = mask.flatten().nonzero()[:, 0]
        # Each place's row among the packed states. Padding gets a neighbour's, which is masked.
        rows = (mask.flatten().long().cumsum(0) - 1).view_as(mask)
        tokens = tokens.masked_fill(~mask, self._padding)
        embedded = self.model.base_model.embeddings(input_ids=tokens).to(self._dtype)
        # (1, tokens, width). With two dimensions, ONNX would get products that are not quantised.
        states = embedded.flatten(0, 1).index_select(0, real)[None]
        bias = torch.where(mask, 0.0, -torch.inf).to(self._dtype)[:, None, None, :]
        *lower, last = self.layers
        for layer in lower:
            queries = _padded(layer.attention.self.query(states), rows)
            attended = _attend_packed(layer, queries, states, rows, bias)
            states = _rest_of_layer(layer, attended.index_select(1, real), states)
        first = states.index_select(1, rows[:, 0])
        queries = last.attention.self.query(first).transpose(0, 1)
        first = _rest_of_layer(last, _attend_packed(last, queries, states, rows, bias), first)
        return head(self.model, first.transpose(0, 1))


def _padded(packed: Tensor, rows: Tensor) -> Tensor:
    return functional.embedding(rows, packed.flatten(0, 1))


def _attend_packed(
    layer: Any, queries: Tensor, states: Tensor, rows: Tensor, bias: Tensor
) -> Tensor:
    """(1, batch * time, width), from queries (batch, time, width) and the packed states."""
    attention = layer.attention.self
    keys, values = (_padded(linear(states), rows) for linear in (attention.key, attention.value))
    attended = _attend(attention, (queries, keys, values), bias, dropout=0.0)
    return attended.reshape(1, -1, attention.all_head_size)
