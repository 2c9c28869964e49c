"""The results of looking tweets up by ID: one at a time, and for millions of IDs."""

import os
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import islice
from typing import IO, NamedTuple

import numpy as np

CHUNK = 20_000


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
