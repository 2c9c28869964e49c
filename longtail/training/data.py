"""The Lightning data module: length-grouped batches, in an order fixed by the seed.

An epoch is cut into `rounds_per_epoch` rounds, and Lightning's "epoch" is one round. So every
validation check falls at a point from which training resumes exactly.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from longtail.nets.parts.encoded import Encoded
from longtail.nets.parts.network import Network
from longtail.training.examples import Examples

Batch = tuple[Tensor, Tensor, Tensor, Tensor]  # tokens, mask, targets, weights

# Rows are sorted by length within groups of this many batches: little padding, yet new company
# for each tweet in every epoch.
_GROUP = 100
_VALIDATION_TOKENS = 2048


@dataclass(frozen=True)
class Rows(Dataset):
    encoded: Encoded
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def encode(cls, net: Network, parts: Iterable[Examples]) -> "Rows":
        """Tokenise one part at a time, keeping no text."""
        encoded, targets, weights = zip(
            *((Encoded.of(net.encode(p.texts)), p.targets, p.weights) for p in parts), strict=True
        )
        joined = np.concatenate(weights, dtype=np.float32)
        return cls(Encoded.join(encoded), np.concatenate(targets), joined)

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: np.ndarray) -> Batch:
        tokens, mask = self.encoded.pad(rows)
        return (
            tokens,
            mask,
            torch.from_numpy(self.targets[rows]),
            torch.from_numpy(self.weights[rows]),
        )


@dataclass(frozen=True)
class Plan:
    """Which rows each step reads. Gold rows come first in `lengths`."""

    lengths: np.ndarray
    gold_rows: int
    gold_draws: int
    batch_size: int
    processes: int
    checks_per_epoch: int
    seed: int

    @property
    def steps_per_epoch(self) -> int:
        rows = self.gold_draws + len(self.lengths) - self.gold_rows
        return ceil(ceil(rows / self.batch_size) / self.processes)

    @property
    def rounds_per_epoch(self) -> int:
        return min(self.checks_per_epoch, self.steps_per_epoch)

    def epoch(self, number: int) -> list[np.ndarray]:
        random = np.random.default_rng([self.seed, number])
        gold = np.resize(random.permutation(self.gold_rows), self.gold_draws)
        rows = random.permutation(np.r_[gold, self.gold_rows : len(self.lengths)])
        batches = []
        for start in range(0, len(rows), _GROUP * self.batch_size):
            group = rows[start : start + _GROUP * self.batch_size]
            group = group[np.argsort(self.lengths[group], kind="stable")]
            batches += np.split(group, range(self.batch_size, len(group), self.batch_size))
        # Every process must take the same number of steps, so up to processes - 1 batches repeat.
        order = np.resize(random.permutation(len(batches)), self.steps_per_epoch * self.processes)
        return [batches[index] for index in order]

    def round(self, number: int, rank: int) -> list[np.ndarray]:
        epoch, part = divmod(number, self.rounds_per_epoch)
        start, end = (self.steps_per_epoch * p // self.rounds_per_epoch for p in (part, part + 1))
        return self.epoch(epoch)[rank :: self.processes][start:end]


class Tweets(LightningDataModule):
    def __init__(self, training: Rows, validation: Rows, plan: Plan) -> None:
        super().__init__()
        self.training, self.validation, self.plan = training, validation, plan

    def train_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        batches = self.plan.round(self.trainer.current_epoch, self.trainer.global_rank)
        return DataLoader(self.training, batch_size=None, sampler=batches)

    def val_dataloader(self) -> DataLoader:
        """Every process validates on all rows, so all of them reach the same decisions."""
        batches = self.validation.encoded.sorted_batches(_VALIDATION_TOKENS)
        return DataLoader(self.validation, batch_size=None, sampler=batches)
