"""Turning a stream of unlabelled tweets into shards, without near-duplicates."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from longtail import shards
from longtail.corpora.near_duplicates import near_duplicate_key, seeded_rank
from longtail.corpora.splits import Splits
from longtail.runtime.console import progress
from longtail.runtime.errors import LongtailError
from longtail.runtime.outputs import atomic_folder

_CACHE_KIB = 128 * 1024
_MEAN_CHARACTERS = 1400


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
    barred: Mapping[str, set[bytes]] | None = None,
) -> dict[str, Any]:
    """Write the tweets as shards, and count what was dropped, by reason.

    With a `limit`, a seeded uniform sample of the remaining tweets is kept. `barred` holds more
    near-duplicate keys to keep out, by the reason to count.
    """
    labelled = {
        near_duplicate_key(text) for table in gold.tables for text in table["text"].to_pylist()
    }
    dropped = Counter(empty_text=0, twin_of_gold=0, twin_in_pool=0)
    barred = {"twin_of_gold": labelled, **(barred or {})}
    sizes: list[int] = []
    with _scratch_database() as database, atomic_folder(target) as folder:
        keyed = _deduplicate(tweets, barred, database, dropped)
        if limit is None:
            rows = (tweet[:3] for _, tweet in keyed)
        else:
            ranked = ((seeded_rank(key, seed), *tweet[:3]) for key, tweet in keyed)
            database.executemany("INSERT INTO ranked VALUES (?, ?, ?, ?)", ranked)
            query = "SELECT id, text, average FROM ranked ORDER BY rank LIMIT ?"
            rows = (row for row in database.execute(query, [limit]))
        while chunk := list(_next_shard(rows, shard_size)):
            ids, texts, averages = zip(*chunk, strict=True)
            table = pa.table(
                {"id": ids, "text": texts, "average": pa.array(averages, pa.float64())}
            )
            pq.write_table(table, folder / shards.shard_name(len(sizes)), write_page_checksum=True)
            sizes.append(len(chunk))
        shards.write_manifest(folder, sizes)
        (distinct,) = database.execute("SELECT count(*) FROM seen").fetchone()
    read = distinct + dropped.total()
    dropped["not_sampled"] = distinct - sum(sizes)
    return {"read": read, "kept": sum(sizes), "dropped": dict(dropped)}


def _next_shard(rows: Iterator[Any], size: int) -> Iterator[Any]:
    """A shard of long posts ends early, so that it fits in memory."""
    room = _MEAN_CHARACTERS * max(size, 10_000)
    for row in islice(rows, size):
        yield row
        if (room := room - len(row[1])) <= 0:
            return


@contextmanager
def _scratch_database() -> Iterator[sqlite3.Connection]:
    """A database on disk, for everything that grows with the pool.

    SQLite unlinks the file as soon as it is open, so even a killed process leaves nothing behind.
    """
    database = sqlite3.connect("")
    try:
        database.executescript(f"""
            PRAGMA journal_mode = OFF;
            PRAGMA cache_size = -{_CACHE_KIB};
            CREATE TABLE seen (hash BLOB PRIMARY KEY) WITHOUT ROWID;
            CREATE TABLE ranked (rank BLOB, id TEXT, text TEXT, average REAL);
        """)
        yield database
    except sqlite3.OperationalError as error:
        raise LongtailError(
            f"cannot write the temporary file that finds the pool's near-duplicates ({error}); "
            "set TMPDIR to a folder with more free space"
        ) from None
    finally:
        database.close()


def _deduplicate(
    tweets: Iterable[PoolTweet],
    barred: Mapping[str, set[bytes]],
    database: sqlite3.Connection,
    dropped: Counter[str],
) -> Iterator[tuple[bytes, PoolTweet]]:
    seen = database.cursor()
    with progress("reading the pool", "tweets") as bar:
        for tweet in tweets:
            bar.update()
            if tweet.missing or not tweet.text.strip():
                dropped[tweet.missing or "empty_text"] += 1
                continue
            key = near_duplicate_key(tweet.text)
            if reasons := [reason for reason, keys in barred.items() if key in keys]:
                dropped[reasons[0]] += 1
            elif seen.execute("INSERT OR IGNORE INTO seen VALUES (?)", [key]).rowcount:
                yield key, tweet
            else:
                dropped["twin_in_pool"] += 1
