"""CNN + GRU (Zhang and Luo 2019): a GRU reads the pooled features of several kernel sizes."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from longtail.models.layers import BranchNetwork, BranchSettings, max_over_time, max_pool
from longtail.text.vector_sources import VectorTable


class ModelSettings(BranchSettings):
    hidden_width: PositiveInt


class Net(BranchNetwork):
    def __init__(self, settings: ModelSettings, class_count: int, vectors: VectorTable) -> None:
        super().__init__(settings, class_count, vectors)
        self.gru = nn.GRU(settings.filters, settings.hidden_width, batch_first=True)
        self.classifier = nn.Linear(settings.hidden_width, class_count)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        steps = self.pooled(tokens, mask).flatten(1, 2)  # (batch, branches * pools, filters)

        # Join the branches per tweet: move its real steps to the front, keeping their order.
        real = mask[:, :: self.settings.pool_size].repeat(1, len(self.branches))
        positions = torch.arange(real.shape[1], device=real.device)
        order = torch.where(real, positions, positions + real.shape[1]).argsort(dim=1)
        steps = steps.gather(1, order[..., None].expand_as(steps))
        second = self.settings.second_pool_size
        steps, real = max_pool(steps, second), real.gather(1, order)[:, ::second]

        # The GRU reads left to right, so padding on the right changes no real step. It stays in
        # fp32, since rounding errors build up along a sequence.
        with torch.autocast(tokens.device.type, enabled=False):
            return self.classifier(max_over_time(self.gru(steps.float())[0], real))
