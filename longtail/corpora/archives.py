"""Finding tweets' text by ID in the archives that a researcher holds."""

from collections.abc import Iterable, Set
from pathlib import Path

from longtail.corpora.tables.reader import Layout, data_files, read_rows
from longtail.runtime.locations import project_path
from longtail.runtime.params import Settings


class HydrateSettings(Settings):
    archives: list[str]

    def archive_paths(self, mirrors: Iterable[Path]) -> list[Path]:
        mirrored = (mirror / "archives" for mirror in mirrors)
        present = (folder for folder in mirrored if folder.is_dir() and any(folder.iterdir()))
        return [*map(project_path, self.archives), *present]


def find_texts(ids: Set[str], archives: Iterable[Path]) -> dict[str, str]:
    """The text of each ID that an archive holds; the first archive to hold one wins."""
    found: dict[str, str] = {}
    for file in data_files(archives):
        for row in read_rows(file, Layout(), needed=("id", "text"), wanted=()):
            if row.values["id"] in ids and row.values["text"].strip():
                found.setdefault(row.values["id"], row.values["text"])
    return found
