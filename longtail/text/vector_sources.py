"""The `embed` block, and the table of vectors that each of its sources gives."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from longtail.core.errors import not_allowed
from longtail.core.files import read_json, write_json
from longtail.core.params import Params, Settings
from longtail.core.paths import project_path

SOURCES = "sources.json"  # notes the sources beside their vectors, for a model's training record


class TransformerSource(Settings):
    kind: Literal["transformer"]
    checkpoint: str
    width: PositiveInt


class TrainedSource(Settings):
    kind: Literal["word2vec", "fasttext"]
    width: PositiveInt
    window: PositiveInt
    min_count: PositiveInt
    epochs: PositiveInt


class DownloadSource(Settings):
    kind: Literal["download"]
    name: str


class FileSource(Settings):
    kind: Literal["file"]
    path: str | None


Source = TransformerSource | TrainedSource | DownloadSource | FileSource
_KINDS: dict[str, type[Source]] = {
    "transformer": TransformerSource,
    "word2vec": TrainedSource,
    "fasttext": TrainedSource,
    "download": DownloadSource,
    "file": FileSource,
}


class VectorRequest(Settings):
    """Everything that decides one architecture's vectors."""

    profile: str
    common_words: NonNegativeInt
    sources: dict[str, Source]

    def own_paths(self) -> list[Path]:
        return [path for source in self.sources.values() for path in own_paths(source)]


def own_paths(source: Source) -> list[Path]:
    """The user's file or checkpoint folder that the source reads, if any."""
    if isinstance(source, FileSource):
        return [project_path(str(source.path))]
    if isinstance(source, TransformerSource) and project_path(source.checkpoint).is_dir():
        return [project_path(source.checkpoint)]
    return []


def read_sources(params: Params) -> dict[str, Source]:
    sources: dict[str, Source] = {}
    for name in params.get("embed.sources", dict[str, dict]):
        key = f"embed.sources.{name}"
        kind = params.get(f"{key}.kind", str)
        if kind not in _KINDS:
            raise not_allowed(f"{key}.kind", kind, _KINDS)
        sources[name] = params.get(key, _KINDS[kind])
    return sources


@dataclass(frozen=True)
class VectorTable:
    words: list[str]
    matrix: np.ndarray  # (words, width), float32

    @property
    def width(self) -> int:
        return self.matrix.shape[1]

    def save(self, folder: Path) -> None:
        write_json(folder / "words.json", self.words)
        np.save(folder / "vectors.npy", self.matrix, allow_pickle=False)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(read_json(folder / "words.json"), np.load(folder / "vectors.npy"))
