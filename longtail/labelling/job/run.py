"""The whole job, from tables of tweets to labelled shards and their manifest. It resumes."""

import math
import shutil
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import BaseModel, ValidationError

from longtail import hardware, shards
from longtail.labelling.engines.auto import AutoEngine
from longtail.labelling.engines.routing import TEACHER
from longtail.labelling.job.choosing import choose_engine, engine_begun_with
from longtail.labelling.job.fitting import load_or_fit
from longtail.labelling.job.sampling import draw_sample, engine_purpose
from longtail.labelling.job.shard_writer import ShardWriter
from longtail.labelling.settings import LabellingSettings
from longtail.labelling.storage import fitted_engine
from longtail.labelling.storage.disk_buffer import buffered
from longtail.labelling.storage.folder import ShardFolder
from longtail.labelling.storage.labelled_shards import (
    JobIdentity,
    check_shard_names,
    precision_begun_in,
)
from longtail.labelling.storage.reserved_names import check_reserved_names
from longtail.labelling.storage.teacher_fingerprint import discard_unused_alias, teacher_fingerprint
from longtail.labelling.workers.executors import executor
from longtail.labelling.workers.labeller import WorkerConfig
from longtail.runtime.console import log, progress
from longtail.runtime.fingerprints import fingerprint
from longtail.runtime.locations import resumable_work
from longtail.runtime.outputs import json_text
from longtail.scoring.folder import read_description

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
            fitted_engine.discard(folder)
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
    for name in (shards.MANIFEST, fitted_engine.RECORD):
        with suppress(ValidationError):  # a missing or damaged one is written again
            found = _Versioned.model_validate_json(folder.read(name) or b"")
            shards.check_version(str(folder), found.format_version)
