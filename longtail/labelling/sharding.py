"""Writing one labelled shard for each table of tweets, and keeping those that are done."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from longtail import shards
from longtail.hardware import Precision
from longtail.labelling.executors import Executor
from longtail.labelling.labeller import Scores
from longtail.labelling.storage.folder import ShardFolder
from longtail.runtime.errors import LongtailError
from longtail.runtime.fingerprints import fingerprint
from longtail.scoring.folder import Description
from longtail.scoring.predictions import prediction_rows

LABELLED_BY = "labelled_by"
_STAMP, _MODEL, _PRECISION = "longtail.fingerprint", "longtail.model", "longtail.precision"


class Identity(NamedTuple):
    """All that decides a row besides its tweet."""

    model: str
    precision: str
    engine: str | None

    def stamp(self, tweets: pa.Table) -> str:
        return fingerprint(*filter(None, self), tweets.to_pydict())


@dataclass
class _Unfinished:
    number: int
    stamp: str
    tweets: pa.Table
    rows: np.ndarray  # each tweet's index among the shard's distinct texts
    repeats: np.ndarray  # of each distinct text
    scored: int = 0
    parts: list[Scores] = field(default_factory=list)


@dataclass
class ShardWriter:
    folder: ShardFolder
    model: Description
    identity: Identity
    labellers: list[str]  # the chain's names; none if rows are not to carry them
    overwrite: bool
    sizes: list[int] = field(default_factory=list)
    labels: Counter[str] = field(default_factory=Counter)
    labelled_by: Counter[str] = field(default_factory=Counter)
    reused: int = 0

    def write(self, inputs: Iterable[pa.Table], executor: Executor, bar: tqdm) -> None:
        """Tasks run ahead into the next shard, so that no worker waits for a shard's last."""
        unfinished: deque[_Unfinished] = deque()

        def tasks() -> Iterator[list[str]]:
            for tweets in inputs:
                number, stamp = len(self.sizes), self.identity.stamp(tweets)
                self.sizes.append(len(tweets))
                if self._keep(number, stamp):
                    _skip(bar, len(tweets))
                    continue
                texts = tweets["text"].combine_chunks().dictionary_encode()
                rows = texts.indices.to_numpy()
                unfinished.append(_Unfinished(number, stamp, tweets, rows, np.bincount(rows)))
                for start in range(0, len(texts.dictionary), executor.task_rows):
                    yield texts.dictionary[start : start + executor.task_rows].to_pylist()

        for scores in executor.score(tasks()):
            shard = unfinished[0]
            shard.parts.append(scores)
            bar.update(int(shard.repeats[shard.scored :][: len(scores.steps)].sum()))
            shard.scored += len(scores.steps)
            if shard.scored == len(shard.repeats):
                self._finish(unfinished.popleft())

        written = set(map(shards.shard_name, range(len(self.sizes))))
        for name in sorted(set(self.folder.names(shards.PATTERN)) - written):
            if not self.overwrite:
                raise another_jobs(self.folder, name)
            self.folder.remove(shards.MANIFEST)
            self.folder.remove(name)

    def _keep(self, number: int, stamp: str) -> bool:
        name = shards.shard_name(number)
        table = _read(self.folder, name)
        if table is not None and _fact(table, _STAMP) == stamp:
            self._count(table)
            self.reused += 1
            return True
        if table is not None and not self.overwrite:
            raise another_jobs(self.folder, name)
        return False

    def _finish(self, shard: _Unfinished) -> None:
        probabilities, steps = (
            np.concatenate(c)[shard.rows] for c in zip(*shard.parts, strict=True)
        )
        if not np.isfinite(probabilities).all():
            raise LongtailError("the model gave a score that is not a number; use precision fp32")
        others = {LABELLED_BY: pa.array(self.labellers).take(steps)} if self.labellers else {}
        table = prediction_rows(self.model, shard.tweets, probabilities, **others)
        content = pa.BufferOutputStream()
        model, precision, _ = self.identity
        facts = {_STAMP: shard.stamp, _MODEL: model, _PRECISION: precision}
        stamped = table.replace_schema_metadata(facts)
        pq.write_table(stamped, content, write_page_checksum=True)
        self.folder.remove(shards.MANIFEST)
        self.folder.write(shards.shard_name(shard.number), content.getvalue().to_pybytes())
        self._count(table)

    def _count(self, table: pa.Table) -> None:
        self.labels.update(table["label"].to_pylist())
        if self.labellers:
            self.labelled_by.update(table[LABELLED_BY].to_pylist())


def _skip(bar: tqdm, rows: int) -> None:
    """Count rows as done without letting them raise the rate."""
    bar.n, bar.initial = bar.n + rows, bar.initial + rows
    bar.last_print_n += rows


def another_jobs(folder: ShardFolder, name: str) -> LongtailError:
    return LongtailError(
        f"{folder}/{name} comes from another model, input or setting; choose a folder other "
        f"than {folder}, or pass --overwrite to replace its shards"
    )


def refuse_strangers(folder: ShardFolder) -> None:
    """Stop, before any work, at shards that another program wrote under names of its own."""
    for name in folder.names(shards.PATTERN):
        number = name.removeprefix("part-").removesuffix(".parquet")
        if not (number.isdecimal() and name == shards.shard_name(int(number))):
            raise another_jobs(folder, name)


def precision_begun_in(folder: ShardFolder, model: str) -> str | None:
    """The precision of the first shard, if it is this network's."""
    table = _read(folder, shards.shard_name(0))
    if table is None or _fact(table, _MODEL) != model:
        return None
    return found if (found := _fact(table, _PRECISION)) in get_args(Precision) else None


def _fact(table: pa.Table, key: str) -> str:
    return (table.schema.metadata or {}).get(key.encode(), b"").decode(errors="replace")


def _read(folder: ShardFolder, name: str) -> pa.Table | None:
    """A shard, or None if it is missing or any part of it is damaged."""
    if (content := folder.read(name)) is None:
        return None
    try:
        return pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True).read()
    except (OSError, ValueError):
        return None
