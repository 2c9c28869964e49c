"""Scoring with a packed encoder in torch, on a CPU or a GPU."""

import numpy as np
import torch

from longtail.labelling.engines.parts import prepacking
from longtail.labelling.engines.parts.batch_threads import even_batches, map_batches
from longtail.labelling.engines.parts.packed_encoder import PackedEncoder
from longtail.nets.parts.encoded import Encoded
from longtail.nets.parts.network import Network
from longtail.scoring.network import DTYPES, NetworkScorer, scoring_kernels

# oneDNN builds a bf16 kernel for each new shape, so the count of tokens is a multiple of this.
_TOKEN_STEP = 32


class PackedScorer(NetworkScorer):
    def __init__(self, net: Network, device: str, precision: str) -> None:
        super().__init__(net, device, precision)
        self._encoder, self._step = PackedEncoder(self.net, DTYPES[self.precision]), 1
        if self._kind == "cpu" and self.precision == "bf16" and prepacking.supports_bf16():
            prepacking.prepack(self._encoder.layers, torch.bfloat16)
            self._step = _TOKEN_STEP

    def _batches(self, encoded: Encoded) -> list[np.ndarray]:
        if self._kind == "cpu":
            return even_batches(encoded, self._token_budget)
        return super()._batches(encoded)

    def _logits(self, encoded: Encoded, batches: list[np.ndarray]) -> torch.Tensor:
        @torch.no_grad()
        def logits(rows: np.ndarray) -> torch.Tensor:
            tokens, mask = encoded.pad(rows)
            real = np.flatnonzero(mask.numpy())  # on a GPU, this would wait for the last batch
            real = np.pad(real, (0, -len(real) % self._step))
            return self._encoder(*map(self._on_device, (tokens, mask, torch.from_numpy(real))))

        if self._kind == "cpu":
            return torch.cat(map_batches(logits, batches))
        with scoring_kernels():
            return torch.cat(list(map(logits, batches))).cpu()  # the one wait for a GPU
