"""The sample of the pool that an engine is fitted to and checked on, and the teacher's scores."""

from contextlib import suppress

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from longtail.labelling.settings import LabellingSettings
from longtail.labelling.storage.disk_buffer import DiskBuffer
from longtail.labelling.storage.fitted_engine import SAMPLE_SCORES
from longtail.labelling.storage.folder import ShardFolder
from longtail.labelling.workers.executors import Executor, executor
from longtail.labelling.workers.labeller import WorkerConfig
from longtail.runtime.console import progress
from longtail.runtime.fingerprints import fingerprint
from longtail.scoring.folder import scoring_fingerprint


def sample_sizes(settings: LabellingSettings, rows: int) -> tuple[int, int]:
    """The tweets held out, and those learnt from. Together they are at most half of the pool."""
    checked, fitted = settings.check_sample, settings.make_engine().fit_rows(rows)
    if checked == "auto":
        checked = min(max(2000, rows // 20), 20_000)
    share = min(1, rows / 2 / (checked + fitted))
    return int(checked * share), int(fitted * share)


def draw_sample(pool: DiskBuffer, settings: LabellingSettings) -> tuple[list[str], int]:
    """The sample's texts, and how many at its start are held out."""
    checked, fitted = sample_sizes(settings, pool.rows)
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


def teacher_scores(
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
        probabilities = label_sample(workers, sample)
    folder.write(name, save({"probabilities": probabilities}))
    return probabilities, device


def label_sample(workers: Executor, sample: list[str]) -> np.ndarray:
    parts = []
    with progress("labelling a sample", "tweets", len(sample)) as bar:
        for scores in workers.score(sample[part] for part in workers.task_slices(map(len, sample))):
            parts.append(scores.probabilities)
            bar.update(len(parts[-1]))
    return np.vstack(parts)
