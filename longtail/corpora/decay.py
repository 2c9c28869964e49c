"""Hydrating labelled rows, and reporting for each class how many tweets are gone."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from longtail.corpora.hydration.answers import Status
from longtail.corpora.hydration.buying import cost
from longtail.corpora.hydration.hydrate import describe, hydrated
from longtail.corpora.hydration.settings import Sources
from longtail.corpora.listings import Tweet
from longtail.runtime.errors import LongtailError

Parts = Mapping[str, list[Tweet]]


def with_texts(
    parts: Parts, sources: Sources, min_coverage: float, dropped: Counter[str]
) -> tuple[Parts, dict[str, Any]]:
    """The rows that have or get text, and the `decay` of those that were listed as IDs."""
    bare = [tweet for tweets in parts.values() for tweet in tweets if tweet.text is None]
    if not bare:
        return parts, {}
    ids = np.array([int(tweet.id) for tweet in bare], np.uint64)
    with hydrated(ids, sources) as results:
        answers = {str(answer.id): answer for answer in results.get(ids)}

    decay = {t.label: dict.fromkeys((status.key for status in Status), 0) for t in bare}
    for tweet in bare:
        decay[tweet.label][answers[tweet.id].status.key] += 1
        if answers[tweet.id].status != Status.FOUND:
            dropped[answers[tweet.id].status.key] += 1
    sizes = Counter(tweet.label for tweets in parts.values() for tweet in tweets)
    _check_coverage(decay, sizes, min_coverage)

    def completed(tweet: Tweet) -> Tweet | None:
        if tweet.text is not None:
            return tweet
        answer = answers[tweet.id]
        whole = tweet._replace(text=answer.text, author=tweet.author or answer.author)
        return whole if answer.status == Status.FOUND else None

    found = {name: list(filter(None, map(completed, tweets))) for name, tweets in parts.items()}
    return found, {"decay": dict(sorted(decay.items())), "asked": results.asked}


def _check_coverage(decay: dict[str, dict[str, int]], sizes: Counter[str], least: float) -> None:
    """Each class is held to the floor, since hateful tweets vanish faster than others."""
    coverage = {
        name: 1 - (sum(counts.values()) - counts["found"]) / sizes[name]
        for name, counts in decay.items()
    }
    worst = min(sorted(coverage), key=coverage.__getitem__)
    if coverage[worst] >= least and coverage[worst] > 0:
        return
    unasked = sum(counts["never_asked"] for counts in decay.values())
    buying = (
        f", buy the {unasked:,} never asked for (at most {cost(unasked)}) by setting "
        "X_BEARER_TOKEN and hydrate.max_posts"
    )
    raise LongtailError(
        f"only {coverage[worst]:.1%} of class {worst!r} has text, but hydrate.min_coverage is "
        f"{least:.0%} ({'; '.join(f'{name}: {describe(decay[name])}' for name in sorted(decay))}). "
        f"Name archives in hydrate.archives{buying if unasked else ''}, or lower the floor"
    )
