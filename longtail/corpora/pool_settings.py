"""The `pool` block."""

from pathlib import Path
from typing import Literal, Self

from pydantic import PositiveInt, model_validator

from longtail.corpora.catalogue import DAVIDSON_TWEETS
from longtail.corpora.downloads import public_files
from longtail.corpora.label_schemes import COMBINED
from longtail.corpora.suites import SUITES
from longtail.corpora.tables.layout import LayoutSettings
from longtail.corpora.unused_settings import listed_files, unused_by_format, unused_warnings
from longtail.runtime.locations import project_path

SAMPLE_POOL = "sample/pool.txt"
PUBLIC_LIMIT = 20_000
_PUBLIC = ("public", "tweeteval")


class PoolSettings(LayoutSettings):
    name: Literal["auto", "public", "tweeteval", "sample", "solid", "custom", "none"]
    path: str | None
    limit: PositiveInt | Literal["auto"] | None
    shard_size: PositiveInt

    @model_validator(mode="after")
    def _path_fits_name(self) -> Self:
        if self.name in ("custom", "solid") and not self.path:
            raise ValueError(f"name {self.name} needs pool.path, a file or folder of tweets")
        if self.name in (*_PUBLIC, "sample") and self.path:
            raise ValueError(f"name {self.name} would ignore pool.path; set pool.name to custom")
        return self

    def resolved(self, data_name: str) -> Self:
        """The same settings with each `auto` replaced by the value that it stands for."""
        name = self.name
        if name == "auto":
            name = "custom" if self.path else "sample" if data_name == "sample" else "public"
            if name == "public" and data_name == COMBINED:
                name = "tweeteval"
        limit = self.limit
        if limit == "auto":
            limit = PUBLIC_LIMIT if name in _PUBLIC else None
        return self.model_copy(update={"name": name, "limit": limit})

    def catalogue_files(self) -> list[str]:
        tweeteval = [name for name in public_files() if name.startswith("tweeteval/")]
        if self.name == "public":
            return [*tweeteval, DAVIDSON_TWEETS]
        if self.name == "tweeteval":
            return [name for name in tweeteval if name not in SUITES.values()]
        return [SAMPLE_POOL] if self.name == "sample" else []

    def bars_suites(self, data_name: str) -> bool:
        """Whether the behavioural suites' posts are dropped from the resolved pool."""
        return self.name == "tweeteval" or (data_name == COMBINED and self.name != "none")

    def own_paths(self) -> list[Path]:
        return [project_path(self.path)] if self.path and self.name != "none" else []

    def unused(self, data_name: str) -> list[str]:
        """A warning for each setting that was changed but has no effect. Call before `resolved`."""
        name = self.resolved(data_name).name
        if name == "none":
            keys = type(self).model_fields.keys() - {"name"}
            reasons = dict.fromkeys(keys, "pool.name is none")
        elif self.path:
            reasons = unused_by_format(self, listed_files(self.own_paths()))
        else:
            reason = f"it describes your own files, and the {name} pool is used"
            reasons = dict.fromkeys(LayoutSettings.model_fields, reason)
        return unused_warnings("pool", self, reasons)
