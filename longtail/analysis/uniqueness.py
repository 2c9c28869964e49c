"""Class-unique vocabularies and each tweet's uniqueness (Zhang and Luo 2019).

They use the gold labels of the whole set, so they are for analysis and never feed a model.
"""

from collections.abc import Sequence, Set

import numpy as np

BINS = tuple(f"{number / 10:g}" for number in range(11))  # each is named by its upper bound
NO_WORDS = -1


def unique_vocabularies(
    tweets: Sequence[Set[str]], labels: Sequence[int], class_count: int
) -> list[set[str]]:
    """For each class, the words that occur in it and in no other."""
    used: list[set[str]] = [set() for _ in range(class_count)]
    for words, label in zip(tweets, labels, strict=True):
        used[label] |= words
    return [own.difference(*used[:index], *used[index + 1 :]) for index, own in enumerate(used)]


def uniqueness(
    tweets: Sequence[Set[str]], labels: Sequence[int], vocabularies: Sequence[Set[str]]
) -> tuple[np.ndarray, np.ndarray]:
    """Each tweet's share of class-unique words, and its index in BINS.

    A tweet with no words gets NaN and NO_WORDS.
    """
    pairs = zip(tweets, labels, strict=True)
    unique = np.array([len(words & vocabularies[label]) for words, label in pairs], np.int64)
    sizes = np.array([len(words) for words in tweets], np.int64)
    divisors = np.maximum(sizes, 1)
    # The ceiling of 10u in whole numbers, so that no tweet on a boundary is rounded across it.
    bins = -(-10 * unique // divisors)
    return np.where(sizes > 0, unique / divisors, np.nan), np.where(sizes > 0, bins, NO_WORDS)


def count_by_bin(bins: np.ndarray) -> list[int]:
    return np.bincount(bins[bins != NO_WORDS], minlength=len(BINS)).tolist()
