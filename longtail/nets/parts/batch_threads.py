"""Data parallelism within one process: two threads each take half of a training batch.

torch divides every operation among its threads, which then wait for each other a thousand times in
a step. A small encoder's operations are too short for that. Here the halves meet only twice: after
the forward pass, and after the backward pass.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Barrier
from typing import Any

import torch
from torch import Tensor

_LEAST_ROWS = 8  # in a half

# From a slice of the batch's rows, and a generator for their dropout, to their outputs.
Forward = Callable[[slice, torch.Generator], Tensor]


@cache
def _workers(threads: int, process: int) -> ThreadPoolExecutor:
    """Two workers, each with half of torch's threads. A forked process needs its own."""
    both = Barrier(2)

    def take_half(_: int) -> None:
        torch.get_num_threads()  # a thread's first call would undo the setting below
        torch.set_num_threads(threads // 2)
        both.wait()

    workers = ThreadPoolExecutor(2)
    list(workers.map(take_half, range(2)))
    torch.set_num_threads(threads)  # threads that start later get the count that was set last
    return workers


class _Halves(torch.autograd.Function):
    """To autograd, the two halves are one operation on the weights."""

    @staticmethod
    def forward(context: Any, forward: Forward, rows: int, *weights: Tensor) -> Tensor:
        parts = [slice(0, rows // 2), slice(rows // 2, rows)]
        workers = _workers(torch.get_num_threads(), os.getpid())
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
    """The outputs for all rows. `weights` are all those that `forward` trains."""
    if torch.get_num_threads() % 2 or rows < 2 * _LEAST_ROWS:
        return forward(slice(None), _generator())
    return _Halves.apply(forward, rows, *weights)
