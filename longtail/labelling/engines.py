"""Fitting an inexact engine to a pool, checking it against the teacher, and keeping it."""

import hashlib
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from longtail import shards
from longtail.labelling import routing
from longtail.labelling.executors import executor
from longtail.labelling.folder import Folder
from longtail.labelling.labeller import Assignment
from longtail.labelling.packing import pack, unpack
from longtail.labelling.routing import Route, Target, Trial
from longtail.labelling.settings import LabellingSettings
from longtail.labelling.sharding import another_jobs
from longtail.labelling.spool import Spool
from longtail.runtime.console import log, progress
from longtail.runtime.fingerprints import fingerprint
from longtail.scoring.folder import read_description

RECORD, MODELS = "_engine.json", "_engine.zip"
_FEWEST_CHECKED = 100
# Room left on the tuning half, in standard errors: first the usual, then after a failed check.
_CAUTIONS = (1.3, 4.0)


class Engine(BaseModel):
    format_version: int = shards.FORMAT_VERSION
    purpose: str  # a fingerprint of the teacher, the settings and the sample
    models: str  # the SHA-256 of MODELS
    steps: list[str]
    agreement: dict[str, Any]
    fit_seconds: float

    @property
    def digest(self) -> str:
        return fingerprint(self.purpose, self.models)


def obtain(
    folder: Folder,
    assignment: Assignment,
    teacher: str,
    pool: Spool,
    settings: LabellingSettings,
    scratch: Path,
    *,
    overwrite: bool,
) -> Engine:
    """The engine that `folder` was begun with, or else a new one. Its models go in `scratch`."""
    checked, fitted = sample_sizes(settings, pool.rows)
    sample = pool.sample(checked + fitted)
    purpose = fingerprint(teacher, settings.outcome(), settings.precision, sample)
    try:
        engine = Engine.model_validate_json(folder.read(RECORD) or b"")
    except ValidationError:
        engine = None
    if engine and engine.purpose == purpose:
        models = folder.read(MODELS) or b""
        if hashlib.sha256(models).hexdigest() == engine.models:
            unpack(models, scratch)
            return engine
    elif not overwrite and (present := folder.names(shards.PATTERN)):
        raise another_jobs(folder, present[0])

    start = time.perf_counter()
    route, agreement = _fit(assignment, sample, checked, settings, scratch)
    route.save(scratch)
    models = pack(scratch)
    engine = Engine(
        purpose=purpose,
        models=hashlib.sha256(models).hexdigest(),
        steps=route.steps,
        agreement=agreement,
        fit_seconds=round(time.perf_counter() - start, 1),
    )
    folder.write(MODELS, models)
    folder.write(RECORD, engine.model_dump_json(indent=2).encode())
    return engine


def discard(folder: Folder) -> None:
    for name in (RECORD, MODELS):
        folder.remove(name)


def sample_sizes(settings: LabellingSettings, rows: int) -> tuple[int, int]:
    """The tweets held out, and those learnt from. Together they are at most half of the pool."""
    checked, fitted = settings.check_sample, settings.fit_sample
    if checked == "auto":
        checked = min(max(2000, rows // 20), 20_000)
    if fitted == "auto":
        fitted = min(max(2000, rows // 6), 100_000)
    if settings.engine == "int8":
        fitted = 256  # to find the range of each layer's input
    share = min(1, rows / 2 / (checked + fitted))
    return int(checked * share), int(fitted * share)


def _fit(
    assignment: Assignment,
    sample: list[str],
    checked: int,
    settings: LabellingSettings,
    scratch: Path,
) -> tuple[Route, dict[str, Any]]:
    """The sample opens with the `checked` tweets: half to tune on, and half to check on."""
    from longtail.labelling.steps import drop_unused, fit_steps

    target = Target(settings.agreement, settings.class_agreement)
    record: dict[str, Any] = {"asked": {"overall": target.overall, "each_class": target.each_class}}

    def teacher_alone(reason: str) -> tuple[Route, dict[str, Any]]:
        log.warning("%s: %s, so the teacher labels every tweet", settings.engine, reason)
        drop_unused(scratch, [])
        return Route(steps=[], margins=[]), record | {"fell_back": reason}

    if max(target.overall, target.each_class) == 1:
        return teacher_alone("no sample can show an agreement of 100%")
    if checked < _FEWEST_CHECKED or checked == len(sample):
        return teacher_alone("the pool is too small to hold a sample out")

    model = read_description(assignment.model)
    wanted, device = _teachers_scores(assignment, sample, settings)
    if assignment.device == "auto":
        assignment = replace(assignment, device=device)
    steps, costs = fit_steps(assignment, settings, sample, wanted, checked, scratch)
    trial = Trial(wanted[:checked], steps, model.thresholds)
    tuning, check = trial.part(slice(checked // 2)), trial.part(slice(checked // 2, None))
    record["failed_checks"] = []
    for caution in _CAUTIONS:
        route = routing.tune(tuning, costs, target, caution)
        if not route.steps:
            return teacher_alone("no quicker model saves time at the agreement asked for")
        found = routing.agreement(check, route, model.classes)
        shares = {"all": found["overall"], **found["classes"]}.items()
        summary = ", ".join(f"{s['same']:.1%} of {name}" for name, s in shares if s["tweets"])
        if target.met(*check.misses(route)):
            log.info("%s keeps the teacher's label for %s held out", settings.engine, summary)
            drop_unused(scratch, route.steps)
            return route, record | found | {"fell_back": None}
        log.warning("%s kept only %s held out; trying a slower path", settings.engine, summary)
        record["failed_checks"].append(found)
    return teacher_alone("the held-out tweets fell below the agreement asked for")


def _teachers_scores(
    assignment: Assignment, sample: list[str], settings: LabellingSettings
) -> tuple[np.ndarray, str]:
    """The probabilities, and the kind of device that the workers have."""
    parts = []
    with (
        executor(settings, assignment, len(sample)) as workers,
        progress("labelling a sample", "tweets", len(sample)) as bar,
    ):
        size = workers.task_rows
        for scores in workers.score(sample[n : n + size] for n in range(0, len(sample), size)):
            parts.append(scores.probabilities)
            bar.update(len(parts[-1]))
    return np.vstack(parts), workers.placement.device
