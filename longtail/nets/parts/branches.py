"""Zhang and Luo's base network: a pooled convolution for each kernel, over frozen word vectors."""

from math import ceil

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from longtail.nets.parts.convolutions import Convolution, dense_kernel, max_pool
from longtail.nets.parts.words import WordNetwork, WordSettings
from longtail.text.vector_table import VectorTable


class BranchSettings(WordSettings):
    windows: list[PositiveInt] = Field(min_length=1)  # kernel sizes
    filters: PositiveInt
    pool_size: PositiveInt
    second_pool_size: PositiveInt
    dropout: float = Field(ge=0, lt=1)

    def window_shapes(self) -> list[str]:
        """The shape of each branch's kernel, such as "OOO"."""
        return list(map(dense_kernel, self.windows))


class BranchNetwork(WordNetwork):
    def __init__(self, settings: BranchSettings, class_count: int, vectors: VectorTable) -> None:
        super().__init__(settings, class_count, vectors)
        self.branches = nn.ModuleList(
            Convolution(shape, vectors.width, settings.filters, settings.dropout)
            for shape in settings.window_shapes()
        )

    def pooled(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """(batch, branches, pools, filters), zero past a tweet's end."""
        words, size = self.embed(tokens), self.settings.pool_size
        return torch.stack([max_pool(branch(words, mask), size) for branch in self.branches], dim=1)


class FlatNetwork(BranchNetwork):
    """A linear classifier over the concatenated branches, each padded to `max_tokens`."""

    def __init__(self, settings: BranchSettings, class_count: int, vectors: VectorTable) -> None:
        super().__init__(settings, class_count, vectors)
        self.pools = ceil(settings.max_tokens / settings.pool_size)
        steps = ceil(len(self.branches) * self.pools / settings.second_pool_size)
        self.classifier = nn.Linear(steps * settings.filters, class_count)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        pooled = self.pooled(tokens, mask)
        steps = functional.pad(pooled, (0, 0, 0, self.pools - pooled.shape[2])).flatten(1, 2)
        return self.classifier(max_pool(steps, self.settings.second_pool_size).flatten(1))
