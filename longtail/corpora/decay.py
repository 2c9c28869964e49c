"""Hydrating labelled rows, and reporting for each class how many tweets are gone."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from longtail.corpora.hydration.answers import Status
from longtail.corpora.hydration.budget import cost
from longtail.corpora.hydration.hydrate import describe, hydrated
from longtail.corpora.hydration.settings import Sources
from longtail.corpora.tweets import Tweet
from longtail.runtime.errors import LongtailError

Parts = Mapping[str, list[Tweet]]


def hydrate_rows(
    parts: Parts, sources: Sources, min_coverage: float, dropped: Counter[str]
) -> tuple[Parts, dict[str, Any]]:
    """The rows that have text after hydration, and each class's count of IDs by status."""
    without_text = [tweet for tweets in parts.values() for tweet in tweets if tweet.text is None]
    if not without_text:
        return parts, {}
    ids = np.array([int(tweet.id) for tweet in without_text], np.uint64)
    with hydrated(ids, sources) as results:
        lookups = {str(lookup.id): lookup for lookup in results.get(ids)}

    decay = {t.label: dict.fromkeys((status.key for status in Status), 0) for t in without_text}
    for tweet in without_text:
        decay[tweet.label][lookups[tweet.id].status.key] += 1
        if lookups[tweet.id].status != Status.FOUND:
            dropped[lookups[tweet.id].status.key] += 1
    sizes = Counter(tweet.label for tweets in parts.values() for tweet in tweets)
    _check_coverage(decay, sizes, min_coverage)

    def completed(tweet: Tweet) -> Tweet | None:
        if tweet.text is not None:
            return tweet
        lookup = lookups[tweet.id]
        filled = tweet._replace(text=lookup.text, author=tweet.author or lookup.author)
        return filled if lookup.status == Status.FOUND else None

    found = {name: list(filter(None, map(completed, tweets))) for name, tweets in parts.items()}
    return found, {"decay": dict(sorted(decay.items())), "asked": results.asked}


def _check_coverage(decay: dict[str, dict[str, int]], sizes: Counter[str], minimum: float) -> None:
    """Each class must reach the minimum, since hateful tweets are deleted faster than others."""
    coverage = {
        name: 1 - (sum(counts.values()) - counts["found"]) / sizes[name]
        for name, counts in decay.items()
    }
    worst = min(sorted(coverage), key=coverage.__getitem__)
    if coverage[worst] >= minimum and coverage[worst] > 0:
        return
    unasked = sum(counts["never_asked"] for counts in decay.values())
    api_remedy = (
        f", ask the X API for the {unasked:,} never asked for (at most {cost(unasked)}) by "
        "setting X_BEARER_TOKEN and hydrate.max_posts"
    )
    by_class = "; ".join(f"{name}: {describe(decay[name])}" for name in sorted(decay))
    raise LongtailError(
        f"only {coverage[worst]:.1%} of class {worst!r} has text, but hydrate.min_coverage is "
        f"{minimum:.0%} ({by_class}). "
        f"Name archives in hydrate.archives{api_remedy if unasked else ''}, or lower the minimum"
    )
