"""The cascade's middle model: a small encoder, distilled from a larger one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from longtail.hub import pretrained_model
from longtail.nets.parts.encoded import Encoded
from longtail.nets.parts.network import Network, network_type
from longtail.runtime.console import progress
from longtail.scoring.folder import Description

_EPOCHS = 2
_BATCH_TOKENS = 768
_LEARNING_RATE = 2e-4
_TEMPERATURE = 2.0


def download(checkpoint: str) -> None:
    from transformers import AutoModel

    pretrained_model(AutoModel, checkpoint, lambda model: model)


def create(teacher: Description, checkpoint: str) -> Network:
    torch.manual_seed(0)
    return network_type(teacher.arch).create(_settings(teacher, checkpoint), teacher.classes, {})


def load(teacher: Description, folder: Path) -> Network:
    return network_type(teacher.arch).load(_settings(teacher, str(folder)), teacher.classes, folder)


def _settings(teacher: Description, checkpoint: str) -> Any:
    """The teacher's settings for another encoder, of which only the embeddings stay fixed."""
    changes = {"checkpoint": checkpoint, "frozen_layers": 0}
    return teacher.model_settings().model_copy(update=changes)


def relative_size(small: Any, teacher: Any) -> float:
    """The ratio of two encoders' multiplications for a token, which the embeddings add none to."""
    sizes = [net.model.num_parameters(exclude_embeddings=True) for net in (small, teacher)]
    return sizes[0] / sizes[1]


def distil(
    net: Network, texts: Sequence[str], logits: np.ndarray, device: str, precision: str
) -> None:
    encoded = Encoded.of(net.encode(texts))
    targets = torch.from_numpy(logits / _TEMPERATURE).float().softmax(dim=1).to(device)
    random = np.random.default_rng(0)
    batches = []
    for _ in range(_EPOCHS):
        order = random.permutation(len(texts))
        by_length = [order[rows] for rows in encoded.take(order).sorted_batches(_BATCH_TOKENS)]
        batches += [by_length[index] for index in random.permutation(len(by_length))]
    rows_per_batch = _EPOCHS * len(texts) / len(batches)

    net.to(device).eval()  # without dropout: the aim is to copy the teacher, noise and all
    weights = [weight for weight in net.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, _LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(10 * (step + 1), len(batches) - step) / len(batches)
    )
    with progress("distilling the small encoder", "steps", len(batches)) as bar:
        for rows in batches:
            with torch.autocast(device.partition(":")[0], torch.bfloat16, precision == "bf16"):
                found = net(*(tensor.to(device) for tensor in encoded.pad(rows))).float()
            loss = functional.cross_entropy(found / _TEMPERATURE, targets[rows], reduction="sum")
            (loss / rows_per_batch).backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            bar.update()
