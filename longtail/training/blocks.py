"""Tokenised training rows: in memory, and for a pool, in blocks on disk."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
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
from longtail.training.examples import Examples


class Batch(NamedTuple):
    tokens: Tensor  # (rows, time)
    mask: Tensor  # (rows, time), true at real tokens
    targets: Tensor  # (rows, classes)
    weights: Tensor  # (rows,)


@dataclass(frozen=True)
class Rows(Dataset):
    encoded: Encoded
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def encode(cls, net: Network, examples: Examples) -> Self:
        encoded = Encoded.of(net.encode(examples.texts))
        return cls(encoded, examples.targets, examples.weights.astype(np.float32))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            Encoded.join([part.encoded for part in parts]),
            np.concatenate([part.targets for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: np.ndarray) -> Batch:
        tokens, mask = self.encoded.pad(rows)
        return Batch(
            tokens,
            mask,
            torch.from_numpy(self.targets[rows]),
            torch.from_numpy(self.weights[rows]),
        )


@dataclass(frozen=True)
class Blocks:
    folder: Path
    rows: int

    @classmethod
    def encode(cls, net: Network, parts: Iterable[Examples], folder: Path) -> Self:
        """Tokenise into `folder`, unless another process or an interrupted run has done so."""
        folder.mkdir(parents=True, exist_ok=True)
        count = folder / "rows.json"
        with FileLock(folder / ".lock"):
            if not count.exists():
                total = 0
                with progress("tokenising", "tweets") as bar:
                    for number, examples in enumerate(_recut(parts)):
                        _save(Rows.encode(net, examples), folder / f"{number}.safetensors")
                        total += len(examples.texts)
                        bar.update(len(examples.texts))
                write_json(count, total)
        return cls(folder, read_json(count))

    def read(self, number: int) -> Rows:
        arrays = load_file(self.folder / f"{number}.safetensors")
        encoded = Encoded.from_flat(arrays["tokens"], arrays["lengths"])
        return Rows(encoded, arrays["targets"], arrays["weights"])


def _save(rows: Rows, path: Path) -> None:
    arrays = {"tokens": rows.encoded.tokens, "lengths": rows.encoded.lengths}
    path.write_bytes(save(arrays | {"targets": rows.targets, "weights": rows.weights}))


def _recut(parts: Iterable[Examples]) -> Iterator[Examples]:
    """The same rows in parts of `BLOCK_ROWS`, and what is left over."""
    rest: list[Examples] = []
    for part in parts:
        texts = [text for piece in (*rest, part) for text in piece.texts]
        targets = np.concatenate([piece.targets for piece in (*rest, part)])
        weights = np.concatenate([piece.weights for piece in (*rest, part)])
        rest = []
        for start in range(0, len(texts), schedule.BLOCK_ROWS):
            rows = slice(start, start + schedule.BLOCK_ROWS)
            block = Examples(texts[rows], np.ascontiguousarray(targets[rows]), weights[rows])
            if len(block.texts) == schedule.BLOCK_ROWS:
                yield block
            else:
                rest = [block]
    yield from rest
