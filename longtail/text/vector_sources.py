"""The `embed` block, and the table of vectors that each of its sources gives."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from longtail.core.errors import not_allowed
from longtail.core.files import read_json, write_json
from longtail.core.params import Params, Settings
from longtail.core.paths import project_path

SOURCES = "sources.json"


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


# The values that params.yaml ships with. That file cannot be asked for them, since it is the one
# that the user edits.
_SHIPPED_COMMON_WORDS = 40_000
_SHIPPED_TRAINING = {"width": 300, "window": 5, "min_count": 2, "epochs": 10}
_SHIPPED_SOURCES: dict[str, object] = {
    "bert_table": {
        "kind": "transformer",
        "checkpoint": "google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594",
        "width": 300,
    },
    "word2vec": {"kind": "word2vec", **_SHIPPED_TRAINING},
    "fasttext": {"kind": "fasttext", **_SHIPPED_TRAINING},
    "download": {"kind": "download", "name": "glove-twitter-50"},
    "file": {"kind": "file", "path": None},
}


class EmbedSettings(Settings):
    common_words: NonNegativeInt
    sources: dict[str, Source]

    def unused(self, used_sources: Collection[str]) -> list[str]:
        """A warning for each setting that was changed but has no effect.

        `used_sources` are the names that the teacher's and the student's `vectors` give.
        """
        warnings = [
            f"embed.sources.{name} has no effect, because neither the teacher nor the student "
            "names it in its vectors setting."
            for name, source in self.sources.items()
            if name not in used_sources and source.model_dump() != _SHIPPED_SOURCES.get(name)
        ]
        if not used_sources and self.common_words != _SHIPPED_COMMON_WORDS:
            warnings.append(
                "embed.common_words has no effect, because neither the teacher nor the student "
                "reads word vectors."
            )
        return warnings


class VectorRequest(Settings):
    """Everything that decides one architecture's vectors."""

    profile: str
    common_words: NonNegativeInt
    sources: dict[str, Source]

    def own_paths(self) -> list[Path]:
        return [path for source in self.sources.values() for path in own_paths(source)]

    def save(self, folder: Path) -> None:
        """Note the sources beside their vectors, for the record of the model that reads them."""
        write_json(folder / SOURCES, self.model_dump()["sources"])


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
