"""Choosing the posts most worth labelling, from a stream of any length."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from longtail.corpora.near_duplicates import near_duplicate_key, seeded_rank
from longtail.corpora.round_trips import RANDOM, SELECTION, UNCERTAIN
from longtail.runtime.errors import LongtailError
from longtail.scoring.model import Model

MAX_POSTS = 5000
_CANDIDATES = 10  # for each post that is asked for
_COMPARED = 1000  # characters of a post, when telling how alike two are
# How far a post falls among the candidates, from 0 to 1, for its squared likeness to a chosen one.
_LIKENESS_COST = 3
_ALMOST_THE_SAME = 0.9  # posts that differ by a word or a number; they come after all others


class _Post(NamedTuple):
    rank: float  # the highest are kept
    key: bytes
    id: str
    text: str


class _Highest:
    """The posts of highest rank so far, with one for each near-duplicate key."""

    def __init__(self, size: int) -> None:
        self._size, self._heap, self._keys = size, list[_Post](), set[bytes]()

    def offer(self, post: _Post) -> None:
        if post.key not in self._keys:
            self._keys.add(post.key)
            if len(self._heap) < self._size:
                heapq.heappush(self._heap, post)
            else:
                self._keys.remove(heapq.heappushpop(self._heap, post).key)

    def posts(self) -> list[_Post]:
        return sorted(self._heap, reverse=True)


def suggest(
    model: Model,
    tables: Iterable[pa.Table],
    count: int,
    labelled: Collection[bytes],
    *,
    random_share: float = 0.1,
    seed: int = 0,
    on_read: Callable[[int], object] = lambda _: None,
) -> tuple[pa.Table, Counter[str]]:
    """The chosen posts, shuffled, and counts of the pool's rows.

    `tables` have `id` and `text`, and `labelled` holds the near-duplicate keys to leave out.
    """
    if not 1 <= count <= MAX_POSTS:
        raise LongtailError(f"-n: got {count}; ask for 1 to {MAX_POSTS:,} posts at a time")
    at_random, uncertain = _Highest(round(random_share * count)), _Highest(_CANDIDATES * count)
    counts = Counter[str]()
    for table in tables:
        rows = []
        for identity, text in zip(table["id"].to_pylist(), table["text"].to_pylist(), strict=True):
            key = near_duplicate_key(text)
            counts["empty" if not text else "labelled" if key in labelled else "new"] += 1
            if text and key not in labelled:
                rows.append((key, identity, text))
        margins = _margins(model, [text for _, _, text in rows])
        for row, margin in zip(rows, margins.tolist(), strict=True):
            at_random.offer(_Post(_luck(row[0], seed), *row))
            uncertain.offer(_Post(-margin, *row))
        on_read(len(table))
    drawn = {post.key: post for post in at_random.posts()}
    candidates = [post for post in uncertain.posts() if post.key not in drawn]
    varied = _varied([post.text for post in candidates], count - len(drawn))
    chosen = [*drawn.values(), *(candidates[index] for index in varied)]
    chosen.sort(key=lambda post: seeded_rank(b"order" + post.key, seed))
    columns = {
        "id": [post.id for post in chosen],
        "text": [post.text for post in chosen],
        "label": [""] * len(chosen),
        SELECTION: [RANDOM if post.key in drawn else UNCERTAIN for post in chosen],
    }
    return pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string()))), counts


def _luck(key: bytes, seed: int) -> float:
    """The prefix makes this independent of the rank that later decides the post's split."""
    return float(int.from_bytes(seeded_rank(b"suggest" + key, seed)[:6]))


def _margins(model: Model, texts: list[str]) -> np.ndarray:
    """How far each post's log odds of hate are from even.

    They are the weights' own, which count the classes alike. Calibration and thresholds are left
    out, since a young project has too few hateful validation posts to fit them.
    """
    plain = model.description.model_copy(
        update={"calibration": None, "thresholds": [1.0] * len(model.classes_)}
    )
    found = Model(plain, model.normalise, model.scorer).predict_proba(texts)
    return np.abs(plain.hate_margins(found))


def _varied(texts: list[str], count: int) -> list[int]:
    """Indices of `count` of the texts, preferring early ones and those unlike the ones chosen."""
    if len(texts) <= count:
        return list(range(len(texts)))
    words = HashingVectorizer(ngram_range=(1, 2), alternate_sign=False, norm=None, dtype=np.float32)
    counts = words.transform(text[:_COMPARED] for text in texts)
    vectors = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    by_word = vectors.T.tocsr()
    places, likeness = np.arange(len(texts)) / len(texts), np.zeros(len(texts))
    chosen = []
    for _ in range(count):
        costs = places + _LIKENESS_COST * likeness**2 + 10 * (likeness > _ALMOST_THE_SAME)
        chosen.append(index := int(costs.argmin()))
        places[index] = np.inf
        likeness = np.maximum(likeness, (vectors[index] @ by_word).toarray()[0])
    return chosen
