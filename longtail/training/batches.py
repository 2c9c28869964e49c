"""Tokenised training rows, and which of them each step reads, in an order fixed by the seed.

Pseudo-labelled rows lie on disk in blocks. An epoch divides the blocks at random among shuffle
buffers. A buffer is read whole, joined by its share of the gold rows, and shuffled. So memory holds
one buffer however large the pool is, and any step can be found without replaying those before it.

An epoch is also cut into rounds, and Lightning's "epoch" is one round. So every validation check
falls at a point from which training resumes exactly.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from filelock import FileLock
from pytorch_lightning import LightningDataModule
from safetensors.numpy import load_file, save
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from longtail.core.console import progress
from longtail.core.files import read_json, write_json
from longtail.models.network import Network
from longtail.models.tokens import Encoded, ranges
from longtail.models.windows import Reader, model_windows
from longtail.training.examples import Examples

BLOCK_ROWS = 4096
BUFFER_BLOCKS = 64
MAX_ROUND_STEPS = 5000  # the most that an interruption can cost
# Rows are sorted by length within groups of this many batches: batches then need little padding,
# and still differ from epoch to epoch.
_GROUP = 100
# Padded tokens in a batch. A GPU's is about a large training batch, so that it fits if those do.
_VALIDATION_TOKENS = {"cpu": 1024, "cuda": 16_384}


@dataclass(frozen=True)
class BatchSchedule:
    gold_rows: int
    pseudo_rows: int
    gold_draws: int  # in an epoch
    batch_size: int
    processes: int
    checks_per_epoch: int
    seed: int

    @cached_property
    def _bounds(self) -> list[tuple[int, int]]:
        """The blocks and the gold draws that precede each buffer, and then all of them."""
        blocks = ceil(self.pseudo_rows / BLOCK_ROWS)
        buffers = max(1, ceil(blocks / BUFFER_BLOCKS))
        return [
            (blocks * number // buffers, self.gold_draws * number // buffers)
            for number in range(buffers + 1)
        ]

    @cached_property
    def first_steps(self) -> list[int]:
        """The step of an epoch at which each buffer starts, and then the number of steps."""
        rows = (min(blocks * BLOCK_ROWS, self.pseudo_rows) + gold for blocks, gold in self._bounds)
        batches = (ceil((end - start) / self.batch_size) for start, end in pairwise(rows))
        return [0, *accumulate(ceil(count / self.processes) for count in batches)]

    @property
    def steps_per_epoch(self) -> int:
        return self.first_steps[-1]

    @property
    def rounds_per_epoch(self) -> int:
        steps = self.steps_per_epoch
        return min(max(self.checks_per_epoch, ceil(steps / MAX_ROUND_STEPS)), steps)

    def round(self, number: int) -> range:
        """A round's steps, counted from the start of training."""
        steps, rounds = self.steps_per_epoch, self.rounds_per_epoch
        return range(steps * number // rounds, steps * (number + 1) // rounds)

    def blocks(self, epoch: int, buffer: int) -> list[int]:
        whole, rest = divmod(self.pseudo_rows, BLOCK_ROWS)
        order = np.random.default_rng([self.seed, epoch, 0, 1]).permutation(whole).tolist()
        # A short last block stays last, so that every epoch has the same number of steps.
        order += [whole] if rest else []
        return sorted(order[self._bounds[buffer][0] : self._bounds[buffer + 1][0]])

    def batches(self, epoch: int, buffer: int, lengths: np.ndarray) -> list[np.ndarray]:
        """A buffer's batches for all processes. `lengths` has the gold rows', then its blocks'."""
        random = np.random.default_rng([self.seed, epoch])
        draws = np.arange(self._bounds[buffer][1], self._bounds[buffer + 1][1])
        gold = random.permutation(self.gold_rows)[draws % self.gold_rows]
        if buffer:
            random = np.random.default_rng([self.seed, epoch, buffer])
        rows = random.permutation(np.r_[gold, self.gold_rows : len(lengths)])
        batches = []
        for start in range(0, len(rows), _GROUP * self.batch_size):
            group = rows[start : start + _GROUP * self.batch_size]
            group = group[np.argsort(lengths[group], kind="stable")]
            batches += np.split(group, range(self.batch_size, len(group), self.batch_size))
        # Every process must take the same number of steps, so up to processes - 1 batches repeat.
        steps = self.first_steps[buffer + 1] - self.first_steps[buffer]
        order = np.resize(random.permutation(len(batches)), steps * self.processes)
        return [batches[index] for index in order]


class Batch(NamedTuple):
    tokens: Tensor  # (windows, time); only a long post has more than one window
    mask: Tensor  # (windows, time), true at real tokens
    targets: Tensor  # (rows, classes)
    weights: Tensor  # (rows,), or (rows, labels) for a sigmoid head
    counts: np.ndarray  # each row's number of windows
    rows: np.ndarray  # the rows' indices; gold rows come before pseudo-labelled ones


@dataclass(frozen=True)
class Rows(Dataset):
    encoded: Encoded  # the windows of every row
    targets: np.ndarray
    weights: np.ndarray
    counts: np.ndarray

    @classmethod
    def encode(cls, net: Network, examples: Examples, read: Reader | None = None) -> Self:
        """With `read`, a post that is too long for the network is cut into windows."""
        texts, counts = examples.texts, np.ones(len(examples.texts), np.int64)
        encoded = _tokenise(net, texts)
        if read and examples.raw and (long := np.flatnonzero(net.filled(encoded))).size:

            def too_long(_: list[str], inputs: list[str]) -> np.ndarray:
                return net.filled(_tokenise(net, inputs))

            cut = [model_windows(examples.raw[row], read, too_long) for row in long]
            counts[long] = list(map(len, cut))
            # The windows are appended, and then put in the places of their posts.
            order = np.repeat(np.arange(len(texts)), counts)
            order[np.isin(order, long)] = len(texts) + np.arange(counts[long].sum())
            encoded = Encoded.join([encoded, _tokenise(net, list(chain(*cut)))]).take(order)
        return cls(encoded, examples.targets, examples.weights.astype(np.float32), counts)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            Encoded.join([part.encoded for part in parts]),
            np.concatenate([part.targets for part in parts]),
            np.concatenate([part.weights for part in parts]),
            np.concatenate([part.counts for part in parts]),
        )

    def save(self, path: Path) -> None:
        arrays = {"tokens": self.encoded.tokens, "lengths": self.encoded.lengths}
        arrays |= {"targets": self.targets, "weights": self.weights, "counts": self.counts}
        path.write_bytes(save({name: np.ascontiguousarray(a) for name, a in arrays.items()}))

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = load_file(path)
        return cls(Encoded.from_flat(arrays.pop("tokens"), arrays.pop("lengths")), **arrays)

    @cached_property
    def _first_windows(self) -> np.ndarray:
        return np.cumsum(self.counts) - self.counts

    @property
    def lengths(self) -> np.ndarray:
        """The tokens in each row's longest window."""
        return np.maximum.reduceat(self.encoded.lengths, self._first_windows)

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: np.ndarray) -> Batch:
        counts = self.counts[rows]
        tokens, mask = self.encoded.pad(ranges(self._first_windows[rows], counts))
        targets, weights = map(torch.from_numpy, (self.targets[rows], self.weights[rows]))
        return Batch(tokens, mask, targets, weights, counts, rows)


def _tokenise(net: Network, texts: list[str]) -> Encoded:
    """A block at a time, since a tokenizer's own output takes kilobytes for each text."""
    starts = range(0, len(texts), BLOCK_ROWS)
    parts = [Encoded.of(net.encode(texts[start : start + BLOCK_ROWS])) for start in starts]
    return Encoded.join(parts or [Encoded.of([])])


@dataclass(frozen=True)
class Blocks:
    """The pseudo-labelled rows, tokenised on disk."""

    folder: Path
    rows: int

    @classmethod
    def encode(
        cls, net: Network, parts: Iterable[Examples], folder: Path, read: Reader | None = None
    ) -> Self:
        """Tokenise into `folder`, unless another process or an interrupted run has done so."""
        folder.mkdir(parents=True, exist_ok=True)
        count = folder / "rows.json"
        with FileLock(folder / ".lock"):
            if not count.exists():
                total = 0
                with progress("tokenising", "tweets") as bar:
                    for number, examples in enumerate(_recut(parts)):
                        Rows.encode(net, examples, read).save(folder / f"{number}.safetensors")
                        total += len(examples.texts)
                        bar.update(len(examples.texts))
                write_json(count, total)
        return cls(folder, read_json(count))

    def read(self, number: int) -> Rows:
        return Rows.load(self.folder / f"{number}.safetensors")


def _recut(parts: Iterable[Examples]) -> Iterator[Examples]:
    """The same rows in parts of `BLOCK_ROWS`, and what is left over."""
    rest: Examples | None = None
    for part in parts:
        rest = rest.followed_by([part]) if rest else part
        whole = len(rest.texts) - len(rest.texts) % BLOCK_ROWS
        yield from (rest.take(slice(n, n + BLOCK_ROWS)) for n in range(0, whole, BLOCK_ROWS))
        rest = rest.take(slice(whole, None))
    if rest and rest.texts:
        yield rest


class Steps(Dataset):
    """A batch for each (step, rank). No two share a batch, whichever process or worker asks."""

    def __init__(self, schedule: BatchSchedule, gold: Rows, blocks: Blocks) -> None:
        self.schedule, self._gold, self._blocks = schedule, gold, blocks
        self._held: dict[tuple[int, int], tuple[Rows, list[np.ndarray]]] = {}

    def __getitem__(self, place: tuple[int, int]) -> Batch:
        schedule = self.schedule
        epoch, step = divmod(place[0], schedule.steps_per_epoch)
        buffer = bisect_right(schedule.first_steps, step) - 1
        if (epoch, buffer) not in self._held:
            self._held.clear()
            rows = Rows.join([self._gold, *map(self._blocks.read, schedule.blocks(epoch, buffer))])
            self._held[epoch, buffer] = rows, schedule.batches(epoch, buffer, rows.lengths)
        rows, batches = self._held[epoch, buffer]
        return rows[batches[(step - schedule.first_steps[buffer]) * schedule.processes + place[1]]]


def _unchanged(batch: Any) -> Any:
    """The default would make tensors of a batch's indices, which are needed on the CPU."""
    return batch


class TweetDataModule(LightningDataModule):
    def __init__(self, training: Steps, validation: Rows) -> None:
        super().__init__()
        self.training, self.validation = training, validation

    def train_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        steps = self.training.schedule.round(self.trainer.current_epoch)
        places = [(step, self.trainer.global_rank) for step in steps]
        return DataLoader(self.training, batch_size=None, sampler=places, collate_fn=_unchanged)

    def val_dataloader(self) -> DataLoader:
        """Every process validates on all rows, so all of them reach the same decisions."""
        assert self.trainer is not None
        budget = _VALIDATION_TOKENS[self.trainer.strategy.root_device.type]
        batches = Encoded.from_flat(np.empty(0), self.validation.lengths).sorted_batches(budget)
        return DataLoader(self.validation, batch_size=None, sampler=batches, collate_fn=_unchanged)
