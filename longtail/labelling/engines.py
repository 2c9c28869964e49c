"""Keeping a fitted engine beside its shards, so that a resumed job gives the same rows."""

import hashlib
import time
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from longtail import shards
from longtail.labelling import fitting
from longtail.labelling.labeller import Assignment
from longtail.labelling.packing import pack, unpack
from longtail.labelling.settings import LabellingSettings
from longtail.labelling.sharding import another_jobs
from longtail.labelling.spool import Spool
from longtail.labelling.storage.folder import ShardFolder
from longtail.runtime.fingerprints import fingerprint

RECORD, MODELS = "_engine.json", "_engine.zip"


class Engine(BaseModel):
    format_version: int = shards.FORMAT_VERSION
    purpose: str  # a fingerprint of the teacher, the settings and the sample
    models: str  # the SHA-256 of MODELS
    steps: list[str]
    device: str  # the kind that the steps were made for
    agreement: dict[str, Any]
    fit_seconds: float

    @property
    def digest(self) -> str:
        return fingerprint(self.purpose, self.models)


def obtain(
    folder: ShardFolder,
    assignment: Assignment,
    teacher: str,
    pool: Spool,
    settings: LabellingSettings,
    scratch: Path,
    *,
    overwrite: bool,
) -> Engine:
    """The engine that `folder` was begun with, or else a new one. Its models go in `scratch`."""
    checked, fitted = fitting.sample_sizes(settings, pool.rows)
    sample = pool.sample(checked + fitted)
    purpose = fingerprint(teacher, settings.outcome(), settings.precision, sample)
    try:
        engine = Engine.model_validate_json(folder.read(RECORD) or b"")
    except ValidationError:
        engine = None
    if engine and engine.steps and engine.device == "cpu" and assignment.device.startswith("cuda"):
        engine = None  # its int8 steps would leave the GPU idle
    if engine and engine.purpose == purpose:
        models = folder.read(MODELS) or b""
        if hashlib.sha256(models).hexdigest() == engine.models:
            unpack(models, scratch)
            return engine
    elif not overwrite and (present := folder.names(shards.PATTERN)):
        raise another_jobs(folder, present[0])

    start = time.perf_counter()
    route, agreement, device = fitting.fit(folder, assignment, sample, checked, settings, scratch)
    route.save(scratch)
    models = pack(scratch)
    engine = Engine(
        purpose=purpose,
        models=hashlib.sha256(models).hexdigest(),
        steps=route.steps,
        device=device,
        agreement=agreement,
        fit_seconds=round(time.perf_counter() - start, 1),
    )
    folder.write(MODELS, models)
    folder.write(RECORD, engine.model_dump_json(indent=2).encode())
    for name in folder.names(fitting.SAMPLE_SCORES):
        folder.remove(name)
    return engine


def discard(folder: ShardFolder) -> None:
    for name in (RECORD, MODELS, *folder.names(fitting.SAMPLE_SCORES)):
        folder.remove(name)
