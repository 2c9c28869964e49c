"""The answers for millions of IDs: 22 bytes of memory for each, with the text on disk."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO

import numpy as np

from longtail.corpora.hydration.answers import Answer, Status

CHUNK = 20_000
_STATUSES = tuple(Status)


class Results:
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
        """Whether no archive could add anything."""
        return bool(self._final.all())

    def positions(self, ids: Sequence[int] | np.ndarray) -> np.ndarray:
        """Each ID's index in `self.ids`, or -1."""
        wanted = np.asarray(ids, np.uint64)
        if not len(self.ids):
            return np.full(len(wanted), -1)
        nearest = np.minimum(np.searchsorted(self.ids, wanted), len(self.ids) - 1)
        return np.where(self.ids[nearest] == wanted, nearest, -1)

    def add(self, answers: Iterable[Answer], *, final: bool) -> None:
        """Take the answers to IDs that are wanted. A final one is never replaced.

        Among the others, the first text stands, and a deletion outranks any text.
        """
        answers = iter(answers)
        while chunk := list(islice(answers, CHUNK)):
            positions = self.positions([answer.id for answer in chunk]).tolist()
            for at, answer in zip(positions, chunk, strict=True):
                if at < 0 or self._final[at]:
                    continue
                if answer.status == Status.FOUND:
                    if self._sizes[at]:
                        continue
                    size = self._spill.write(f"{answer.author}\0{answer.text}".encode())
                    self._starts[at], self._sizes[at] = self._end, size
                    self._end += size
                self.statuses[at] = answer.status
                self._final[at] = final or answer.status != Status.FOUND
        self._spill.flush()

    def explain(self, answers: Iterable[Answer]) -> None:
        """Take the reasons why tweets are gone, which an archive's copy may yet overrule."""
        for answer in answers:
            self.statuses[self.positions([answer.id])] = answer.status

    def get(self, ids: Sequence[int] | np.ndarray) -> Iterator[Answer]:
        """The answer for each of `ids`, which must be among those wanted."""
        descriptor = self._spill.fileno()
        for offset in range(0, len(ids), CHUNK):
            at = self.positions(ids[offset : offset + CHUNK])
            columns = (self.ids, self.statuses, self._starts, self._sizes)
            for identity, status, start, size in zip(
                *(c[at].tolist() for c in columns), strict=True
            ):
                if status == Status.FOUND:
                    author, _, text = os.pread(descriptor, size, start).decode().partition("\0")
                    yield Answer(identity, Status.FOUND, text, author)
                else:
                    yield Answer(identity, _STATUSES[status])

    def counts(self) -> dict[str, int]:
        totals = np.bincount(self.statuses, minlength=len(Status))
        return {status.key: int(totals[status]) for status in Status}
