"""Recurrent layers and pooling that ignore padding."""

import torch
from torch import Tensor, nn


def max_over_time(states: Tensor, mask: Tensor) -> Tensor:
    """The maximum (batch, width) over the unpadded steps of (batch, time, width)."""
    return states.masked_fill(~mask[..., None], -torch.inf).max(dim=1).values


class BiLstm(nn.Module):
    """A bidirectional LSTM whose backward half starts at each tweet's own last token.

    It gives what a packed sequence would, but keeps the CPU's fused LSTM, which packing rules out.
    """

    def __init__(self, width: int, hidden_width: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(width, hidden_width, batch_first=True)
        self.backwards = nn.LSTM(width, hidden_width, batch_first=True)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """(batch, time, 2 * hidden width), meaningless at padding."""
        steps = torch.arange(mask.shape[1], device=mask.device)
        mirror = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - steps, steps)[..., None]

        def reverse(values: Tensor) -> Tensor:
            return values.gather(1, mirror.expand_as(values))

        # In fp32, since rounding errors build up along a sequence.
        with torch.autocast(inputs.device.type, enabled=False):
            inputs = inputs.float()
            backwards = reverse(self.backwards(reverse(inputs))[0])
            return torch.cat([self.forwards(inputs)[0], backwards], dim=2)
