"""The `hydrate` block."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt

from longtail.corpora.downloads import FetchSettings
from longtail.runtime.locations import files_under, project_path
from longtail.runtime.params import Settings

FieldNames = Literal["tweet", "post"]


@dataclass(frozen=True)
class Sources:
    """Where to look for tweets that the store lacks."""

    archives: Sequence[Path] = ()
    max_posts: int = 0
    field_names: FieldNames = "tweet"


class HydrateSettings(Settings):
    archives: list[str]
    max_posts: NonNegativeInt
    min_coverage: float = Field(ge=0, le=1)
    field_names: FieldNames

    def sources(self, fetch: FetchSettings, already_asked: int = 0) -> Sources:
        archives = [*map(project_path, self.archives), *mirrored_archives(fetch)]
        return Sources(archives, max(0, self.max_posts - already_asked), self.field_names)


def mirrored_archives(fetch: FetchSettings) -> list[Path]:
    folders = (mirror / "archives" for mirror in fetch.mirror_folders())
    return [folder for folder in folders if folder.is_dir() and files_under(folder)]
