"""Contextualised DME (Kiela et al. 2018): a source's weight in a token depends on the tweet."""

from pydantic import PositiveInt
from torch import Tensor, nn

from longtail.models.layers import BiLstm, MetaNetwork, MetaSettings
from longtail.text.vector_sources import VectorTable


class ModelSettings(MetaSettings):
    context_width: PositiveInt  # in each direction


class Net(MetaNetwork):
    def __init__(self, settings: ModelSettings, class_count: int, vectors: VectorTable) -> None:
        super().__init__(settings, class_count, vectors)
        self.context = BiLstm(settings.projection_width, settings.context_width)
        self.score = nn.Linear(2 * settings.context_width, 1, bias=False)  # softmax cancels a bias

    def scores(self, projected: Tensor, mask: Tensor) -> Tensor:
        batch, sources, time, _ = projected.shape
        masks = mask[:, None].expand(batch, sources, time).flatten(0, 1)
        states = self.context(projected.flatten(0, 1), masks)  # (batch * sources, time, width)
        return self.score(states).unflatten(0, (batch, sources))
