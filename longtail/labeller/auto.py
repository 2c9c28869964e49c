"""Choosing the engine for `auto`, and saying how long the job will take.

The choice rests on a typical speed for the kind of device, and not on a timing, so that a rerun on
a busier machine gives the same labels. The time that is announced does come from a timing.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from longtail.core import hardware, shards
from longtail.core.console import log
from longtail.labeller import executors, records
from longtail.labeller.engines import TimeEstimate, Workload
from longtail.labeller.fit import sample_sizes
from longtail.labeller.folder import ShardFolder
from longtail.labeller.records import DiskBuffer
from longtail.labeller.registry import CASCADE, ENGINES, EXACT
from longtail.labeller.settings import ENGINE_TYPES, LabellingSettings
from longtail.labeller.worker import WorkerConfig
from longtail.models.model import Model

# Operations a second that an encoder typically reaches, on one core or on one GPU.
_CORE_SPEEDS = {"fp32": 80e9, "bf16": 170e9}
_GPU_SPEED = 50e12
_READING_SECONDS = 5e-5  # for a tweet, on one core
_TIMED_TWEETS, _TIMED_SECONDS = 4096, 1.0  # the most of each
_FEWEST_ROWS = 1000  # below which nothing can be held out or won back


def engine_begun_with(folder: ShardFolder) -> str | None:
    if record := records.read_record(folder):
        # Release 0.1.0 recorded no name, so take the first engine that has all of the steps.
        steps = {name: kind.steps.keys() for name, kind in ENGINE_TYPES.items() if kind.steps}
        able = (name for name in steps if steps[name] >= set(record.steps))
        return record.engine or next(able, CASCADE)
    return EXACT if folder.names(shards.PATTERN) else None


def choose_engine(model: Path, pool: DiskBuffer, settings: LabellingSettings) -> str:
    if pool.rows < _FEWEST_ROWS:
        log.info("the engine auto chose exact, since there are only %d tweets", pool.rows)
        return EXACT
    typical, measured = _workloads(model, pool, settings)
    estimates = estimates_for(typical, settings)
    chosen = min(estimates, key=lambda name: sum(estimates[name]))
    estimates = estimates_for(measured, settings)
    others = [f"{n} {_duration(sum(e))}" for n, e in estimates.items() if n != chosen]
    fitting = estimates[chosen].fitting
    log.info(
        "the engine auto chose %s for %s tweets, which should take about %s%s%s",
        *(chosen, f"{pool.rows:,}", _duration(sum(estimates[chosen]))),
        f", of which {_duration(fitting)} to fit it" if fitting else "",
        f" (the others: {', '.join(others)})" if others else "",
    )
    return chosen


def estimates_for(work: Workload, settings: LabellingSettings) -> dict[str, TimeEstimate]:
    """For each engine that suits the job and can keep its agreement."""
    estimates = {}
    for name in ENGINES:
        engine = ENGINE_TYPES[name](settings)
        if engine.steps and max(settings.agreement, settings.class_agreement) == 1:
            continue
        checked, fitted = sample_sizes(engine, work.rows)
        if estimate := engine.estimate(replace(work, checked=checked, fitted=fitted)):
            estimates[name] = estimate
    return estimates


def _workloads(
    folder: Path, pool: DiskBuffer, settings: LabellingSettings
) -> tuple[Workload, Workload]:
    """The job at typical speeds, and at those that this machine shows."""
    config = WorkerConfig(folder, settings.device, settings.precision)
    with executors.laid_out(settings, config, pool.rows) as layout:
        for_cpu, workers = layout.devices[0] == "cpu", len(layout.devices)
    model = Model.load(folder, **settings.placement_here(settings.device, settings.precision))
    sample = pool.sample(min(pool.rows, _TIMED_TWEETS))
    reading = _seconds_each(lambda n: model.scorer.encode(model.inputs(sample[:n])[0]), len(sample))
    texts = model.inputs(sample)[0]
    scoring = _seconds_each(lambda n: model.scorer.logits(texts[:n]), len(texts))

    weights, operations = _size(model, texts)
    core = _CORE_SPEEDS.get(model.precision, _CORE_SPEEDS["fp32"])
    here = core * hardware.cores() if model.device == "cpu" else _GPU_SPEED
    everywhere = workers * (core * layout.threads if for_cpu else _GPU_SPEED)
    readers = layout.readers or workers
    typical = Workload(
        rows=pool.rows,
        checked=0,
        fitted=0,
        arch=model.description.arch,
        weights=weights,
        for_cpu=for_cpu,
        precision=model.precision if model.device == "cpu" else "fp32",
        reading=_READING_SECONDS / readers,
        teacher=operations / everywhere,
        teacher_here=operations / here,
    )
    teacher = scoring * here / everywhere if weights > 1 else scoring / workers
    return typical, replace(
        typical, reading=reading / readers, teacher=teacher, teacher_here=scoring
    )


def _size(model: Model, texts: list[str]) -> tuple[int, float]:
    """The weights that multiply each token, and the operations for an average tweet."""
    if (net := getattr(model.scorer, "net", None)) is None:
        return 1, 0
    from torch import nn

    layers = (layer for layer in net.modules() if not isinstance(layer, nn.Embedding))
    weights = sum(each.numel() for layer in layers for each in layer.parameters(recurse=False))
    return weights, 2 * weights * float(model.scorer.encode(texts).lengths.mean())


def _seconds_each(work: Callable[[int], object], most: int) -> float:
    """Time `work` on ever more tweets, so that a slow model is not kept long."""
    count = min(16, most)
    while True:
        start = time.perf_counter()
        work(count)
        seconds = time.perf_counter() - start
        if count == most or (seconds >= _TIMED_SECONDS and count > 16):
            return seconds / count
        count = min(4 * count, most)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(2, seconds):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
