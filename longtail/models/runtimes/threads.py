"""Giving each of a CPU's cores its own rows, in scoring and in training.

torch divides every operation among its threads, which then wait for each other a thousand times in
a batch. A small encoder's operations are too short for that. Threads with rows of their own avoid
it as separate processes would, and need only one copy of the weights.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Barrier
from typing import TypeVar

import numpy as np

from longtail.core import hardware
from longtail.models.tokens import Encoded

T = TypeVar("T")


@cache
def torch_workers(count: int, threads: int, process: int) -> ThreadPoolExecutor:
    """Workers that share out torch's threads. A forked process needs its own.

    They stay, since each has its own cache of oneDNN's kernels.
    """
    import torch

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
    order, threads = np.argsort(-encoded.lengths, kind="stable"), hardware.cores()
    ends = np.cumsum(encoded.lengths[order])
    count = -(-ends[-1] // (token_budget * threads)) * threads
    cuts = np.searchsorted(ends, np.arange(1, count) * ends[-1] / count, side="right")
    return [rows for rows in np.split(order, cuts) if len(rows)]


@cache
def _plain_workers(count: int, process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count)


def map_batches(
    function: Callable[[np.ndarray], T], batches: list[np.ndarray], *, in_torch: bool
) -> list[T]:
    """Score a batch on each core at once."""
    cores, process = hardware.cores(), os.getpid()
    if cores == 1 or len(batches) == 1:
        return list(map(function, batches))
    workers = torch_workers(cores, cores, process) if in_torch else _plain_workers(cores, process)
    return list(workers.map(function, batches))


def in_row_order(logits: np.ndarray, batches: list[np.ndarray]) -> np.ndarray:
    """In fp64, from the logits of `batches` end to end."""
    return logits.astype(np.float64)[np.argsort(np.concatenate(batches))]
