"""The unlabelled tweets: reading, sampling and sharding them."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from longtail.core import shards
from longtail.core.console import progress
from longtail.core.errors import LongtailError
from longtail.core.files import atomic_folder, read_json
from longtail.core.params import Params
from longtail.core.shards import read_manifest, read_shards
from longtail.core.splits import Splits
from longtail.datasets.hydration.lookup import hydrated, read_ids
from longtail.datasets.hydration.settings import Sources
from longtail.datasets.hydration.store import CHUNK, Results, Status
from longtail.datasets.settings import PoolSettings
from longtail.datasets.split import keys_of
from longtail.datasets.tables.files import File, Layout, data_files
from longtail.datasets.tables.ids import parse_id
from longtail.datasets.tables.reader import Row, chunks, read_rows
from longtail.text.duplicates import near_duplicate_key, seeded_rank

_CACHE_KIB = 128 * 1024
_MEAN_CHARACTERS = 1400  # a shard of longer posts ends early, so that it fits in memory
_OPTIONAL_ROLES = ("id", "average")
_FLAG_RATE = "flag_rate"  # the value of train.threshold
_SAMPLE_SIZE = 20_000  # at a flag rate of 1%, the rate on the whole pool is then within about 0.14%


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
    dropped = Counter(empty_text=0, twin_of_gold=0, twin_in_pool=0)
    barred = {"twin_of_gold": keys_of(gold.tables), **(barred or {})}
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
        room = _MEAN_CHARACTERS * max(shard_size, 10_000)
        for chunk in chunks(rows, shard_size, room):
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


@contextmanager
def _scratch_database() -> Iterator[sqlite3.Connection]:
    """A database on disk, for everything that grows with the pool.

    SQLite unlinks the file as soon as it is open, so even a killed process leaves nothing behind.
    """
    try:
        with closing(sqlite3.connect("")) as database:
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


def pool_tweets(settings: PoolSettings, raw: Path, sources: Sources) -> Iterator[PoolTweet]:
    """The pool's tweets, for resolved `settings`. A row without an ID gets its row number."""
    user_files, layout = data_files(settings.own_paths()), settings.layout()
    if settings.name == "solid":
        # The releases come with levels B and C, whose tweets are among level A's.
        user_files = [file for file in user_files if "task_a" in file.name.lower()] or user_files
    id_files = [file for file in user_files if _holds_ids_only(file, layout)]
    if isinstance(settings.limit, int):  # so as not to pay for tweets that would be dropped
        sources = replace(sources, max_posts=min(sources.max_posts, settings.limit))
    number = 0
    with ExitStack() as stack:
        if id_files:
            results = stack.enter_context(hydrated(read_ids(id_files, layout, "either"), sources))
        files = [(file, layout) for file in user_files] + [
            (raw / name, Layout(file_format="lines" if name.endswith(".txt") else "csv"))
            for name in settings.catalogue_files()
        ]
        for file, layout in files:
            if any(file is other for other in id_files):
                yield from _hydrated_rows(
                    file, read_rows(file, layout, "either", _OPTIONAL_ROLES), results
                )
                continue
            for row in read_rows(file, layout, "text", _OPTIONAL_ROLES):
                number += 1
                tweet_id = row.values.get("id", str(number))
                yield PoolTweet(tweet_id, row.values["text"], _average(file, row))


def _holds_ids_only(file: File, layout: Layout) -> bool:
    first = next(read_rows(file, layout, "either", wanted=()), None)
    return first is not None and "text" not in first.values


def _hydrated_rows(file: File, rows: Iterator[Row], results: Results) -> Iterator[PoolTweet]:
    rows = (row for row in rows if row.values.get("id") or row.values.get("text"))
    while chunk := list(islice(rows, CHUNK)):
        if with_text := [row for row in chunk if "text" in row.values]:
            raise LongtailError(
                f"{file}: {with_text[0].place} has text, but the first row has only an ID; "
                "put the two kinds of row in separate files"
            )
        answers = results.get([parse_id(row.values["id"], row.place) for row in chunk])
        for row, answer in zip(chunk, answers, strict=True):
            missing = "" if answer.status == Status.FOUND else answer.status.key
            yield PoolTweet(str(answer.id), answer.text, _average(file, row), missing)


def _average(file: File, row: Row) -> float | None:
    if not (cell := row.values.get("average")):
        return None
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise LongtailError(
            f"{file}: {row.place} has the average {cell!r}; write a number, or rename the column"
        ) from None


def wants_traffic(params: Params) -> bool:
    return params.get("train.threshold", object) == _FLAG_RATE


def check_traffic(params: Params) -> None:
    """Refuse a flag rate where there is no pool to measure it on."""
    if wants_traffic(params) and params.get("pool", PoolSettings).name == "none":
        raise LongtailError(
            "train.threshold is flag_rate, which is measured on the pool, but pool.name is none; "
            "name a pool, and set student.train to false if you want no student"
        )


def sample_traffic(pool: Path, seed: int, size: int = _SAMPLE_SIZE) -> list[str]:
    """A uniform sample of the pool's texts, read one shard at a time."""
    total = read_manifest(pool)["rows"]
    rows = np.sort(np.random.default_rng(seed).choice(total, min(size, total), replace=False))
    texts: list[str] = []
    for shard in read_shards(pool, ["text"]):
        texts += shard["text"].take(rows[(rows >= 0) & (rows < len(shard))]).to_pylist()
        rows -= len(shard)
    return texts


def read_traffic(path: Path) -> list[str]:
    """What the `traffic` stage wrote. A pipeline without that stage has no sample."""
    return read_json(path) if path.exists() else []
