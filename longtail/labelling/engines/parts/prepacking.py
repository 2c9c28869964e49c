"""Linear layers whose weights oneDNN lays out once.

In bf16 on a CPU, torch otherwise rearranges each weight matrix for every batch. These are the
operators that `torch.compile` uses for the same purpose, without its need for a compiler.
"""

import torch
from torch import Tensor, nn

from longtail.scoring.network import TOKEN_BUDGET


class _Prepacked(nn.Module):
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
