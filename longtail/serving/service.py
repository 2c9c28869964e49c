"""The model that is being served, as the routes use it."""

from collections import Counter

import numpy as np

from longtail.scoring.attributes import attribute_classes
from longtail.scoring.model import Model
from longtail.serving.batching import ScoringQueue
from longtail.serving.metrics import Metrics


class Service:
    def __init__(self, model: Model, fingerprint: str) -> None:
        self.description, self.fingerprint = model.description, fingerprint
        self.attributes = attribute_classes(model.description)
        self.metrics = Metrics(fingerprint)
        self.queue = ScoringQueue(model, self.metrics)

    def count(self, labels: np.ndarray) -> None:
        for label, posts in Counter(labels.tolist()).items():
            self.metrics.posts.labels(self.description.classes[label]).inc(posts)
