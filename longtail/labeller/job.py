"""The whole job, from tables of tweets to labelled shards and their manifest. It resumes."""

import math
import shutil
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ValidationError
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
    JobIdentity,
    ShardFolder,
    characters_begun_with,
    check_shard_names,
    foreign_shard_error,
    precision_begun_in,
    read_shard,
    stored_fingerprint,
    stored_precision,
    write_shard,
)
from longtail.labeller.records import (
    buffered,
    check_reserved_names,
    discard_unused_alias,
    teacher_fingerprint,
)
from longtail.labeller.routing import TEACHER
from longtail.labeller.settings import AutoEngine, LabellingSettings
from longtail.labeller.worker import Scores, WorkerConfig
from longtail.models.folder import Description, read_description
from longtail.models.model import prediction_rows
from longtail.models.windows import WINDOW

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
        _check_format_versions(folder)
        check_reserved_names(folder)
        if not overwrite:
            check_shard_names(folder)
        if settings.make_engine().steps:
            # In the cache, since /tmp is often memory, and where a rerun clears what a kill left.
            work = stack.enter_context(resumable_work("engines", fingerprint(folder.whole_name)))
            # A job without the limit may have an engine that was fitted to whole posts.
            longest = _LONGEST_SAMPLED if characters < math.inf else None
            inputs = pool = stack.enter_context(buffered(inputs, work, longest))
            total, scratch = pool.rows, work / "models"
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            if settings.engine == AutoEngine.name:
                if begun := None if overwrite else engine_begun_with(folder):
                    log.info("the engine auto goes on with %s, which began this job", begun)
                chosen = begun or choose_engine(model, pool, settings)
                settings = settings.model_copy(update={"engine": chosen})
        if settings.make_engine().steps:
            teacher = teacher_fingerprint(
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
            teacher = teacher_fingerprint(folder, model, None)
            config, fitted = _worker_config(folder, model, teacher, settings), None

        workers = stack.enter_context(executor(settings, config, total))
        precision = workers.placement.precision
        identity = JobIdentity(teacher, precision, fitted.digest if fitted else None)
        labellers = [*fitted.steps, TEACHER] if fitted else []
        writer = ShardWriter(
            folder,
            description,
            identity,
            labellers,
            overwrite,
            characters=characters,
            any_precision=settings.precision == "auto",
        )
        with progress("labelling", "tweets", total) as bar:
            writer.write(inputs, workers, bar)
            bar.total = bar.n

        facts = {
            "model": teacher,
            "engine": settings.engine,
            **workers.placement._asdict(),
            "thresholds": description.thresholds,
            "labels": {name: writer.labels[name] for name in description.classes},
        }
        if earlier := sorted(writer.precisions - {precision}):
            facts["earlier_precisions"] = earlier
        if fitted:
            facts["labelled_by"] = {name: writer.labelled_by[name] for name in labellers}
            facts["agreement"] = fitted.agreement
        else:
            records.discard(folder)
        discard_unused_alias(folder, teacher)
        manifest = shards.manifest(writer.sizes, **facts)
        folder.write(shards.MANIFEST, json_text(manifest).encode())
    counts = manifest["rows"], len(writer.sizes), writer.reused
    log.info("labelled %d tweets in %d shards (%d already done)", *counts)
    return manifest


def _worker_config(
    folder: ShardFolder, model: Path, teacher: str, settings: LabellingSettings
) -> WorkerConfig:
    device, precision = settings.make_engine().device, str(settings.precision)
    if precision == "auto":  # a job may resume on a machine whose fastest is another
        precision = precision_begun_in(folder, teacher) or precision
        # Ray's machines are not known yet, so there each worker takes its own fastest.
        if precision == "fp16" and (
            settings.executor == "ray" or hardware.choose(device, "auto")[0] == "cpu"
        ):
            precision = "auto"
    return WorkerConfig(model, device, precision, description=read_description(model))


class _Versioned(BaseModel):
    format_version: int


def _check_format_versions(folder: ShardFolder) -> None:
    for name in (shards.MANIFEST, records.RECORD):
        with suppress(ValidationError):  # a missing or damaged one is written again
            found = _Versioned.model_validate_json(folder.read(name) or b"")
            shards.check_version(str(folder), found.format_version)


_FEWEST_CHARACTERS = 50_000 * WINDOW


def shard_characters(folder: ShardFolder, rows: int, *, overwrite: bool) -> float:
    """The characters at which a shard of up to `rows` ends early. Posts of a tweet's length fit.

    A job resumes with the limit that it began with, so that its shards end where they did.
    """
    begun_with = None if overwrite else characters_begun_with(folder)
    return begun_with or max(rows * WINDOW, _FEWEST_CHARACTERS)
