"""DME (Kiela et al. 2018): a source's weight in a token depends on that token alone."""

from torch import Tensor, nn

from longtail.models.layers import MetaNetwork, MetaSettings
from longtail.text.vector_sources import VectorTable


class ModelSettings(MetaSettings):
    pass


class Net(MetaNetwork):
    def __init__(self, settings: ModelSettings, class_count: int, vectors: VectorTable) -> None:
        super().__init__(settings, class_count, vectors)
        self.score = nn.Linear(settings.projection_width, 1, bias=False)  # softmax cancels a bias

    def scores(self, projected: Tensor, mask: Tensor) -> Tensor:
        return self.score(projected)
