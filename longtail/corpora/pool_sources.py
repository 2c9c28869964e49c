"""The `pool` block, and where each pool's tweets come from."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

from pydantic import PositiveInt, model_validator

from longtail.corpora.catalogue import DAVIDSON_TWEETS
from longtail.corpora.downloads import public_files
from longtail.corpora.tables.formats import Format
from longtail.corpora.tables.reader import Layout, data_files, read_rows
from longtail.runtime.locations import project_path
from longtail.runtime.params import Settings

SAMPLE_POOL = "sample/pool.txt"
PUBLIC_LIMIT = 20_000


class PoolSettings(Settings):
    name: Literal["auto", "public", "sample", "custom", "none"]
    path: str | None
    limit: PositiveInt | Literal["auto"] | None
    shard_size: PositiveInt
    text_column: str | None
    id_column: str | None
    format: Format
    encoding: str

    @model_validator(mode="after")
    def _path_fits_name(self) -> Self:
        if self.name == "custom" and not self.path:
            raise ValueError("name custom needs pool.path, a file or folder of tweets")
        if self.name in ("public", "sample") and self.path:
            raise ValueError(f"name {self.name} would ignore pool.path; set pool.name to custom")
        return self

    def resolved(self, data_name: str) -> Self:
        """The same settings with `auto` worked out."""
        name = self.name
        if name == "auto":
            name = "custom" if self.path else "sample" if data_name == "sample" else "public"
        limit = self.limit
        if limit == "auto":
            limit = PUBLIC_LIMIT if name == "public" else None
        return self.model_copy(update={"name": name, "limit": limit})

    def catalogue_files(self) -> list[str]:
        if self.name == "public":
            return [*(n for n in public_files() if n.startswith("tweeteval/")), DAVIDSON_TWEETS]
        return [SAMPLE_POOL] if self.name == "sample" else []

    def own_paths(self) -> list[Path]:
        return [project_path(self.path)] if self.path and self.name != "none" else []


def pool_tweets(settings: PoolSettings, raw: Path) -> Iterator[tuple[str, str]]:
    """Each tweet's ID, or else its row number, and its text. `settings` are resolved."""
    columns = {"text": settings.text_column, "id": settings.id_column}
    own = Layout(columns, settings.format, settings.encoding)
    files = [(path, own) for path in data_files(settings.own_paths())]
    for name in settings.catalogue_files():
        files.append((raw / name, Layout(file_format="lines" if name.endswith(".txt") else "csv")))
    rows = (row.values for path, layout in files for row in read_rows(path, layout))
    for number, row in enumerate(rows, start=1):
        yield row.get("id", str(number)), row["text"]
