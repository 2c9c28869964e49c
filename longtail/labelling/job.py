"""The whole job, from tables of tweets to labelled shards and their manifest. It resumes."""

import shutil
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import BaseModel, ValidationError

from longtail import shards
from longtail.labelling import engines
from longtail.labelling.executors import executor
from longtail.labelling.labeller import Assignment
from longtail.labelling.routing import TEACHER
from longtail.labelling.settings import LabellingSettings
from longtail.labelling.sharding import Identity, ShardWriter, precision_begun_in, refuse_strangers
from longtail.labelling.spool import spooled
from longtail.labelling.storage.folder import ShardFolder
from longtail.runtime.console import log, progress
from longtail.runtime.fingerprints import files_fingerprint, fingerprint
from longtail.runtime.locations import resumable_work
from longtail.runtime.outputs import json_text
from longtail.scoring.folder import read_description


class _Versioned(BaseModel):
    format_version: int


def _refuse_newer(folder: ShardFolder) -> None:
    for name in (shards.MANIFEST, engines.RECORD):
        with suppress(ValidationError):  # a missing or damaged one is written again
            found = _Versioned.model_validate_json(folder.read(name) or b"")
            shards.check_version(str(folder), found.format_version)


def label_into(
    folder: ShardFolder,
    model: Path,
    inputs: Iterable[pa.Table],
    settings: LabellingSettings,
    *,
    total: int | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write one labelled shard for each table of `inputs`, then the manifest, and give that.

    A shard that is there already is kept if its model, settings and rows are the same. One from
    another job is replaced only with `overwrite`. `total` may be a guess at the number of rows.
    """
    description = read_description(model)
    settings.check(description.arch)
    teacher = files_fingerprint(model)
    device = "cpu" if settings.engine == "int8" else settings.device
    with ExitStack() as stack:
        stack.enter_context(folder.claimed())
        _refuse_newer(folder)
        if not overwrite:
            refuse_strangers(folder)
        precision: str = settings.precision
        if precision == "auto":  # a job may resume on a machine whose fastest is another
            precision = precision_begun_in(folder, teacher) or precision
        assignment, engine = Assignment(model, device, precision), None
        if settings.engine != "exact":
            # In the cache, since /tmp is often memory, and where a rerun clears what a kill left.
            work = stack.enter_context(resumable_work("engines", fingerprint(folder.whole_name)))
            inputs = spool = stack.enter_context(spooled(inputs, work))
            total, scratch = spool.rows, work / "models"
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            engine = engines.obtain(
                folder, assignment, teacher, spool, settings, scratch, overwrite=overwrite
            )
            if engine.steps:
                device = "cpu" if engine.device == "cpu" else device
                assignment = replace(assignment, device=device, engine=scratch)
        workers = stack.enter_context(executor(settings, assignment, total))
        identity = Identity(teacher, workers.placement.precision, engine.digest if engine else None)
        labellers = [*engine.steps, TEACHER] if engine else []
        writer = ShardWriter(folder, description, identity, labellers, overwrite)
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
        if engine:
            facts["labelled_by"] = {name: writer.labelled_by[name] for name in labellers}
            facts["agreement"] = engine.agreement
        else:
            engines.discard(folder)
        manifest = shards.manifest(writer.sizes, **facts)
        folder.write(shards.MANIFEST, json_text(manifest).encode())
    counts = manifest["rows"], len(writer.sizes), writer.reused
    log.info("labelled %d tweets in %d shards (%d already done)", *counts)
    return manifest
