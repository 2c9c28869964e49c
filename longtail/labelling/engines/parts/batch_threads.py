"""Scoring a batch on each core at once.

Sharing one batch among the cores makes them wait for each other after every small operation.
Threads avoid that as separate processes would, and need only one copy of the weights.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np
import torch

from longtail.nets.parts.encoded import Encoded

T = TypeVar("T")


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
    threads = torch.get_num_threads()
    if threads == 1 or len(batches) == 1:
        return list(map(function, batches))
    try:
        return list(_pool(threads).map(function, batches))
    finally:
        torch.set_num_threads(threads)  # the last call also sets the default of new threads


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    """The threads stay, since each has its own cache of oneDNN's kernels."""
    return ThreadPoolExecutor(threads, initializer=_use_one_core)


def _use_one_core() -> None:
    torch.get_num_threads()  # a thread's first use of torch would undo the next line
    torch.set_num_threads(1)
