"""Which rows each training step reads, in an order fixed by the seed.

Pseudo-labelled rows lie on disk in blocks. An epoch divides the blocks at random among shuffle
buffers. A buffer is read whole, joined by its share of the gold rows, and shuffled. So memory holds
one buffer however large the pool is, and any step can be found without replaying those before it.

An epoch is also cut into rounds, and Lightning's "epoch" is one round. So every validation check
falls at a point from which training resumes exactly.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from math import ceil

import numpy as np

BLOCK_ROWS = 4096
BUFFER_BLOCKS = 64
MAX_ROUND_STEPS = 5000  # the most that an interruption can cost
# Rows are sorted by length within groups of this many batches: batches then need little padding,
# and still differ from epoch to epoch.
_GROUP = 100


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
