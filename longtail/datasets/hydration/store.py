"""The user's store of what the X API has answered for each ID."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from enum import IntEnum
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from filelock import FileLock

from longtail.core.errors import LongtailError
from longtail.core.paths import cache_folder

CHUNK = 20_000
FORMAT_VERSION = 1
_SCHEMA = """
CREATE TABLE IF NOT EXISTS tweets (
    id TEXT PRIMARY KEY,  -- a 19-digit ID can overflow SQLite's integers
    status TEXT NOT NULL,
    text TEXT NOT NULL,
    author TEXT NOT NULL,
    newest TEXT NOT NULL,  -- shared by the versions of an edited post; 0 if there is no text
    checked REAL NOT NULL,  -- seconds since 1970
    withdrawn INTEGER NOT NULL  -- 1: never use this tweet again, even from an archive
);
CREATE INDEX IF NOT EXISTS versions ON tweets (newest);
"""


class Status(IntEnum):
    NEVER_ASKED = 0  # or asked without a result, as after an internal error at X
    FOUND = 1
    DELETED = 2
    PROTECTED = 3  # or its author is suspended
    UNAVAILABLE = 4
    FORGOTTEN = 5

    @property
    def key(self) -> str:
        return self.name.lower()


class Lookup(NamedTuple):
    id: int
    status: Status
    text: str = ""
    author: str = ""
    newest: int = 0  # the ID of an edited post's latest version


_STATUSES = tuple(Status)  # indexing this is faster than calling Status


class Results:
    """The lookup of each requested ID, in 22 bytes of memory. Texts go to the `spill` file."""

    def __init__(self, ids: np.ndarray, spill: IO[bytes]) -> None:
        ordered = np.sort(ids.astype(np.uint64, copy=False))
        self.ids = ordered[np.r_[True, ordered[1:] != ordered[:-1]][: len(ordered)]]
        self.statuses = np.zeros(len(self.ids), np.uint8)
        self.asked = 0  # how many IDs the X API was asked for
        self._final = np.zeros(len(self.ids), bool)
        self._starts = np.zeros(len(self.ids), np.int64)
        self._sizes = np.zeros(len(self.ids), np.int32)
        self._spill, self._end = spill, 0

    @property
    def settled(self) -> bool:
        """Whether every result is final, so that the archives need not be read."""
        return bool(self._final.all())

    def positions(self, ids: Sequence[int] | np.ndarray) -> np.ndarray:
        """Each ID's index in `self.ids`, or -1."""
        wanted = np.asarray(ids, np.uint64)
        if not len(self.ids):
            return np.full(len(wanted), -1)
        nearest = np.minimum(np.searchsorted(self.ids, wanted), len(self.ids) - 1)
        return np.where(self.ids[nearest] == wanted, nearest, -1)

    def add(self, answers: Iterable[Lookup], *, final: bool) -> None:
        """Record the lookups of requested IDs, and ignore the rest.

        A `final` result is never replaced. Among the others, the first text is kept, and a
        deletion overrides any text.
        """
        answers = iter(answers)
        while chunk := list(islice(answers, CHUNK)):
            positions = self.positions([lookup.id for lookup in chunk]).tolist()
            for index, lookup in zip(positions, chunk, strict=True):
                if index < 0 or self._final[index]:
                    continue
                if lookup.status == Status.FOUND:
                    if self._sizes[index]:
                        continue
                    size = self._spill.write(f"{lookup.author}\0{lookup.text}".encode())
                    self._starts[index], self._sizes[index] = self._end, size
                    self._end += size
                self.statuses[index] = lookup.status
                self._final[index] = final or lookup.status != Status.FOUND
        self._spill.flush()

    def explain(self, answers: Iterable[Lookup]) -> None:
        """Record why tweets are gone. A copy in an archive can still replace these results."""
        for lookup in answers:
            self.statuses[self.positions([lookup.id])] = lookup.status

    def get(self, ids: Sequence[int] | np.ndarray) -> Iterator[Lookup]:
        """The lookup of each of `ids`, which must be among those requested."""
        descriptor = self._spill.fileno()
        for offset in range(0, len(ids), CHUNK):
            index = self.positions(ids[offset : offset + CHUNK])
            columns = (self.ids, self.statuses, self._starts, self._sizes)
            for tweet_id, status, start, size in zip(
                *(c[index].tolist() for c in columns), strict=True
            ):
                if status == Status.FOUND:
                    author, _, text = os.pread(descriptor, size, start).decode().partition("\0")
                    yield Lookup(tweet_id, Status.FOUND, text, author)
                else:
                    yield Lookup(tweet_id, _STATUSES[status])

    def counts(self) -> dict[str, int]:
        totals = np.bincount(self.statuses, minlength=len(Status))
        return {status.key: int(totals[status]) for status in Status}


def withdrawals_marker() -> Path:
    """A file that changes whenever tweets are withdrawn or replaced, for DVC to watch."""
    marker = cache_folder() / "withdrawals.log"
    marker.parent.mkdir(parents=True, exist_ok=True)
    if not marker.exists():
        marker.write_text("Tweets withdrawn, each time:\n", encoding="utf-8")
    return marker


def _mark_withdrawals(count: int) -> None:
    with withdrawals_marker().open("a", encoding="utf-8") as marker:
        marker.write(f"{count}\n")


class Store:
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection = connection
        # Held from choosing a request's IDs until its results are saved, so that simultaneous runs
        # never both pay for an ID. The operating system releases it if the process dies.
        self.request_lock = FileLock(path.with_suffix(".lock"))

    def look_up(self, ids: Sequence[int]) -> Iterator[tuple[Lookup, bool]]:
        """What is known of each ID, if anything, and whether the tweet is withdrawn."""
        rows = self._connection.execute(
            "SELECT id, status, text, author, withdrawn FROM tweets "
            "WHERE id IN (SELECT value FROM json_each(?))",
            [json.dumps(list(map(str, ids)))],
        ).fetchall()
        for tweet_id, status, text, author, withdrawn in rows:
            yield Lookup(int(tweet_id), Status[status.upper()], text, author), bool(withdrawn)

    def held(self) -> list[int]:
        """The IDs that have text, least recently checked first."""
        query = "SELECT id FROM tweets WHERE status = 'found' ORDER BY checked, id"
        return [int(tweet_id) for (tweet_id,) in self._connection.execute(query)]

    def remember(self, answers: Iterable[Lookup]) -> None:
        self._write(answers, withdrawn=False)

    def withdraw(self, answers: Iterable[Lookup]) -> None:
        """Erase the tweets' text and authors, in every version, and keep them from coming back."""
        reasons = {lookup.id: lookup.status for lookup in answers}
        if not reasons:
            return
        versions = self._connection.execute(
            "SELECT other.id, given.id FROM tweets given JOIN tweets other USING (newest) "
            "WHERE newest != '0' AND given.id IN (SELECT value FROM json_each(?))",
            [json.dumps(list(map(str, reasons)))],
        )
        reasons |= {int(other): reasons[int(given)] for other, given in versions}
        if count := self._write((Lookup(*item) for item in reasons.items()), withdrawn=True):
            _mark_withdrawals(count)

    def refresh(self, answers: Sequence[Lookup]) -> None:
        """Withdraw the tweets that are gone, and replace the text of those that were edited."""
        self.withdraw(lookup for lookup in answers if lookup.status != Status.FOUND)
        found = [lookup for lookup in answers if lookup.status == Status.FOUND]
        before = {old.id: old.text for old, _ in self.look_up([new.id for new in found])}
        if count := sum(new.text != before.get(new.id) for new in found):
            _mark_withdrawals(count)
        self.remember(found)

    def _write(self, answers: Iterable[Lookup], withdrawn: bool) -> int:
        now = time.time()
        with self._connection:
            return self._connection.executemany(
                "INSERT INTO tweets VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET "
                "status = excluded.status, text = excluded.text, author = excluded.author, "
                "newest = excluded.newest, checked = excluded.checked, "
                "withdrawn = excluded.withdrawn WHERE NOT withdrawn",
                (
                    (str(a.id), a.status.key, a.text, a.author, str(a.newest), now, withdrawn)
                    for a in answers
                ),
            ).rowcount


@contextmanager
def open_store() -> Iterator[Store]:
    path = cache_folder() / "tweets.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=600)) as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise LongtailError(
                    f"{path} has store format {version}, and this longtail reads up to "
                    f"{FORMAT_VERSION}; upgrade longtail"
                )
            if version == 0:
                connection.executescript(_SCHEMA)
                connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            connection.execute("PRAGMA secure_delete = ON")  # erased text is overwritten on disk
            yield Store(connection, path)
    except sqlite3.Error as error:
        raise LongtailError(
            f"the tweet store {path} cannot be used ({error}); free some disk space or restore "
            "it from a backup, since without it every tweet would be paid for again"
        ) from None
