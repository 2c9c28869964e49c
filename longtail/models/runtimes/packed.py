"""Scoring with a packed encoder in torch, on a CPU's threads or on a GPU."""

import numpy as np
import torch
from torch import Tensor, nn

from longtail.models.network import Network
from longtail.models.runtimes.fast_bert import PackedEncoder, can_pack
from longtail.models.runtimes.threads import even_batches, map_batches
from longtail.models.runtimes.torch_scorer import (
    DTYPES,
    TOKEN_BUDGET,
    NetworkScorer,
    scoring_kernels,
)
from longtail.models.tokens import Encoded

# oneDNN builds a bf16 kernel for each new shape, so the count of tokens is a multiple of this.
_TOKEN_STEP = 32


class _Prepacked(nn.Module):
    """A linear layer whose weights oneDNN lays out once, and not for every batch in bf16.

    These are the operators that `torch.compile` uses for that, without its need for a compiler.
    """

    def __init__(self, linear: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self._dtype = dtype
        weight = linear.weight.detach().to(dtype)
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, TOKEN_BUDGET["cpu"])
        self._bias = linear.bias.detach().to(dtype)

    def forward(self, states: Tensor) -> Tensor:
        states = states.to(self._dtype).contiguous()
        return torch.ops.mkldnn._linear_pointwise(states, self._weight, self._bias, "none", [], "")


def supports_bf16() -> bool:
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def prepack(layers: nn.Module, dtype: torch.dtype) -> None:
    """Replace every linear layer within `layers`, which can then only score."""
    for module in list(layers.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, _Prepacked(child, dtype))


class PackedScorer(NetworkScorer):
    def __init__(self, net: Network, device: str, precision: str) -> None:
        super().__init__(net, device, precision)
        self._encoder, self._step = PackedEncoder(self.net, DTYPES[self.precision]), 1
        if self._kind == "cpu" and self.precision == "bf16" and supports_bf16():
            prepack(self._encoder.layers, torch.bfloat16)
            self._step = _TOKEN_STEP

    def _batches(self, encoded: Encoded) -> list[np.ndarray]:
        if self._kind == "cpu":
            return even_batches(encoded, self._token_budget)
        return super()._batches(encoded)

    def _logits(self, encoded: Encoded, batches: list[np.ndarray]) -> torch.Tensor:
        @torch.no_grad()
        def logits(rows: np.ndarray) -> torch.Tensor:
            tokens, mask = encoded.pad(rows)
            real = np.flatnonzero(mask.numpy())  # on a GPU, this would wait for the last batch
            real = np.pad(real, (0, -len(real) % self._step))
            return self._encoder(*map(self._on_device, (tokens, mask, torch.from_numpy(real))))

        if self._kind == "cpu":
            return torch.cat(map_batches(logits, batches, in_torch=True))
        with scoring_kernels():
            return torch.cat(list(map(logits, batches))).cpu()  # the one wait for a GPU


def fastest_in_torch(net: Network, device: str, precision: str) -> NetworkScorer:
    return (PackedScorer if can_pack(net) else NetworkScorer)(net, device, precision)
