"""A convolutional network over the teacher's own tokens, for the cascade.

It reads the teacher's embeddings, which stay fixed, so it can judge a word that its lessons never
held by the words near it. It copies toxic-bert's labels as well as MiniLM does, at a tenth of the
cost. A second layer, more width or dropout made it no better.
"""

from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from longtail.models.layers import Convolution

_COMPONENTS, _WIDTH, _FILTERS = 256, 128, 256
_WINDOW = "OOO"


class TokenCnn(nn.Module):
    table: Tensor  # (tokens, components), in fp16 to halve its size

    def __init__(self, table: Tensor, classes: int) -> None:
        super().__init__()
        self.register_buffer("table", table)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)
            self.projection = nn.Linear(table.shape[1], _WIDTH)
            self.convolution = Convolution(_WINDOW, _WIDTH, _FILTERS)
            self.hidden = nn.Linear(2 * _FILTERS, _FILTERS)
            self.output = nn.Linear(_FILTERS, classes)

    @classmethod
    def under(cls, teacher: Any, classes: int) -> Self:
        """Untrained, over the principal components of a `bert` network's embeddings."""
        table = teacher.model.get_input_embeddings().weight.detach().cpu().float()
        table = functional.normalize(table - table.mean(dim=0))
        table = table @ torch.linalg.eigh(table.T @ table).eigenvectors[:, -_COMPONENTS:]
        return cls((table / table.std()).half(), classes)

    def save(self, path: Path) -> None:
        save_file({name: weight.cpu() for name, weight in self.state_dict().items()}, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        weights = load_file(path, backend="pread")  # a copy, not a map
        net = cls(weights["table"], len(weights["output.bias"]))
        net.load_state_dict(weights)
        return net

    def output_layer(self, classes: int) -> nn.Linear:
        return self.output

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        words = functional.gelu(self.projection(functional.embedding(tokens, self.table).float()))
        found = self.convolution(words * mask[..., None], mask)  # never negative, and 0 at padding
        pooled = found.amax(dim=1), found.sum(dim=1) / mask.sum(dim=1, keepdim=True)
        return self.output(self.hidden(torch.cat(pooled, dim=1)).relu())
