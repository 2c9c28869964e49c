"""The forward pass that trains BERT and RoBERTa classifiers on a CPU.

It computes what `fast_bert.logits` does, and avoids three costs that a GPU does not have:

- Drawing dropout masks takes a quarter of a step, so they are cut from one that is drawn once.
- The backward pass of torch's fused attention is slow in bf16, so it is two plain products.
- Autocast returns to fp32 after each product, so the states are kept in bf16 instead.
"""

import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from longtail.models.runtimes import fast_bert
from longtail.models.runtimes.threads import torch_workers

_SMALLEST_MASK = 2**21
_LEAST_ROWS = 8  # in half of a batch

# From a slice of the batch's rows, and a generator for their dropout, to their outputs.
Forward = Callable[[slice, torch.Generator], Tensor]


@cache
def _long_mask(size: int, rate: float, dtype: torch.dtype) -> Tensor:
    kept = torch.rand(size, generator=torch.Generator().manual_seed(0)) >= rate
    return (kept / (1 - rate)).to(dtype)


def dropout(states: Tensor, rate: float, generator: torch.Generator | None = None) -> Tensor:
    """Dropout whose mask starts at a random place in a longer one."""
    if not rate:
        return states
    size = states.numel()
    mask = _long_mask(max(_SMALLEST_MASK, 2 << size.bit_length()), rate, states.dtype)
    start = int(torch.randint(len(mask) - size, (), generator=generator))
    return states * mask[start : start + size].view(states.shape)


def logits(model: Any, tokens: Tensor, mask: Tensor) -> Tensor:
    dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else torch.float32
    # oneDNN builds a kernel for each new shape, so there are only eight lengths to each doubling.
    length = tokens.shape[1]
    padding = (0, -length % 2 ** max(1, length.bit_length() - 4))
    embeddings, layers = model.base_model.embeddings, model.base_model.encoder.layer
    with torch.autocast("cpu", enabled=False):
        embeddings.dropout.eval()  # the quicker dropout takes its place
        embedded = embeddings(input_ids=tokens).to(dtype)
        embeddings.dropout.train()
        embedded = dropout(functional.pad(embedded, (0, 0, *padding)), embeddings.dropout.p)
        hidden = ~functional.pad(mask, padding)[:, None, None, :]
        bias = torch.zeros(hidden.shape, dtype=dtype).masked_fill(hidden, -torch.inf)

        def encode(rows: slice, generator: torch.Generator) -> Tensor:
            states = embedded[rows]
            for layer in layers[:-1]:
                states = _layer(layer, states, states, bias[rows], generator)
            return _layer(layers[-1], states[:, :1], states, bias[rows], generator)

        trained = [each for each in (embedded, *layers.parameters()) if each.requires_grad]
        first = in_halves(encode, len(tokens), trained)
    return fast_bert.head(model, first)


def _linear(module: nn.Linear, states: Tensor) -> Tensor:
    return functional.linear(states, module.weight.to(states.dtype), module.bias.to(states.dtype))


def _add_and_normalise(
    block: Any, states: Tensor, residual: Tensor, generator: torch.Generator
) -> Tensor:
    added = dropout(_linear(block.dense, states), block.dropout.p, generator) + residual
    # With bf16 input, torch sums this layer's gradients in bf16, which is several per cent off.
    return block.LayerNorm(added.float()).to(added.dtype)


def _layer(
    layer: Any, query_states: Tensor, states: Tensor, bias: Tensor, generator: torch.Generator
) -> Tensor:
    attention = layer.attention.self

    def heads(inputs: Tensor, *modules: nn.Linear) -> tuple[Tensor, ...]:
        """Each module's output as (batch, heads, time, head width), from one product."""
        weight = torch.cat([module.weight for module in modules]).to(inputs.dtype)
        shift = torch.cat([module.bias for module in modules]).to(inputs.dtype)
        shape = (len(modules), attention.num_attention_heads, -1)
        projected = functional.linear(inputs, weight, shift).unflatten(-1, shape)
        return projected.permute(2, 0, 3, 1, 4).contiguous().unbind()

    if query_states is states:
        queries, keys, values = heads(states, attention.query, attention.key, attention.value)
    else:
        (queries,) = heads(query_states, attention.query)
        keys, values = heads(states, attention.key, attention.value)
    scores = torch.add(bias, queries @ keys.mT, alpha=queries.shape[-1] ** -0.5)
    weights = dropout(scores.softmax(dim=-1), attention.dropout.p, generator)
    attended = (weights @ values).transpose(1, 2).flatten(2)
    query_states = _add_and_normalise(layer.attention.output, attended, query_states, generator)
    wide = layer.intermediate.intermediate_act_fn(_linear(layer.intermediate.dense, query_states))
    return _add_and_normalise(layer.output, wide, query_states, generator)


class _Halves(torch.autograd.Function):
    """To autograd, the two halves are one operation on the weights."""

    @staticmethod
    def forward(context: Any, forward: Forward, rows: int, *weights: Tensor) -> Tensor:
        parts = [slice(0, rows // 2), slice(rows // 2, rows)]
        workers = torch_workers(2, torch.get_num_threads(), os.getpid())
        outputs = list(workers.map(forward, parts, [_generator(), _generator()]))
        context.graphs = workers, outputs, parts, weights
        return torch.cat(outputs)

    @staticmethod
    def backward(context: Any, *given: Tensor) -> tuple[Tensor | None, ...]:
        workers, outputs, parts, weights = context.graphs

        def gradients(output: Tensor, part: slice) -> tuple[Tensor, ...]:
            return torch.autograd.grad(output, weights, given[0][part], materialize_grads=True)

        first, second = workers.map(gradients, outputs, parts)
        return None, None, *map(Tensor.add_, first, second)


def _generator() -> torch.Generator:
    return torch.Generator().manual_seed(int(torch.randint(2**62, ())))


def in_halves(forward: Forward, rows: int, weights: Sequence[Tensor]) -> Tensor:
    """The outputs for all rows. `weights` are all those that `forward` trains.

    Two workers each take half of the batch, and meet only after the forward and the backward pass.
    """
    if torch.get_num_threads() % 2 or rows < 2 * _LEAST_ROWS:
        return forward(slice(None), _generator())
    return _Halves.apply(forward, rows, *weights)
