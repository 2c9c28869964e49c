"""The mistakes of which a model is surest. They hold tweets, so they stay out of Git."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from longtail.analysis.evaluation import Outcome

_EACH_CLASS = 8


def surest_mistakes(outcome: Outcome, texts: Sequence[str]) -> Iterator[dict[str, Any]]:
    sureness = outcome.probabilities[np.arange(len(texts)), outcome.predicted]
    for index, name in enumerate(outcome.classes):
        wrong = np.flatnonzero((outcome.true == index) & (outcome.predicted != index))
        for row in wrong[np.argsort(-sureness[wrong], kind="stable")][:_EACH_CLASS]:
            yield {
                "class": name,
                "predicted": outcome.classes[outcome.predicted[row]],
                "probability": float(sureness[row]),
                "text": texts[row],
            }
