"""Turning a stream of unlabelled tweets into shards, free of twins."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from longtail import shards
from longtail.corpora.splits import Splits
from longtail.corpora.twins import seeded_rank, twin_key
from longtail.runtime.console import progress
from longtail.runtime.outputs import whole_folder


class PoolTweet(NamedTuple):
    id: str
    text: str
    average: float | None = None  # SOLID's confidence that it is offensive
    missing: str = ""  # why hydration found no text


def build_pool(
    tweets: Iterable[PoolTweet],
    gold: Splits,
    target: Path,
    *,
    limit: int | None,
    shard_size: int,
    seed: int,
) -> dict[str, Any]:
    """Write the tweets as shards, and count what was dropped, by reason.

    With a `limit`, a seeded uniform sample of the remaining tweets is kept.
    """
    labelled = {twin_key(text) for table in gold.tables for text in table["text"].to_pylist()}
    dropped = Counter(empty_text=0, twin_of_gold=0, twin_in_pool=0)
    seen: set[bytes] = set()

    def distinct() -> Iterator[tuple[bytes, PoolTweet]]:
        with progress("reading the pool", "tweets") as bar:
            for tweet in tweets:
                bar.update()
                if tweet.missing:
                    dropped[tweet.missing] += 1
                elif not tweet.text.strip():
                    dropped["empty_text"] += 1
                elif (key := twin_key(tweet.text)) in labelled:
                    dropped["twin_of_gold"] += 1
                elif key in seen:
                    dropped["twin_in_pool"] += 1
                else:
                    seen.add(key)
                    yield key, tweet

    rows = distinct()
    if limit is not None:
        rows = iter(heapq.nsmallest(limit, rows, key=lambda row: seeded_rank(row[0], seed)))
    sizes: list[int] = []
    with whole_folder(target) as folder:
        while chunk := list(islice(rows, shard_size)):
            ids, texts, averages, _ = zip(*(tweet for _, tweet in chunk), strict=True)
            table = pa.table(
                {"id": ids, "text": texts, "average": pa.array(averages, pa.float64())}
            )
            pq.write_table(table, folder / shards.shard_name(len(sizes)))
            sizes.append(len(chunk))
        shards.write_manifest(folder, sizes)
    read = len(seen) + dropped.total()
    dropped["not_sampled"] = len(seen) - sum(sizes)
    return {"read": read, "kept": sum(sizes), "dropped": dict(dropped)}
