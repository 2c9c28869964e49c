"""Writing one labelled shard for each table of tweets, and keeping those that are done."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tqdm import tqdm

from longtail import shards
from longtail.labelling.storage.folder import ShardFolder
from longtail.labelling.storage.labelled_shards import (
    JobIdentity,
    foreign_shard_error,
    read_shard,
    stored_fingerprint,
    stored_precision,
    write_shard,
)
from longtail.labelling.workers.executors import Executor
from longtail.labelling.workers.labeller import Scores
from longtail.runtime.errors import LongtailError
from longtail.scoring.folder import Description
from longtail.scoring.predictions import prediction_rows

LABELLED_BY = "labelled_by"


@dataclass
class _PendingShard:
    number: int
    fingerprint: str
    tweets: pa.Table
    rows: np.ndarray  # each tweet's index among the shard's distinct texts
    repeats: np.ndarray  # of each distinct text
    scored: int = 0
    parts: list[Scores] = field(default_factory=list)


@dataclass
class ShardWriter:
    folder: ShardFolder
    model: Description
    identity: JobIdentity
    labellers: list[str]  # the names of the chain's models; empty for no `labelled_by` column
    overwrite: bool
    sizes: list[int] = field(default_factory=list)
    labels: Counter[str] = field(default_factory=Counter)
    labelled_by: Counter[str] = field(default_factory=Counter)
    reused: int = 0
    characters: float = math.inf  # at which the inputs were cut
    any_precision: bool = False  # whether to keep a shard that was scored in another
    precisions: set[str] = field(default_factory=set)  # of the shards that were kept

    def write(self, inputs: Iterable[pa.Table], executor: Executor, bar: tqdm) -> None:
        """Tasks run ahead into the next shard, so that no worker waits for a shard's last."""
        pending: deque[_PendingShard] = deque()

        def tasks() -> Iterator[list[str]]:
            for tweets in inputs:
                number, fingerprint = len(self.sizes), self.identity.shard_fingerprint(tweets)
                self.sizes.append(len(tweets))
                if self._reuse(number, fingerprint, tweets):
                    _skip(bar, len(tweets))
                    continue
                texts = tweets["text"].combine_chunks().dictionary_encode()
                rows = texts.indices.to_numpy()
                pending.append(_PendingShard(number, fingerprint, tweets, rows, np.bincount(rows)))
                for part in executor.task_slices(pc.utf8_length(texts.dictionary).to_pylist()):
                    yield texts.dictionary[part].to_pylist()

        for scores in executor.score(tasks()):
            shard = pending[0]
            shard.parts.append(scores)
            bar.update(int(shard.repeats[shard.scored :][: len(scores.steps)].sum()))
            shard.scored += len(scores.steps)
            if shard.scored == len(shard.repeats):
                self._finish(pending.popleft())

        written = set(map(shards.shard_name, range(len(self.sizes))))
        for name in sorted(set(self.folder.names(shards.PATTERN)) - written):
            if not self.overwrite:
                raise foreign_shard_error(self.folder, name)
            self.folder.remove(shards.MANIFEST)
            self.folder.remove(name)

    def _reuse(self, number: int, fingerprint: str, tweets: pa.Table) -> bool:
        name = shards.shard_name(number)
        if (table := read_shard(self.folder, name)) is None:
            return False
        precision = stored_precision(table)
        if self.any_precision and precision != self.identity.precision:
            fingerprint = self.identity._replace(precision=precision).shard_fingerprint(tweets)
        if stored_fingerprint(table) == fingerprint:
            self._count(table)
            self.reused += 1
            self.precisions.add(precision)
            return True
        if not self.overwrite:
            raise foreign_shard_error(self.folder, name)
        return False

    def _finish(self, shard: _PendingShard) -> None:
        probabilities, steps = (
            np.concatenate(c)[shard.rows] for c in zip(*shard.parts, strict=True)
        )
        if not np.isfinite(probabilities).all():
            raise LongtailError("the model gave a score that is not a number; use precision fp32")
        others = {LABELLED_BY: pa.array(self.labellers).take(steps)} if self.labellers else {}
        table = prediction_rows(self.model, shard.tweets, probabilities, **others)
        name = shards.shard_name(shard.number)
        write_shard(self.folder, name, table, self.identity, shard.fingerprint, self.characters)
        self._count(table)

    def _count(self, table: pa.Table) -> None:
        self.labels.update(_counts(table["label"]))
        if self.labellers:
            self.labelled_by.update(_counts(table[LABELLED_BY]))


def _counts(column: pa.ChunkedArray) -> dict[str, int]:
    return {entry["values"]: entry["counts"] for entry in pc.value_counts(column).to_pylist()}


def _skip(bar: tqdm, rows: int) -> None:
    """Count rows as done without letting them raise the rate."""
    bar.n, bar.initial = bar.n + rows, bar.initial + rows
    bar.last_print_n += rows
