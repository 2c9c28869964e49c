"""Fitting an engine to a sample of the pool, and measuring its agreement with the teacher.

The sample opens with the held-out tweets: half to tune the route on, and half to check it on. The
engine learns from the rest.
"""

import hashlib
import shutil
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from longtail.core import shards
from longtail.core.console import log, progress
from longtail.core.files import fingerprint
from longtail.core.hardware import Precision
from longtail.labeller import records, routing
from longtail.labeller.engines import Engine, FitInputs, Step, encode_in_parts, in_parts
from longtail.labeller.executors import Executor, executor
from longtail.labeller.folder import ShardFolder, foreign_shard_error
from longtail.labeller.records import SAMPLE_SCORES, DiskBuffer, EngineRecord, pack
from longtail.labeller.routing import AgreementTarget, Misses, Route, SampleScores
from longtail.labeller.settings import LabellingSettings, load_step
from longtail.labeller.worker import WorkerConfig
from longtail.models.folder import read_description, scoring_fingerprint
from longtail.models.model import Model
from longtail.models.tokens import Encoded

_FEWEST_CHECKED, _FEWEST_FITTED = 100, 5
# Standard errors to spare on the tuning half: at the first try, and after a failed check.
_SPARE_ERRORS = (1.3, 4.0)


class Sample(NamedTuple):
    held_out: list[str]
    candidates: list[str]  # to learn from
    pool_rows: int


class Tuning(NamedTuple):
    """The half of the held-out tweets that a route is tuned on."""

    texts: list[str]
    wanted: np.ndarray  # the teacher's probabilities
    target: AgreementTarget


def sample_sizes(engine: Engine, rows: int) -> tuple[int, int]:
    """The tweets held out, and those learnt from. Together they are at most half of the pool."""
    checked, fitted = engine.settings.check_sample, engine.fit_rows(rows)
    if checked == "auto":
        checked = min(max(2000, rows // 20), 20_000)
    share = min(1, rows / 2 / (checked + fitted))
    return int(checked * share), int(fitted * share)


def draw_sample(pool: DiskBuffer, settings: LabellingSettings) -> tuple[list[str], int]:
    """The sample's texts, and how many at its start are held out."""
    checked, fitted = sample_sizes(settings.make_engine(), pool.rows)
    return pool.sample(checked + fitted), checked


def further_sample(pool: DiskBuffer, sample: list[str], size: int) -> list[str]:
    """Up to `size` more texts, none of which is in `sample`."""
    if not size:
        return []
    drawn = set(sample)
    texts = pool.sample(min(pool.rows, len(sample) + size))
    return [text for text in texts if text not in drawn][:size]


def engine_purpose(sample: list[str], settings: LabellingSettings, teacher: str) -> str:
    """A fingerprint of all that a fit depends on. `teacher` is the teacher's own."""
    return fingerprint(teacher, settings.outcome(), settings.precision, sample)


def load_or_fit(
    folder: ShardFolder,
    config: WorkerConfig,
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
    record = records.read_record(folder)
    if record and record.steps and record.device == "cpu" and config.device.startswith("cuda"):
        record = None  # its int8 steps would leave the GPU idle
    # `auto` also takes over a job that asked for the precision that it has.
    asked = [settings.precision, *(get_args(Precision) if settings.precision == "auto" else ())]
    variants = (settings.model_copy(update={"precision": name}) for name in asked)
    if record and any(record.purpose == engine_purpose(sample, s, teacher) for s in variants):
        if records.restore_models(folder, record, scratch):
            return record
    elif not overwrite and (present := folder.names(shards.PATTERN)):
        raise foreign_shard_error(folder, present[0])

    start = time.perf_counter()
    engine = settings.make_engine()
    sample += further_sample(pool, sample, engine.further_rows(len(sample) - checked, pool.rows))
    drawn = Sample(sample[:checked], sample[checked:], pool.rows)
    route, agreement, device = fit(folder, config, drawn, settings, scratch)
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
        engine=settings.engine,
    )
    records.save_engine(folder, record, models)
    return record


def fit(
    folder: ShardFolder,
    config: WorkerConfig,
    sample: Sample,
    settings: LabellingSettings,
    scratch: Path,
) -> tuple[Route, dict[str, Any], str]:
    """The route, its agreement and its kind of device. Its models go in `scratch`."""
    target = AgreementTarget(settings.agreement, settings.class_agreement)
    record: dict[str, Any] = {"asked": {"overall": target.overall, "each_class": target.each_class}}

    def fall_back(reason: str) -> tuple[Route, dict[str, Any], str]:
        log.warning("%s: %s, so the teacher labels every tweet", settings.engine, reason)
        return Route(), record | {"fell_back": reason}, config.device

    if max(target.overall, target.each_class) == 1:
        return fall_back("no sample can show an agreement of 100%")
    if len(sample.held_out) < _FEWEST_CHECKED or len(sample.candidates) < _FEWEST_FITTED:
        return fall_back("the pool is too small to hold a sample out")

    model = read_description(config.model)
    if model.multi_label:  # one lost flag of a very rare label must not undo the whole engine
        target = replace(target, fewest=_enough(target))
    settings.make_engine().download(model)
    wanted, device = _teacher_scores(folder, config, sample.held_out, settings)
    if config.device == "auto":
        config = replace(config, device=device)
    half = len(wanted) // 2
    tuning, unseen = Tuning(sample.held_out[:half], wanted[:half], target), sample.held_out[half:]
    trial, costs = fit_steps(config, settings, sample, tuning, scratch)
    record["failed_checks"] = []
    for spare_errors in _SPARE_ERRORS:
        route = routing.tune(trial, costs, target, spare_errors)
        if not route.steps:
            return fall_back("no quicker model saves time at the agreement asked for")
        route.save(scratch)  # the check runs the engine as the job will
        with executor(settings, replace(config, engine=scratch), len(unseen)) as workers:
            given = _label_sample(workers, unseen)
        misses = Misses.between(model.flags(wanted[half:]), model.flags(given))
        agreement = routing.agreement(misses, model.classes)
        shares = {"all": agreement["overall"], **agreement["classes"]}.items()
        summary = ", ".join(f"{s['same']:.1%} of {name}" for name, s in shares if s["tweets"])
        if target.met(misses).all():
            log.info("%s keeps the teacher's label for %s held out", settings.engine, summary)
            agreement |= {"too_rare_to_check": _too_rare(agreement, target), "fell_back": None}
            return route, record | agreement, device
        log.warning("%s kept only %s held out; trying a slower path", settings.engine, summary)
        record["failed_checks"].append(agreement)
    return fall_back("the held-out tweets fell below the agreement asked for")


def fit_steps(
    config: WorkerConfig, settings: LabellingSettings, sample: Sample, tuning: Tuning, engine: Path
) -> tuple[SampleScores, dict[str, float]]:
    """Make each step from the candidates; give its scores on the tuning half, and its cost.

    The work is done here, except that Ray's workers give the teacher's scores.
    """
    place = settings.placement_here(config.device, config.precision)
    teacher = Model.load(config.model, **place)
    scorer: Any = teacher.scorer
    here, head = settings.executor != "ray", teacher.description

    def read(raw: list[str]) -> tuple[list[str], Encoded]:
        distinct, indices = teacher.inputs(raw)
        texts = [distinct[index] for index in indices]
        return texts, encode_in_parts(scorer.encode, texts)

    (texts, encoded), (held_texts, held_tokens) = read(sample.candidates), read(tuning.texts)

    def ask(rows: np.ndarray) -> np.ndarray:
        if here:
            return head.probabilities(in_parts("labelling a sample", scorer.score, encoded, rows))
        with executor(settings, config, len(rows)) as workers:
            return _label_sample(workers, [sample.candidates[row] for row in rows])

    def tried(steps: dict[str, Step]) -> SampleScores:
        scores, rows = {}, np.arange(len(held_texts))
        for name, step in steps.items():
            tokens = encode_in_parts(step.encode, held_texts) if step.encode else held_tokens
            scores[name] = in_parts(f"trying {name}", step.score, tokens, rows)
        return SampleScores(tuning.wanted, scores, head)

    def passed_on(step: Step) -> float:
        trial = tried({"the first model": step})
        free = dict.fromkeys(trial.steps, 0.0)
        route = routing.tune(trial, free, tuning.target, _SPARE_ERRORS[0])
        return sample.pool_rows * trial.cost(route, free)

    for_cpu = place["device"] == "cpu"
    inputs = FitInputs(teacher, scorer.net, texts, encoded, ask, for_cpu, here, passed_on)
    costs = settings.make_engine().fit(inputs, engine)
    return tried({name: load_step(name, engine, teacher) for name in costs}), costs


def _teacher_scores(
    folder: ShardFolder, config: WorkerConfig, sample: list[str], settings: LabellingSettings
) -> tuple[np.ndarray, str]:
    """The teacher's probabilities, and the kind of device that the workers have.

    They take much of a fit's time, so they are kept in `folder` until it is done.
    """
    key = fingerprint(scoring_fingerprint(config.model), config.precision, sample)
    name = SAMPLE_SCORES.replace("*", key)
    with executor(settings, config, len(sample)) as workers:
        device = workers.placement.device
        with suppress(SafetensorError):
            return load(folder.read(name) or b"")["probabilities"], device
        probabilities = _label_sample(workers, sample)
    folder.write(name, save({"probabilities": probabilities}))
    return probabilities, device


def _label_sample(workers: Executor, sample: list[str]) -> np.ndarray:
    parts = []
    with progress("labelling a sample", "tweets", len(sample)) as bar:
        for scores in workers.score(sample[part] for part in workers.task_slices(map(len, sample))):
            parts.append(scores.probabilities)
            bar.update(len(parts[-1]))
    return np.vstack(parts)


def _enough(target: AgreementTarget) -> int:
    """With fewer of a class, even no miss would not show its agreement: the rule of three."""
    return round(3 / (1 - target.each_class))


def _too_rare(agreement: dict[str, Any], target: AgreementTarget) -> list[str]:
    needed = _enough(target)
    rare = [name for name, share in agreement["classes"].items() if share["tweets"] < needed]
    if rare:
        log.warning(
            "the check held under %d tweets of %s, too few to show the agreement there; "
            "raise the check sample, or choose exact",
            needed,
            ", ".join(rare),
        )
    return rare
