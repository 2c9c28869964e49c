"""Running a network over many tweets, in batches of nearly equal length."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from longtail.core import hardware
from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.models.folder import Description
from longtail.models.network import Network, network_type
from longtail.models.registry import Scorer
from longtail.models.runtimes.threads import in_row_order
from longtail.models.tokens import Encoded

# Padded tokens in a batch. A CPU is quickest while the activations stay in its cache.
TOKEN_BUDGET = {"cpu": 1024, "cuda": 65_536}
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@contextmanager
def scoring_kernels() -> Iterator[None]:
    """Turn off two things that cuDNN does by default.

    It rounds fp32 convolutions and GRUs to ten bits, in some batch shapes only. And on an H100 or
    later it takes over attention, for which it builds a plan for each new shape of batch.
    """
    cudnn: Any = torch.backends.cudnn
    cuda = torch.backends.cuda
    convolutions, recurrent = cudnn.conv, cudnn.rnn
    before = convolutions.fp32_precision, recurrent.fp32_precision
    attention = cuda.cudnn_sdp_enabled()
    convolutions.fp32_precision = recurrent.fp32_precision = "ieee"
    cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        convolutions.fp32_precision, recurrent.fp32_precision = before
        cuda.enable_cudnn_sdp(attention)


class NetworkScorer(Scorer):
    runtime = "torch"

    def __init__(self, net: Network, device: str, precision: str) -> None:
        self.device, self.precision = hardware.choose(device, precision)
        try:
            self.net = net.to(self.device).eval()
        except torch.OutOfMemoryError:
            raise LongtailError(
                f"{self.device} has no memory for the model; free some, or choose cpu"
            ) from None
        self._kind = torch.device(self.device).type
        self._token_budget = TOKEN_BUDGET[self._kind]

    def encode(self, normalised: Sequence[str]) -> Encoded:
        return Encoded.of(self.net.encode(normalised))

    def truncated(self, encoded: Encoded) -> np.ndarray:
        return self.net.filled(encoded)

    def score(self, encoded: Encoded) -> np.ndarray:
        while True:
            batches = self._batches(encoded)
            try:
                return in_row_order(self._logits(encoded, batches).float().numpy(), batches)
            except torch.OutOfMemoryError:
                if self._token_budget < 2 * encoded.lengths.max():
                    raise LongtailError(
                        f"{self.device} has no memory for one tweet; free some, or choose cpu"
                    ) from None
            # Outside the handler, whose traceback would keep the failed batch's memory.
            self._token_budget //= 2
            log.info("out of memory; trying batches of %d tokens", self._token_budget)
            torch.cuda.empty_cache()

    def _batches(self, encoded: Encoded) -> list[np.ndarray]:
        return encoded.sorted_batches(self._token_budget, tight=self._kind == "cuda")

    def _logits(self, encoded: Encoded, batches: list[np.ndarray]) -> torch.Tensor:
        low = None if self.precision == "fp32" else DTYPES[self.precision]
        # One autocast region around all batches, so that each weight is cast once.
        casting = torch.autocast(self._kind, low, enabled=low is not None)
        with torch.no_grad(), casting, scoring_kernels():
            logits = [self.net(*map(self._on_device, encoded.pad(rows))) for rows in batches]
        return torch.cat(logits).cpu()  # the one wait for a GPU

    def _on_device(self, tensor: torch.Tensor) -> torch.Tensor:
        if self._kind == "cpu":
            return tensor
        return tensor.pin_memory().to(self.device, non_blocking=True)


def load_network(model: Description, folder: Path) -> Network:
    with torch.random.fork_rng([]):  # a network is built with random weights, and then loaded
        return network_type(model.arch).load(model.model_settings(), model.classes, folder)


def load_scorer(model: Description, folder: Path, device: str, precision: str) -> NetworkScorer:
    return NetworkScorer(load_network(model, folder), device, precision)
