"""CNN + BiLSTM (Suryawanshi et al. 2020): a convolution, a max-pool, then a BiLSTM."""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from longtail.models.layers import BiLstm, Convolution, WordNetwork, WordSettings, max_pool
from longtail.text.vector_sources import VectorTable


class ModelSettings(WordSettings):
    window: PositiveInt  # the kernel size
    filters: PositiveInt
    pool_size: PositiveInt
    hidden_width: PositiveInt  # in each direction
    dropout: float = Field(ge=0, lt=1)


class Net(WordNetwork):
    def __init__(self, settings: ModelSettings, class_count: int, vectors: VectorTable) -> None:
        super().__init__(settings, class_count, vectors)
        shape = "O" * settings.window
        self.convolution = Convolution(shape, vectors.width, settings.filters, settings.dropout)
        self.lstm = BiLstm(settings.filters, settings.hidden_width)
        self.classifier = nn.Linear(2 * settings.hidden_width, class_count)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        size = self.settings.pool_size
        steps, real = max_pool(self.convolution(self.embed(tokens), mask), size), mask[:, ::size]
        forwards, backwards = self.lstm(steps, real).chunk(2, dim=2)  # (batch, pools, hidden width)
        # The tweet's vector is the last state of each direction.
        last = (real.sum(dim=1) - 1)[:, None, None].expand(-1, 1, forwards.shape[2])
        return self.classifier(torch.cat([forwards.gather(1, last)[:, 0], backwards[:, 0]], dim=1))
