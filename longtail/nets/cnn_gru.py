"""CNN + GRU (Zhang and Luo 2019): a GRU reads the pooled n-gram features of several windows."""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from longtail.nets.parts.words import WordNetwork, WordSettings
from longtail.text.vector_table import VectorTable


class ModelSettings(WordSettings):
    windows: list[PositiveInt] = Field(min_length=1)
    filters: PositiveInt
    pool_size: PositiveInt
    hidden_width: PositiveInt
    dropout: float = Field(ge=0, lt=1)


class Net(WordNetwork):
    def __init__(self, settings: ModelSettings, class_count: int, vectors: VectorTable) -> None:
        super().__init__(settings, class_count, vectors)
        self.dropout = nn.Dropout(settings.dropout)
        self.branches = nn.ModuleList(
            nn.Conv1d(vectors.width, settings.filters, window) for window in settings.windows
        )
        self.gru = nn.GRU(settings.filters, settings.hidden_width, batch_first=True)
        self.classifier = nn.Linear(settings.hidden_width, class_count)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        size = self.settings.pool_size
        words = self.embed(tokens).transpose(1, 2)  # (batch, width, time)
        pooled = []
        for window, convolution in zip(self.settings.windows, self.branches, strict=True):
            same = functional.pad(self.dropout(words), ((window - 1) // 2, window // 2))
            # After ReLU nothing is below zero, so zeroed padding cannot win a maximum.
            features = functional.relu(convolution(same)) * mask[:, None]
            pooled.append(functional.max_pool1d(features, size, ceil_mode=True))
        steps = torch.cat(pooled, dim=2).transpose(1, 2)  # (batch, branches * pools, filters)

        # Join the branches per tweet: move its real steps to the front, keeping their order.
        real = mask[:, ::size].repeat(1, len(pooled))
        order = (~real).byte().argsort(dim=1, stable=True)
        steps = steps.gather(1, order[..., None].expand_as(steps))
        real = real.gather(1, order)

        # The GRU reads left to right, so padding on the right changes no real step. It stays in
        # fp32, since rounding errors build up along a sequence.
        with torch.autocast(tokens.device.type, enabled=False):
            states, _ = self.gru(steps.float())
            return self.classifier(states.masked_fill(~real[..., None], -torch.inf).amax(dim=1))
