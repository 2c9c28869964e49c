"""The settings of each kind of word-vector source, under `embed.sources`."""

from pathlib import Path
from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from longtail.runtime.errors import not_allowed
from longtail.runtime.locations import project_path
from longtail.runtime.params import Params, Settings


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
        """The user's files and checkpoint folders that the sources read."""
        paths = []
        for source in self.sources.values():
            if isinstance(source, FileSource):
                paths.append(project_path(str(source.path)))
            elif isinstance(source, TransformerSource) and project_path(source.checkpoint).is_dir():
                paths.append(project_path(source.checkpoint))
        return paths


def read_sources(params: Params) -> dict[str, Source]:
    sources: dict[str, Source] = {}
    for name in params.get("embed.sources", dict[str, dict]):
        key = f"embed.sources.{name}"
        kind = params.get(f"{key}.kind", str)
        if kind not in _KINDS:
            raise not_allowed(f"{key}.kind", kind, _KINDS)
        sources[name] = params.get(key, _KINDS[kind])
    return sources
