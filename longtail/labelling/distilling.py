"""Teaching a small encoder to give the teacher's scores."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from longtail.nets.parts.encoded import Encoded
from longtail.nets.parts.network import Network
from longtail.runtime.console import progress

_EPOCHS = 2
_BATCH_TOKENS = 768
_LEARNING_RATE = 2e-4
_TEMPERATURE = 2.0


def distil(
    net: Network, texts: Sequence[str], logits: np.ndarray, device: str, precision: str
) -> None:
    encoded = Encoded.of(net.encode(texts))
    targets = torch.from_numpy(logits / _TEMPERATURE).float().softmax(dim=1).to(device)
    random = np.random.default_rng(0)
    batches = []
    for _ in range(_EPOCHS):
        order = random.permutation(len(texts))
        alike = [order[rows] for rows in encoded.take(order).sorted_batches(_BATCH_TOKENS)]
        batches += [alike[index] for index in random.permutation(len(alike))]
    rows_per_batch = _EPOCHS * len(texts) / len(batches)

    net.to(device).eval()  # without dropout: the aim is to copy the teacher, noise and all
    weights = [weight for weight in net.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, _LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(10 * (step + 1), len(batches) - step) / len(batches)
    )
    with progress("teaching the small encoder", "steps", len(batches)) as bar:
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
