"""Cutting a long post into overlapping windows, of which the most hateful counts.

Training does this as scoring does. The label belongs to the whole post, and most windows of a
hateful post are harmless. So the model learns from the window that it now finds most hateful, as in
multiple-instance learning. With several labels, each has its own window.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

WINDOW = 280  # characters
_SHORTEST = 12

Reader = Callable[[str], str]  # from a raw text to what the model reads of it
TooLong = Callable[[list[str], list[str]], np.ndarray]  # of raw texts and the model's inputs


def cut(text: str, size: int) -> list[str]:
    """Pieces of up to `size` characters, which overlap by a quarter and end between words."""
    text, overlap = " ".join(text.split()), size // 4
    # A longer run has no word to keep whole: it is a link, or a script without spaces.
    spans = [word.span() for word in re.finditer(rf"\S{{1,{overlap}}}", text)]
    starts, ends = [start for start, _ in spans], [end for _, end in spans]
    pieces, first, last = [], 0, -1
    while last < len(spans) - 1:
        last = bisect_right(ends, starts[first] + size) - 1
        pieces.append(text[starts[first] : ends[last]])
        first = max(first + 1, bisect_left(starts, ends[last] - overlap))
    return pieces


def windows(text: str, too_long: Callable[[list[str]], Iterable[bool]]) -> list[str]:
    """Pieces that cover `text`. One that is still `too_long` for the model is cut again."""
    done, waiting = list[str](), [text]
    while waiting:
        sizes = (max(_SHORTEST, min(WINDOW, len(piece) * 2 // 3)) for piece in waiting)
        pieces = [p for piece, size in zip(waiting, sizes, strict=True) for p in cut(piece, size)]
        pieces, waiting = list(dict.fromkeys(pieces)), []
        for piece, again in zip(pieces, too_long(pieces) if pieces else [], strict=True):
            (waiting if again and len(piece) > _SHORTEST else done).append(piece)
    return done or [""]


def model_windows(raw: str, read: Reader, too_long: TooLong) -> list[str]:
    """What the model reads of each window that scoring would cut from `raw`."""
    pieces = windows(raw, lambda texts: too_long(texts, list(map(read, texts))))
    return list(dict.fromkeys(map(read, pieces)))


def highest_of_each(ranks: Sequence[Any], counts: Iterable[int]) -> list[int]:
    """An index in `ranks` for each post. The posts have `counts` windows, one after another."""
    bounds = pairwise(accumulate(counts, initial=0))
    return [max(range(*rows), key=ranks.__getitem__) for rows in bounds]


def highest_for_each_label(logits: np.ndarray, counts: Iterable[int]) -> np.ndarray:
    """(posts, labels): the row of `logits` that is highest among each post's windows."""
    bounds = pairwise(accumulate(counts, initial=0))
    rows = [start + logits[start:end].argmax(axis=0) for start, end in bounds]
    return np.array(rows, int).reshape(-1, logits.shape[1])


def most_hateful(logits: np.ndarray, counts: Iterable[int], hate: Sequence[int]) -> list[int]:
    """Each post's window in training, before there are thresholds for a head to read."""
    hateful = np.isin(np.arange(logits.shape[1]), hate)
    odds = logits[:, hateful].max(axis=1)
    if not hateful.all():
        odds -= logits[:, ~hateful].max(axis=1)
    return highest_of_each(odds.tolist(), counts)
