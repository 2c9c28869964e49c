"""The `hydrate` block."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt

from longtail.core.params import Settings
from longtail.core.paths import files_under, project_path
from longtail.datasets.catalogue import DATA_SETS
from longtail.datasets.downloads import FetchSettings

FieldNames = Literal["tweet", "post"]
_PRICE = 0.005  # US dollars for each post returned


def cost(posts: int) -> str:
    """The highest possible price of this many posts, rounded up to a cent."""
    return f"${-(-posts * round(_PRICE * 1000) // 10) / 100:,.2f}"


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


def may_need_text(sets: Iterable[str]) -> bool:
    """Whether any of the named sets may list only IDs, as a set of the user's own can."""
    return not all(name in DATA_SETS and DATA_SETS[name].has_text for name in sets)


def mirrored_archives(fetch: FetchSettings) -> list[Path]:
    folders = (mirror / "archives" for mirror in fetch.mirror_folders())
    return [folder for folder in folders if folder.is_dir() and files_under(folder)]
