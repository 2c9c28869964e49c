"""The loss of a network on a batch, whose posts may be long and whose labels may be partial."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from longtail.nets.parts.network import Network
from longtail.training.blocks import Batch
from longtail.training.long_posts import most_hateful

_WINDOWS_AT_ONCE = 32


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Each row's loss. If its label allows several classes, their probabilities are summed."""
    logs = logits.log_softmax(dim=1)
    of_allowed = (logs + (targets / targets.amax(dim=1, keepdim=True)).log()).logsumexp(dim=1)
    return -torch.where(targets.sum(dim=1) > 1.5, of_allowed, (targets * logs).sum(dim=1))


def post_logits(net: Network, batch: Batch, hate: Sequence[int]) -> Tensor:
    """Logits (rows, classes). A long post gets those of its most hateful window."""
    tokens, mask, counts = batch.tokens, batch.mask, batch.counts
    if len(tokens) > len(counts):
        chosen, long = np.cumsum(counts) - counts, counts > 1
        candidates = np.flatnonzero(np.repeat(long, counts))
        logits = _without_learning(net, tokens[candidates], mask[candidates])
        chosen[long] = candidates[most_hateful(logits, counts[long], hate)]
        longest = int(mask[chosen].sum(dim=1).max())
        tokens, mask = tokens[chosen, :longest], mask[chosen, :longest]
    return net(tokens, mask).float()


def _without_learning(net: Network, tokens: Tensor, mask: Tensor) -> np.ndarray:
    training = net.training
    net.eval()
    with torch.no_grad():
        parts = zip(tokens.split(_WINDOWS_AT_ONCE), mask.split(_WINDOWS_AT_ONCE), strict=True)
        logits = torch.cat([net(*part) for part in parts])
    net.train(training)
    # Autocast would reuse the weights that it has just cast, and no gradient flows through those.
    torch.clear_autocast_cache()
    return logits.float().cpu().numpy()


class SourceOffsets(nn.Module):
    """A learnt offset on the logits for each source, which only training adds.

    It takes up how often a source's annotators chose each class. The network then gains nothing by
    guessing which source a post came from.
    """

    def __init__(self, sources: np.ndarray, class_count: int) -> None:
        super().__init__()
        self._sources, self._count = sources, int(sources.max()) + 1
        self.offsets = nn.Parameter(torch.zeros(self._count, class_count))

    def forward(self, rows: np.ndarray) -> Tensor:
        """(rows, classes). The offsets average zero, and pseudo-labelled rows get none."""
        members = np.zeros((len(rows), self._count, 1), np.float32)
        gold = np.flatnonzero(rows < len(self._sources))
        members[gold, self._sources[rows[gold]]] = 1
        centred = self.offsets - self.offsets.mean(dim=0)
        return (torch.from_numpy(members).to(centred.device) * centred).sum(dim=1)
