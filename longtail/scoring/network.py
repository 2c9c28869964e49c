"""Running a network over many tweets, in batches of nearly equal length."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from longtail import hardware
from longtail.nets.parts.encoded import Encoded
from longtail.nets.parts.network import Network

# Padded tokens in a batch. A CPU is quickest while the activations stay in its cache.
TOKEN_BUDGET = {"cpu": 1024, "cuda": 32_768}
_LOW_PRECISION = {"bf16": torch.bfloat16, "fp16": torch.float16}


@contextmanager
def _without_tf32() -> Iterator[None]:
    """cuDNN otherwise rounds fp32 convolutions and GRUs to ten bits, in some batch shapes only."""
    before, torch.backends.cudnn.allow_tf32 = torch.backends.cudnn.allow_tf32, False
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = before


class NetworkScorer:
    def __init__(self, net: Network, device: str, precision: str) -> None:
        self.device, self.precision = hardware.choose(device, precision)
        self.net = net.to(self.device).eval()

    def probabilities(self, normalised: Sequence[str]) -> np.ndarray:
        kind = torch.device(self.device).type
        encoded = Encoded.of(self.net.encode(normalised))
        batches = encoded.sorted_batches(TOKEN_BUDGET[kind])
        low = _LOW_PRECISION.get(self.precision)
        # One autocast region around all batches, so that each weight is cast once.
        with torch.no_grad(), torch.autocast(kind, low, enabled=low is not None), _without_tf32():
            logits = [
                self.net(*(tensor.to(self.device) for tensor in encoded.pad(rows)))
                for rows in batches
            ]
        probabilities = torch.cat(logits).cpu().double().softmax(dim=1).numpy()
        return probabilities[np.argsort(np.concatenate(batches))]
