"""Fitting an inexact engine to a sample of the pool, and checking it against the teacher."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from longtail.labelling import routing
from longtail.labelling.executors import executor
from longtail.labelling.labeller import Assignment
from longtail.labelling.routing import Route, Target, Trial
from longtail.labelling.settings import LabellingSettings
from longtail.labelling.storage.folder import ShardFolder
from longtail.runtime.console import log, progress
from longtail.runtime.fingerprints import files_fingerprint, fingerprint
from longtail.scoring.folder import read_description

SAMPLE_SCORES = "_sample-*.safetensors"
_FEWEST_CHECKED = 100
# Room left on the tuning half, in standard errors: first the usual, then after a failed check.
_CAUTIONS = (1.3, 4.0)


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


def fit(
    folder: ShardFolder,
    assignment: Assignment,
    sample: list[str],
    checked: int,
    settings: LabellingSettings,
    scratch: Path,
) -> tuple[Route, dict[str, Any], str]:
    """The route, its agreement and its kind of device. Its models go in `scratch`.

    The sample opens with the `checked` tweets: half to tune on, and half to check on.
    """
    from longtail.labelling.steps import drop_unused, fetch_small_encoder, fit_steps

    target = Target(settings.agreement, settings.class_agreement)
    record: dict[str, Any] = {"asked": {"overall": target.overall, "each_class": target.each_class}}

    def teacher_alone(reason: str) -> tuple[Route, dict[str, Any], str]:
        log.warning("%s: %s, so the teacher labels every tweet", settings.engine, reason)
        drop_unused(scratch, [])
        return Route(steps=[], margins=[]), record | {"fell_back": reason}, assignment.device

    if max(target.overall, target.each_class) == 1:
        return teacher_alone("no sample can show an agreement of 100%")
    if checked < _FEWEST_CHECKED or checked == len(sample):
        return teacher_alone("the pool is too small to hold a sample out")

    model = read_description(assignment.model)
    fetch_small_encoder(model.arch, settings)  # so that a wrong name fails before the long work
    wanted, device = _teachers_scores(folder, assignment, sample, settings)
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
            found |= {"too_rare_to_check": _too_rare(found, target), "fell_back": None}
            return route, record | found, device
        log.warning("%s kept only %s held out; trying a slower path", settings.engine, summary)
        record["failed_checks"].append(found)
    return teacher_alone("the held-out tweets fell below the agreement asked for")


def _too_rare(found: dict[str, Any], target: Target) -> list[str]:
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


def _teachers_scores(
    folder: ShardFolder, assignment: Assignment, sample: list[str], settings: LabellingSettings
) -> tuple[np.ndarray, str]:
    """The probabilities, and the kind of device that the workers have.

    They take most of a fit's time, so they are kept in `folder` until it is done.
    """
    key = fingerprint(files_fingerprint(assignment.model), assignment.precision, sample)
    name = SAMPLE_SCORES.replace("*", key)
    with executor(settings, assignment, len(sample)) as workers:
        device, size, parts = workers.placement.device, workers.task_rows, []
        with suppress(SafetensorError):
            return load(folder.read(name) or b"")["probabilities"], device
        with progress("labelling a sample", "tweets", len(sample)) as bar:
            for scores in workers.score(sample[n : n + size] for n in range(0, len(sample), size)):
                parts.append(scores.probabilities)
                bar.update(len(parts[-1]))
    probabilities = np.vstack(parts)
    folder.write(name, save({"probabilities": probabilities}))
    return probabilities, device
