"""A model that works in small steps, so that other work can be done between them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from longtail.runtime.chunks import chunks
from longtail.scoring.model import Model
from longtail.scoring.scorer import Scorer

Steps = tuple[np.ndarray, list[Any]]  # each text's place in the steps, and what each step encoded


class _PausingScorer(Scorer):
    def __init__(self, scorer: Scorer, characters: int, pause: Callable[[], None]) -> None:
        self.device, self.precision, self.runtime = scorer.device, scorer.precision, scorer.runtime
        self.max_characters = scorer.max_characters
        self._scorer, self._characters, self._pause = scorer, characters, pause

    def _steps(self, work: Callable[[Any], Any], parts: list[Any]) -> Iterator[Any]:
        for part in parts:
            self._pause()
            yield work(part)

    def encode(self, normalised: Sequence[str]) -> Steps:
        # By length, so that a step needs little padding.
        order = np.argsort([len(text) for text in normalised])
        texts = [normalised[row] for row in order]
        parts = [texts[part] for part in chunks(map(len, texts), len(texts), self._characters)]
        return np.argsort(order), list(self._steps(self._scorer.encode, parts))

    def score(self, encoded: Steps) -> np.ndarray:
        places, parts = encoded
        return np.concatenate(list(self._steps(self._scorer.score, parts)))[places]

    def truncated(self, encoded: Steps) -> np.ndarray:
        places, parts = encoded
        return np.concatenate(list(map(self._scorer.truncated, parts)))[places]


def pausing(model: Model, characters: int, pause: Callable[[], None]) -> Model:
    """The model calls `pause` before it normalises a text, and before it scores `characters`."""

    def normalise(text: str) -> str:
        pause()
        return model.normalise(text)

    scorer = _PausingScorer(model.scorer, characters, pause)
    return Model(model.description, normalise, scorer, model.folder)
