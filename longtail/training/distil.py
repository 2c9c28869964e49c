"""Teaching a network to give another model's scores, for the cascade."""

from pathlib import Path
from typing import Any

import numpy as np
from lightning_fabric.plugins.environments import LightningEnvironment

from longtail.models.heads import Head
from longtail.models.network import set_dropout
from longtail.models.registry import NetworkSettings
from longtail.models.tokens import Encoded
from longtail.training.batches import BatchSchedule, Blocks, Rows, Steps, TweetDataModule
from longtail.training.examples import Examples
from longtail.training.module import Classifier
from longtail.training.trainer import Processes, run_trainer, seeded

_TEMPERATURE = 2.0
_CHECKED_ROWS = 32  # only to notice divergence; the job measures the result on held-out tweets


def distil(
    net: Any,
    settings: NetworkSettings,
    encoded: Encoded,
    logits: np.ndarray,
    head: Head,
    device: str,
    precision: str,
) -> None:
    """Train a network in place, in this process, towards the `logits` for some tweets."""
    targets = head.activate(logits / _TEMPERATURE).astype(np.float32)
    weights = np.ones(logits.shape if head.multi_label else len(logits), np.float32)

    def first(count: int) -> Rows:
        rows = np.arange(len(logits))[:count]
        return Rows(encoded.take(rows), targets[rows], weights[rows], np.ones_like(rows))

    schedule = BatchSchedule(
        gold_rows=len(logits),
        pseudo_rows=0,
        gold_draws=len(logits),
        batch_size=settings.batch_size,
        processes=1,
        checks_per_epoch=1,
        seed=0,
    )
    set_dropout(net, 0.0)  # the aim is to copy the teacher, noise and all
    _scale_logits(net.cpu().train(), logits.shape[1], 1 / _TEMPERATURE)
    checked, steps = first(_CHECKED_ROWS), Steps(schedule, first(len(logits)), Blocks(Path(), 0))
    module = Classifier(net, settings, schedule, Examples([], checked.targets, checked.weights))
    processes = Processes(device, precision, 1, 1, LightningEnvironment())
    with seeded(0, device):
        run_trainer(module, TweetDataModule(steps, checked), processes, checkpoint=None)
    _scale_logits(net.cpu().eval(), logits.shape[1], _TEMPERATURE)


def _scale_logits(net: Any, classes: int, factor: float) -> None:
    for weight in net.output_layer(classes).parameters():
        weight.data *= factor
