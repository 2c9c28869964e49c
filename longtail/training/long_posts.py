"""Training on a long post as it will be scored: in windows, of which the most hateful counts.

The label belongs to the whole post, and most windows of a hateful post are harmless. So the model
learns from the window that it now finds most hateful, as in multiple-instance learning.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from longtail.scoring.long_posts import windows
from longtail.training.examples import Reader

TooLong = Callable[[list[str], list[str]], np.ndarray]  # of raw texts and the model's inputs


def model_windows(raw: str, read: Reader, too_long: TooLong) -> list[str]:
    """What the model reads of each window that scoring would cut from `raw`."""
    pieces = windows(raw, lambda texts: too_long(texts, list(map(read, texts))))
    return list(dict.fromkeys(map(read, pieces)))


def most_hateful(logits: np.ndarray, counts: np.ndarray, hate: Sequence[int]) -> np.ndarray:
    """An index in `logits` for each post. The posts have `counts` windows, one after another."""
    hateful = np.isin(np.arange(logits.shape[1]), hate)
    odds = logits[:, hateful].max(axis=1)
    if not hateful.all():
        odds -= logits[:, ~hateful].max(axis=1)
    bounds = pairwise([0, *np.cumsum(counts)])
    return np.array([start + odds[start:end].argmax() for start, end in bounds], np.int64)
