"""Convolutions over a tweet, whose windows may skip positions, and max-pooling by true length."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def plain_window(size: int) -> str:
    return "O" * size


def skipped_windows(gap: int, size: int) -> list[str]:
    """Every window of `size` that ignores `gap` consecutive inner positions, which are X."""
    return ["O" * start + "X" * gap + "O" * (size - gap - start) for start in range(1, size - gap)]


class Window(nn.Module):
    """Dropout, a convolution with "same" padding, and ReLU. An ignored position has no weights."""

    def __init__(self, shape: str, width: int, filters: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.size, self.dropout = len(shape), dropout
        self.places = [place for place, mark in enumerate(shape) if mark == "O"]
        bound = (width * len(self.places)) ** -0.5  # as torch's own convolutions start
        weight = torch.empty(len(self.places), filters, width)
        self.weight = nn.Parameter(weight.uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(filters).uniform_(-bound, bound))

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """(batch, time, filters) from (batch, time, width). Both are zero at padding."""
        scale = 1.0
        if self.training and self.dropout:
            inputs, scale = inputs * _survivors(inputs, self.dropout), 1 / (1 - self.dropout)
        # One matrix product for all places, then shifts: on short texts, a CPU does that in half
        # the time of conv1d.
        return self._add_up(functional.linear(inputs, self.weight.flatten(0, 1) * scale), mask)

    def over_one_hot(self, numbers: Tensor, mask: Tensor) -> Tensor:
        """The same, without dropout, for one-hot inputs given as numbers from 1, with 0 padding."""
        columns = functional.pad(self.weight.flatten(0, 1).T, (0, 0, 1, 0)).contiguous()
        return self._add_up(functional.embedding(numbers, columns), mask)

    def _add_up(self, parts: Tensor, mask: Tensor) -> Tensor:
        total: Tensor = self.bias
        for place, part in zip(self.places, parts.split(len(self.bias), dim=2), strict=True):
            shift = place - (self.size - 1) // 2
            padded = functional.pad(part, (0, 0, max(0, -shift), max(0, shift)))
            total = total + padded.narrow(1, max(0, shift), parts.shape[1])
        return total.relu() * mask[..., None]


def _survivors(inputs: Tensor, dropout: float) -> Tensor:
    """A dropout mask that takes four draws from each random number, since those are its cost."""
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
