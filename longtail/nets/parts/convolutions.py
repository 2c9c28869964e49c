"""One-dimensional convolutions whose kernels may skip positions, and max-pooling.

A kernel's shape is a string with O for each position that it reads and X for each that it skips.
"OOO" is an ordinary kernel of size 3, and "OXO" ignores the middle word.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


def dense_kernel(size: int) -> str:
    return "O" * size


def skipped_kernels(gap: int, size: int) -> list[str]:
    """The shape of every kernel of `size` that skips `gap` consecutive inner positions."""
    return ["O" * start + "X" * gap + "O" * (size - gap - start) for start in range(1, size - gap)]


class Convolution(nn.Module):
    """Dropout, a convolution with "same" padding, and ReLU. A skipped position has no weights."""

    def __init__(self, shape: str, width: int, filters: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.kernel_size, self.dropout = len(shape), dropout
        self.positions = [position for position, mark in enumerate(shape) if mark == "O"]
        bound = (width * len(self.positions)) ** -0.5  # torch's default for a convolution
        weight = torch.empty(len(self.positions), filters, width)
        self.weight = nn.Parameter(weight.uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(filters).uniform_(-bound, bound))

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """(batch, time, filters) from (batch, time, width). Both are zero at padding."""
        scale = 1.0
        if self.training and self.dropout:
            inputs, scale = inputs * _dropout_mask(inputs, self.dropout), 1 / (1 - self.dropout)
        # One matrix product for all kernel positions, then a shifted sum. On short texts, a CPU
        # does that in half the time of conv1d.
        return self._shifted_sum(functional.linear(inputs, self.weight.flatten(0, 1) * scale), mask)

    def over_one_hot(self, numbers: Tensor, mask: Tensor) -> Tensor:
        """Like `forward` without dropout, for one-hot inputs given as indices from 1. 0 pads."""
        columns = functional.pad(self.weight.flatten(0, 1).T, (0, 0, 1, 0)).contiguous()
        return self._shifted_sum(functional.embedding(numbers, columns), mask)

    def _shifted_sum(self, parts: Tensor, mask: Tensor) -> Tensor:
        total: Tensor = self.bias
        for position, part in zip(self.positions, parts.split(len(self.bias), dim=2), strict=True):
            shift = position - (self.kernel_size - 1) // 2
            padded = functional.pad(part, (0, 0, max(0, -shift), max(0, shift)))
            total = total + padded.narrow(1, max(0, shift), parts.shape[1])
        return total.relu() * mask[..., None]


def _dropout_mask(inputs: Tensor, dropout: float) -> Tensor:
    """True where an input is kept. Random numbers are slow, so each is cut into four draws."""
    count = inputs.numel()
    numbers = torch.empty(count // 4 + 1, dtype=torch.int64, device=inputs.device)
    draws = numbers.random_(-(2**63), None).view(torch.int16)[:count]
    return draws.view_as(inputs) >= int(dropout * 2**16) - 2**15


def max_pool(features: Tensor, size: int) -> Tensor:
    """The maximum of every `size` steps. Features are never negative, so padding cannot win."""
    if size == 1:
        return features
    padded = functional.pad(features, (0, 0, 0, -features.shape[1] % size))
    # Not unflatten, whose ONNX form fixes the length that it first sees.
    return padded.reshape(padded.shape[0], -1, size, padded.shape[2]).max(dim=2).values
