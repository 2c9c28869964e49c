"""The whole job, from tables of tweets to labelled shards and their manifest.

It claims the folder, fits an engine if one is asked for, and writes each shard that is not there
yet. So the same call resumes a job that was stopped.
"""

import math
import shutil
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tqdm import tqdm

from longtail.core import hardware, shards
from longtail.core.console import log, progress
from longtail.core.errors import LongtailError
from longtail.core.files import fingerprint, json_text
from longtail.core.paths import resumable_work
from longtail.labeller import records
from longtail.labeller.auto import choose_engine, engine_begun_with
from longtail.labeller.executors import Executor, executor
from longtail.labeller.fit import draw_sample, engine_purpose, load_or_fit
from longtail.labeller.folder import (
    ShardFolder,
    Stamp,
    check_shard_names,
    foreign_shard_error,
    read_shard,
    write_shard,
)
from longtail.labeller.registry import AUTO
from longtail.labeller.routing import TEACHER
from longtail.labeller.settings import LabellingSettings
from longtail.labeller.worker import Scores, WorkerConfig
from longtail.models.folder import Description, read_description
from longtail.models.model import prediction_rows

_LABELLED_BY = "labelled_by"
# Characters. An engine's steps label no post that is over the token limit, as longer ones are.
_LONGEST_SAMPLED = 4096


def label_into(
    folder: ShardFolder,
    model: Path,
    inputs: Iterable[pa.Table],
    settings: LabellingSettings,
    *,
    total: int | None = None,
    overwrite: bool = False,
    characters: float = math.inf,
) -> dict[str, Any]:
    """Write one labelled shard for each table of `inputs`, then the manifest, and give that.

    A shard that is there already is kept if its model, settings and rows are the same. One from
    another job is replaced only with `overwrite`. `total` may be a guess at the number of rows.
    If the tables were cut at `shard_characters`, give that as `characters`, for a resumed run.
    """
    description = read_description(model)
    settings.check(description.arch)
    with ExitStack() as stack:
        stack.enter_context(folder.claimed())
        records.check_records(folder)
        if not overwrite:
            check_shard_names(folder)
        if settings.make_engine().steps:
            # In the cache, since /tmp is often memory, and where a rerun clears what a kill left.
            work = stack.enter_context(resumable_work("engines", fingerprint(folder.whole_name)))
            # A job without the limit may have an engine that was fitted to whole posts.
            longest = _LONGEST_SAMPLED if characters < math.inf else None
            inputs = pool = stack.enter_context(records.buffered(inputs, work, longest))
            total, scratch = pool.rows, work / "models"
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            if settings.engine == AUTO:
                if begun := None if overwrite else engine_begun_with(folder):
                    log.info("the engine auto goes on with %s, which began this job", begun)
                chosen = begun or choose_engine(model, pool, settings)
                settings = settings.model_copy(update={"engine": chosen})
        if settings.make_engine().steps:
            teacher = records.teacher_fingerprint(
                folder, model, lambda t: engine_purpose(draw_sample(pool, settings)[0], settings, t)
            )
            config = _worker_config(folder, model, teacher, settings)
            fitted = load_or_fit(
                folder, config, teacher, pool, settings, scratch, overwrite=overwrite
            )
            if fitted.steps:
                device = "cpu" if fitted.device == "cpu" else config.device
                config = replace(config, device=device, engine=scratch)
        else:
            teacher = records.teacher_fingerprint(folder, model, None)
            config, fitted = _worker_config(folder, model, teacher, settings), None

        workers = stack.enter_context(executor(settings, config, total))
        writer = _ShardWriter(
            folder, description, settings, teacher, workers, fitted, characters, overwrite
        )
        with progress("labelling", "tweets", total) as bar:
            writer.write(inputs, bar)
            bar.total = bar.n

        if not fitted:
            records.discard_engine(folder)
        records.discard_unused_alias(folder, teacher)
        manifest = writer.manifest()
        folder.write(shards.MANIFEST, json_text(manifest).encode())
    counts = manifest["rows"], len(writer.sizes), writer.kept.total()
    log.info("labelled %d tweets in %d shards (%d already done)", *counts)
    return manifest


def _worker_config(
    folder: ShardFolder, model: Path, teacher: str, settings: LabellingSettings
) -> WorkerConfig:
    device, precision = settings.make_engine().device, str(settings.precision)
    if precision == "auto":  # a job may resume on a machine whose fastest is another
        if (first := read_shard(folder, shards.shard_name(0))) is not None:
            stamp = Stamp.of(first)
            if stamp.model == teacher and stamp.precision in get_args(hardware.Precision):
                precision = stamp.precision
        # Ray's machines are not known yet, so there each worker takes its own fastest.
        if precision == "fp16" and (
            settings.executor == "ray" or hardware.choose(device, "auto")[0] == "cpu"
        ):
            precision = "auto"
    return WorkerConfig(model, device, precision, description=read_description(model))


@dataclass
class _PendingShard:
    name: str
    fingerprint: str
    tweets: pa.Table
    rows: np.ndarray  # each tweet's index among the shard's distinct texts
    repeats: np.ndarray  # of each distinct text
    scored: int = 0
    parts: list[Scores] = field(default_factory=list)


@dataclass
class _ShardWriter:
    folder: ShardFolder
    model: Description
    settings: LabellingSettings
    teacher: str  # its fingerprint
    workers: Executor
    engine: records.EngineRecord | None
    characters: float  # at which the inputs were cut
    overwrite: bool
    sizes: list[int] = field(default_factory=list)
    labels: Counter[str] = field(default_factory=Counter)
    flags: Counter[str] = field(default_factory=Counter)  # of each of several labels
    labelled_by: Counter[str] = field(default_factory=Counter)
    kept: Counter[str] = field(default_factory=Counter)  # shards done already, by precision

    @property
    def labellers(self) -> list[str]:
        """The names of the chain's models; empty for no `labelled_by` column."""
        return [*self.engine.steps, TEACHER] if self.engine else []

    def write(self, inputs: Iterable[pa.Table], bar: tqdm) -> None:
        """Tasks run ahead into the next shard, so that no worker waits for a shard's last."""
        pending: deque[_PendingShard] = deque()

        def tasks() -> Iterator[list[str]]:
            for tweets in inputs:
                name = shards.shard_name(len(self.sizes))
                self.sizes.append(len(tweets))
                if self._reuse(name, tweets):
                    _skip(bar, len(tweets))
                    continue
                texts = tweets["text"].combine_chunks().dictionary_encode()
                rows = texts.indices.to_numpy()
                fingerprint = self._fingerprint(tweets)
                pending.append(_PendingShard(name, fingerprint, tweets, rows, np.bincount(rows)))
                for part in self.workers.task_slices(pc.utf8_length(texts.dictionary).to_pylist()):
                    yield texts.dictionary[part].to_pylist()

        for scores in self.workers.score(tasks()):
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

    def manifest(self) -> dict[str, Any]:
        facts = {
            "model": self.teacher,
            "engine": self.settings.engine,
            **self.workers.placement._asdict(),
            "thresholds": self.model.thresholds,
            "labels": {name: self.labels[name] for name in self.model.label_names},
        }
        if self.model.multi_label:
            facts["flags"] = {name: self.flags[name] for name in self.model.classes}
        if earlier := sorted(self.kept.keys() - {self.workers.placement.precision}):
            facts["earlier_precisions"] = earlier
        if self.engine:
            facts["labelled_by"] = {name: self.labelled_by[name] for name in self.labellers}
            facts["agreement"] = self.engine.agreement
        return shards.manifest(self.sizes, **facts)

    def _fingerprint(self, tweets: pa.Table, precision: str | None = None) -> str:
        """Of all that decides a shard's rows."""
        precision = precision or self.workers.placement.precision
        job = self.teacher, precision, self.engine and self.engine.digest
        return fingerprint(*filter(None, job), tweets.to_pydict())

    def _reuse(self, name: str, tweets: pa.Table) -> bool:
        if (table := read_shard(self.folder, name)) is None:
            return False
        stamp = Stamp.of(table)
        # With `auto`, a shard that was scored in another precision is kept.
        precision = stamp.precision if self.settings.precision == "auto" else None
        if stamp.fingerprint == self._fingerprint(tweets, precision):
            self._count(table)
            self.kept[stamp.precision] += 1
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
        others = {_LABELLED_BY: pa.array(self.labellers).take(steps)} if self.labellers else {}
        table = prediction_rows(self.model, shard.tweets, probabilities, **others)
        limit = str(int(self.characters)) if self.characters < math.inf else ""
        stamp = Stamp(shard.fingerprint, self.teacher, self.workers.placement.precision, limit)
        write_shard(self.folder, shard.name, table, stamp)
        self._count(table)

    def _count(self, table: pa.Table) -> None:
        self.labels.update(_counts(table["label"]))
        if self.model.multi_label:
            scores = np.column_stack([table[f"p_{name}"] for name in self.model.classes])
            counts = self.model.flags(scores).sum(axis=0).tolist()
            self.flags.update(dict(zip(self.model.classes, counts, strict=True)))
        if self.labellers:
            self.labelled_by.update(_counts(table[_LABELLED_BY]))


def _counts(column: pa.ChunkedArray) -> dict[str, int]:
    return {entry["values"]: entry["counts"] for entry in pc.value_counts(column).to_pylist()}


def _skip(bar: tqdm, rows: int) -> None:
    """Count rows as done without letting them raise the rate."""
    bar.n, bar.initial = bar.n + rows, bar.initial + rows
    bar.last_print_n += rows
