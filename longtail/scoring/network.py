"""Running a network over many tweets, in batches of nearly equal length."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from longtail import hardware
from longtail.nets.parts.encoded import Encoded
from longtail.nets.parts.network import Network, network_type
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError
from longtail.scoring.folder import Description
from longtail.scoring.scorer import Scorer

# Padded tokens in a batch. A CPU is quickest while the activations stay in its cache.
TOKEN_BUDGET = {"cpu": 1024, "cuda": 65_536}
_LOW_PRECISION = {"bf16": torch.bfloat16, "fp16": torch.float16}


@contextmanager
def _without_tf32() -> Iterator[None]:
    """cuDNN otherwise rounds fp32 convolutions and GRUs to ten bits, in some batch shapes only."""
    before, torch.backends.cudnn.allow_tf32 = torch.backends.cudnn.allow_tf32, False
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = before


def in_row_order(logits: torch.Tensor, batches: list[np.ndarray]) -> np.ndarray:
    """Probabilities, from the logits of `batches` end to end."""
    return logits.double().softmax(dim=1).numpy()[np.argsort(np.concatenate(batches))]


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
            batches = encoded.sorted_batches(self._token_budget, tight=self._kind == "cuda")
            try:
                return in_row_order(self._logits(encoded, batches), batches)
            except torch.OutOfMemoryError:
                if self._token_budget < 2 * encoded.lengths.max():
                    raise LongtailError(
                        f"{self.device} has no memory for one tweet; free some, or choose cpu"
                    ) from None
            # Outside the handler, whose traceback would keep the failed batch's memory.
            self._token_budget //= 2
            log.info("out of memory; trying batches of %d tokens", self._token_budget)
            torch.cuda.empty_cache()

    def _logits(self, encoded: Encoded, batches: list[np.ndarray]) -> torch.Tensor:
        low = _LOW_PRECISION.get(self.precision)
        # One autocast region around all batches, so that each weight is cast once.
        casting = torch.autocast(self._kind, low, enabled=low is not None)
        with torch.no_grad(), casting, _without_tf32():
            logits = [self.net(*map(self._on_device, encoded.pad(rows))) for rows in batches]
        return torch.cat(logits).cpu()  # the one wait for a GPU

    def _on_device(self, tensor: torch.Tensor) -> torch.Tensor:
        if self._kind == "cpu":
            return tensor
        return tensor.pin_memory().to(self.device, non_blocking=True)


def load_scorer(model: Description, folder: Path, device: str, precision: str) -> NetworkScorer:
    net = network_type(model.arch).load(model.model_settings(), model.classes, folder)
    return NetworkScorer(net, device, precision)
