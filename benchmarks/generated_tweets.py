"""Made-up tweets for timing on a machine that has no real ones."""

import csv
from itertools import pairwise
from pathlib import Path

import numpy as np

_SAMPLE = Path(__file__).parents[1] / "data/sample/tweets.csv"
_RARE_WORDS = 1_000_000


def generated_tweets(count: int) -> list[str]:
    """The bundled sample's tweets, each with about five invented words after it.

    Those follow Zipf's law, so that new words keep arriving as they do in real tweets.
    """
    with _SAMPLE.open(encoding="utf-8", newline="") as stream:
        starts = [row["text"] for row in csv.DictReader(stream)]
    random = np.random.default_rng(0)
    syllables = [consonant + vowel for consonant in "bcdfghklmnprstvw" for vowel in "aeiou"]
    drawn = random.choice(syllables, (_RARE_WORDS, 4)).tolist()
    words = ["".join(parts[: 2 + number % 3]) for number, parts in enumerate(drawn)]
    bounds = np.r_[0, np.cumsum(random.integers(1, 10, count))].tolist()
    ranks = (_RARE_WORDS ** random.random(bounds[-1])).astype(int) - 1
    invented = [words[rank] for rank in ranks.tolist()]
    return [
        " ".join([starts[row % len(starts)], *invented[first:end]])
        for row, (first, end) in enumerate(pairwise(bounds))
    ]
