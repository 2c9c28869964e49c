"""Giving each of a CPU's cores its own rows, in scoring and in training.

torch divides every operation among its threads, which then wait for each other a thousand times in
a batch. A small encoder's operations are too short for that. Threads with rows of their own avoid
it as separate processes would, and need only one copy of the weights.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Barrier
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from longtail.models.network import Encoded

_LEAST_ROWS = 8  # in half of a training batch

T = TypeVar("T")
# From a slice of the batch's rows, and a generator for their dropout, to their outputs.
Forward = Callable[[slice, torch.Generator], Tensor]


@cache
def _workers(count: int, threads: int, process: int) -> ThreadPoolExecutor:
    """Workers that share out torch's threads. A forked process needs its own.

    They stay, since each has its own cache of oneDNN's kernels.
    """
    everyone = Barrier(count)

    def take_share(_: int) -> None:
        torch.get_num_threads()  # a thread's first call would undo the setting below
        torch.set_num_threads(threads // count)
        everyone.wait()

    workers = ThreadPoolExecutor(count)
    list(workers.map(take_share, range(count)))
    torch.set_num_threads(threads)  # threads that start later get the count that was set last
    return workers


def even_batches(encoded: Encoded, token_budget: int) -> list[np.ndarray]:
    """All rows, longest first, in batches of about equal work that share out among the cores.

    The budget counts real tokens. A batch may exceed it by less than one row.
    """
    order, threads = np.argsort(-encoded.lengths, kind="stable"), torch.get_num_threads()
    ends = np.cumsum(encoded.lengths[order])
    count = -(-ends[-1] // (token_budget * threads)) * threads
    cuts = np.searchsorted(ends, np.arange(1, count) * ends[-1] / count, side="right")
    return [rows for rows in np.split(order, cuts) if len(rows)]


def map_batches(function: Callable[[np.ndarray], T], batches: list[np.ndarray]) -> list[T]:
    """Score a batch on each core at once."""
    threads = torch.get_num_threads()
    if threads == 1 or len(batches) == 1:
        return list(map(function, batches))
    return list(_workers(threads, threads, os.getpid()).map(function, batches))


class _Halves(torch.autograd.Function):
    """To autograd, the two halves are one operation on the weights."""

    @staticmethod
    def forward(context: Any, forward: Forward, rows: int, *weights: Tensor) -> Tensor:
        parts = [slice(0, rows // 2), slice(rows // 2, rows)]
        workers = _workers(2, torch.get_num_threads(), os.getpid())
        outputs = list(workers.map(forward, parts, [_generator(), _generator()]))
        context.graphs = workers, outputs, parts, weights
        return torch.cat(outputs)

    @staticmethod
    def backward(context: Any, *given: Tensor) -> tuple[Tensor | None, ...]:
        workers, outputs, parts, weights = context.graphs

        def gradients(output: Tensor, part: slice) -> tuple[Tensor, ...]:
            return torch.autograd.grad(output, weights, given[0][part], materialize_grads=True)

        first, second = workers.map(gradients, outputs, parts)
        return None, None, *map(Tensor.add_, first, second)


def _generator() -> torch.Generator:
    return torch.Generator().manual_seed(int(torch.randint(2**62, ())))


def in_halves(forward: Forward, rows: int, weights: Sequence[Tensor]) -> Tensor:
    """The outputs for all rows. `weights` are all those that `forward` trains.

    Two workers each take half of the batch, and meet only after the forward and the backward pass.
    """
    if torch.get_num_threads() % 2 or rows < 2 * _LEAST_ROWS:
        return forward(slice(None), _generator())
    return _Halves.apply(forward, rows, *weights)
