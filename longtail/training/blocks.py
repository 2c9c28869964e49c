"""Tokenised training rows: in memory, and for a pool, in blocks on disk."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from filelock import FileLock
from safetensors.numpy import load_file, save
from torch import Tensor
from torch.utils.data import Dataset

from longtail.nets.parts.encoded import Encoded
from longtail.nets.parts.network import Network
from longtail.runtime.console import progress
from longtail.runtime.outputs import read_json, write_json
from longtail.training import schedule
from longtail.training.examples import Examples, Reader
from longtail.training.long_posts import model_windows


class Batch(NamedTuple):
    tokens: Tensor  # (windows, time); only a long post has more than one window
    mask: Tensor  # (windows, time), true at real tokens
    targets: Tensor  # (rows, classes)
    weights: Tensor  # (rows,)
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

    @cached_property
    def _first_windows(self) -> np.ndarray:
        return np.cumsum(self.counts) - self.counts

    @property
    def lengths(self) -> np.ndarray:
        """The tokens in each row's longest window."""
        return np.maximum.reduceat(self.encoded.lengths, self._first_windows)

    def sorted_batches(self, token_budget: int) -> list[np.ndarray]:
        """All rows, in batches of similar length."""
        return Encoded.from_flat(np.empty(0), self.lengths).sorted_batches(token_budget)

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: np.ndarray) -> Batch:
        counts = self.counts[rows]
        shifts = np.repeat(self._first_windows[rows] - (np.cumsum(counts) - counts), counts)
        tokens, mask = self.encoded.pad(np.arange(len(shifts)) + shifts)
        targets, weights = map(torch.from_numpy, (self.targets[rows], self.weights[rows]))
        return Batch(tokens, mask, targets, weights, counts, rows)


def _tokenise(net: Network, texts: list[str]) -> Encoded:
    """A block at a time, since a tokenizer's own output takes kilobytes for each text."""
    starts = range(0, len(texts), schedule.BLOCK_ROWS)
    parts = [Encoded.of(net.encode(texts[start : start + schedule.BLOCK_ROWS])) for start in starts]
    return Encoded.join(parts or [Encoded.of([])])


@dataclass(frozen=True)
class Blocks:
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
                        _save(Rows.encode(net, examples, read), folder / f"{number}.safetensors")
                        total += len(examples.texts)
                        bar.update(len(examples.texts))
                write_json(count, total)
        return cls(folder, read_json(count))

    def read(self, number: int) -> Rows:
        arrays = load_file(self.folder / f"{number}.safetensors")
        encoded = Encoded.from_flat(arrays["tokens"], arrays["lengths"])
        return Rows(encoded, arrays["targets"], arrays["weights"], arrays["counts"])


def _save(rows: Rows, path: Path) -> None:
    arrays = {"tokens": rows.encoded.tokens, "lengths": rows.encoded.lengths}
    arrays |= {"targets": rows.targets, "weights": rows.weights, "counts": rows.counts}
    path.write_bytes(save(arrays))


def _recut(parts: Iterable[Examples]) -> Iterator[Examples]:
    """The same rows in parts of `BLOCK_ROWS`, and what is left over."""
    rest: list[Examples] = []
    for part in parts:
        texts = [text for piece in (*rest, part) for text in piece.texts]
        raw = [text for piece in (*rest, part) for text in piece.raw]
        targets = np.concatenate([piece.targets for piece in (*rest, part)])
        weights = np.concatenate([piece.weights for piece in (*rest, part)])
        rest = []
        for start in range(0, len(texts), schedule.BLOCK_ROWS):
            rows = slice(start, start + schedule.BLOCK_ROWS)
            block = Examples(
                texts[rows], np.ascontiguousarray(targets[rows]), weights[rows], raw[rows]
            )
            if len(block.texts) == schedule.BLOCK_ROWS:
                yield block
            else:
                rest = [block]
    yield from rest
