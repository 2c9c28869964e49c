"""The model that is being served, as the routes use it."""

from collections import Counter
from copy import copy
from typing import Any

import numpy as np

from longtail.labelling.engines.exact import fastest_exact
from longtail.scoring.attributes import attribute_classes
from longtail.scoring.model import Model
from longtail.serving.batching import ScoringQueue
from longtail.serving.metrics import Metrics


def _in_fastest_runtime(model: Model) -> Model:
    """As the engine `exact` runs it. Posts that share a batch then need no padding."""
    scorer: Any = copy(model.scorer)
    scorer.runtime, scorer.score = fastest_exact(model.scorer, convert=True)
    return Model(model.description, model.normalise, scorer, model.folder)


class Service:
    def __init__(self, model: Model, fingerprint: str) -> None:
        self.description, self.fingerprint = model.description, fingerprint
        self.attributes = attribute_classes(model.description)
        self.metrics = Metrics(fingerprint)
        self.queue = ScoringQueue(_in_fastest_runtime(model), self.metrics)

    def count(self, labels: np.ndarray) -> None:
        for label, posts in Counter(labels.tolist()).items():
            self.metrics.posts.labels(self.description.classes[label]).inc(posts)
