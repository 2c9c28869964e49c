"""Teaching an encoder to give another model's scores, for the cascade."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning_fabric.plugins.environments import LightningEnvironment

from longtail.models.heads import Head
from longtail.models.registry import NetworkSettings
from longtail.training.batches import BatchSchedule, Blocks, Rows, Steps, TweetDataModule
from longtail.training.examples import Examples
from longtail.training.module import Classifier
from longtail.training.trainer import Processes, run_trainer, seeded

_TEMPERATURE = 2.0
_CHECKED_ROWS = 32  # only to notice divergence; the job measures the result on held-out tweets


def distil_encoder(
    net: Any,
    settings: NetworkSettings,
    texts: Sequence[str],
    logits: np.ndarray,
    head: Head,
    device: str,
    precision: str,
) -> None:
    """Train a `bert` network in place, in this process, towards the `logits` for `texts`."""
    targets = head.activate(logits / _TEMPERATURE).astype(np.float32)
    examples = Examples(
        list(texts), targets, np.ones(logits.shape if head.multi_label else len(texts))
    )
    rows, checked = Rows.encode(net, examples), examples.take(slice(_CHECKED_ROWS))
    schedule = BatchSchedule(
        gold_rows=len(rows),
        pseudo_rows=0,
        gold_draws=len(rows),
        batch_size=settings.batch_size,
        processes=1,
        checks_per_epoch=1,
        seed=0,
    )
    for module in net.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0  # the aim is to copy the teacher, noise and all
    _scale_logits(net.cpu().train(), 1 / _TEMPERATURE)
    data = TweetDataModule(Steps(schedule, rows, Blocks(Path(), rows=0)), Rows.encode(net, checked))
    processes = Processes(device, precision, 1, 1, LightningEnvironment())
    with seeded(0, device):
        run_trainer(Classifier(net, settings, schedule, checked), data, processes, checkpoint=None)
    _scale_logits(net.cpu().eval(), _TEMPERATURE)


def _scale_logits(net: Any, factor: float) -> None:
    classes = list(net.model.config.id2label.values())
    net.change_classes(classes, factor * torch.eye(len(classes)))
