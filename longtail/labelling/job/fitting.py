"""Fitting an engine's steps to a sample of the pool, and checking them against the teacher."""

import hashlib
import shutil
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args

import numpy as np

from longtail import shards
from longtail.hardware import Precision
from longtail.labelling.engines import routing
from longtail.labelling.engines.base import FitInputs, Step, in_parts
from longtail.labelling.engines.exact import fastest_exact
from longtail.labelling.engines.registry import load_step
from longtail.labelling.engines.routing import AgreementTarget, Route, SampleScores
from longtail.labelling.job.sampling import (
    draw_sample,
    engine_purpose,
    further_sample,
    label_sample,
    teacher_scores,
)
from longtail.labelling.settings import LabellingSettings
from longtail.labelling.storage import fitted_engine
from longtail.labelling.storage.archives import pack
from longtail.labelling.storage.disk_buffer import DiskBuffer
from longtail.labelling.storage.fitted_engine import EngineRecord
from longtail.labelling.storage.folder import ShardFolder
from longtail.labelling.storage.labelled_shards import foreign_shard_error
from longtail.labelling.workers.executors import executor
from longtail.labelling.workers.labeller import WorkerConfig
from longtail.runtime.chunks import chunks
from longtail.runtime.console import log
from longtail.scoring.folder import read_description
from longtail.scoring.model import CHUNK, CHUNK_CHARACTERS, Model

_FEWEST_CHECKED, _FEWEST_FITTED = 100, 5
# Standard errors to spare on the tuning half: at the first try, and after a failed check.
_SPARE_ERRORS = (1.3, 4.0)


def load_or_fit(
    folder: ShardFolder,
    assignment: WorkerConfig,
    teacher: str,
    pool: DiskBuffer,
    settings: LabellingSettings,
    scratch: Path,
    *,
    overwrite: bool,
) -> EngineRecord:
    """The engine that `folder` was begun with, or else a new one. Its models go in `scratch`."""
    sample, checked = draw_sample(pool, settings)
    purpose = engine_purpose(sample, settings, teacher)
    record = fitted_engine.read_record(folder)
    if record and record.steps and record.device == "cpu" and assignment.device.startswith("cuda"):
        record = None  # its int8 steps would leave the GPU idle
    # `auto` also takes over a job that asked for the precision that it has.
    asked = [settings.precision, *(get_args(Precision) if settings.precision == "auto" else ())]
    variants = (settings.model_copy(update={"precision": name}) for name in asked)
    if record and any(record.purpose == engine_purpose(sample, s, teacher) for s in variants):
        if fitted_engine.restore_models(folder, record, scratch):
            return record
    elif not overwrite and (present := folder.names(shards.PATTERN)):
        raise foreign_shard_error(folder, present[0])

    start = time.perf_counter()
    engine = settings.make_engine()
    sample += further_sample(pool, sample, engine.further_rows(len(sample) - checked))
    route, agreement, device = fit(folder, assignment, sample, checked, settings, scratch)
    for unused in engine.steps.keys() - route.steps:
        shutil.rmtree(scratch / unused, ignore_errors=True)
    route.save(scratch)
    models = pack(scratch)
    record = EngineRecord(
        purpose=purpose,
        models=hashlib.sha256(models).hexdigest(),
        steps=route.steps,
        device=device,
        agreement=agreement,
        fit_seconds=round(time.perf_counter() - start, 1),
        engine=engine.name,
    )
    fitted_engine.save(folder, record, models)
    return record


def fit(
    folder: ShardFolder,
    assignment: WorkerConfig,
    sample: list[str],
    checked: int,
    settings: LabellingSettings,
    scratch: Path,
) -> tuple[Route, dict[str, Any], str]:
    """The route, its agreement and its kind of device. Its models go in `scratch`.

    The sample opens with the `checked` tweets: half to tune on, and half to check on.
    """
    target = AgreementTarget(settings.agreement, settings.class_agreement)
    record: dict[str, Any] = {"asked": {"overall": target.overall, "each_class": target.each_class}}

    def fall_back(reason: str) -> tuple[Route, dict[str, Any], str]:
        log.warning("%s: %s, so the teacher labels every tweet", settings.engine, reason)
        return Route(steps=[], margins=[]), record | {"fell_back": reason}, assignment.device

    if max(target.overall, target.each_class) == 1:
        return fall_back("no sample can show an agreement of 100%")
    if checked < _FEWEST_CHECKED or len(sample) - checked < _FEWEST_FITTED:
        return fall_back("the pool is too small to hold a sample out")

    model = read_description(assignment.model)
    settings.make_engine().download(model)
    wanted, device = teacher_scores(folder, assignment, sample[:checked], settings)
    if assignment.device == "auto":
        assignment = replace(assignment, device=device)
    steps, costs = fit_steps(assignment, settings, sample, wanted, checked, scratch)
    scores = SampleScores(wanted, steps, model)
    tuning, check = scores.part(slice(checked // 2)), scores.part(slice(checked // 2, None))
    record["failed_checks"] = []
    for spare_errors in _SPARE_ERRORS:
        route = routing.tune(tuning, costs, target, spare_errors)
        if not route.steps:
            return fall_back("no quicker model saves time at the agreement asked for")
        found = routing.agreement(check, route, model.classes)
        shares = {"all": found["overall"], **found["classes"]}.items()
        summary = ", ".join(f"{s['same']:.1%} of {name}" for name, s in shares if s["tweets"])
        if target.met(*check.misses(route)):
            log.info("%s keeps the teacher's label for %s held out", settings.engine, summary)
            found |= {"too_rare_to_check": _too_rare(found, target), "fell_back": None}
            return route, record | found, device
        log.warning("%s kept only %s held out; trying a slower path", settings.engine, summary)
        record["failed_checks"].append(found)
    return fall_back("the held-out tweets fell below the agreement asked for")


def fit_steps(
    assignment: WorkerConfig,
    settings: LabellingSettings,
    sample: list[str],
    wanted: np.ndarray,
    held_out: int,
    engine: Path,
) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """Make each step from all but the first `held_out` tweets; give its scores there and its cost.

    `wanted` holds the teacher's probabilities for the start of the sample. The work is done here,
    except that Ray's workers give any further ones that the engine asks for.
    """
    from longtail.nets.parts.encoded import Encoded
    from longtail.scoring.network import NetworkScorer

    place = settings.placement_here(assignment.device, assignment.precision)
    teacher = Model.load(assignment.model, **place)
    scorer, here = teacher.scorer, settings.executor != "ray"
    assert isinstance(scorer, NetworkScorer)
    distinct, indices = teacher.inputs(sample)
    texts = [distinct[index] for index in indices]
    parts = chunks(map(len, texts), CHUNK, CHUNK_CHARACTERS)
    encoded = Encoded.join([scorer.encode(texts[part]) for part in parts])
    exact = cache(lambda: fastest_exact(scorer, convert=False)[1])

    def ask(rows: np.ndarray) -> np.ndarray:
        rows = rows + held_out
        if rows.max() < len(wanted):
            return wanted[rows]
        if here:
            found = in_parts("labelling a sample", lambda r: exact()(encoded.take(r)), rows)
            return teacher.description.calibrate(found)
        with executor(settings, assignment, len(rows)) as workers:
            return label_sample(workers, [sample[row] for row in rows])

    def check(step: Step, rows: np.ndarray) -> np.ndarray:
        return step([texts[row] for row in rows], encoded.take(rows))

    own = encoded.take(np.arange(held_out, len(texts)))
    for_cpu = place["device"] == "cpu"
    inputs = FitInputs(teacher, scorer.net, texts[held_out:], own, ask, for_cpu, here)
    costs = settings.make_engine().fit(inputs, engine)
    scores = {}
    for name in costs:
        step = partial(check, load_step(name, engine, teacher))
        scores[name] = in_parts(f"checking {name}", step, np.arange(held_out))
    return scores, costs


def _too_rare(found: dict[str, Any], target: AgreementTarget) -> list[str]:
    """The classes in which even no miss at all would not show the agreement: the rule of three."""
    needed = round(3 / (1 - target.each_class))
    rare = [name for name, share in found["classes"].items() if share["tweets"] < needed]
    if rare:
        log.warning(
            "the check held under %d tweets of %s, too few to show the agreement there; "
            "raise the check sample, or choose exact",
            needed,
            ", ".join(rare),
        )
    return rare
