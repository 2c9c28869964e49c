"""Letting DVC watch files that params.yaml names.

A dependency in dvc.yaml must exist, so it cannot be an optional setting, and a relative one breaks
under `dvc exp run --temp`. A stage depends instead on a fixed path that links to the user's files.
DVC hashes what a link points to, and removes only the link.
"""

from collections.abc import Sequence
from pathlib import Path

from longtail.runtime.errors import LongtailError
from longtail.runtime.locations import files_under

LIBRARY = Path(__file__).parents[1]
LIBRARY_LINK = "data/library/longtail"  # in a project that `longtail init` made


def check_library_link() -> None:
    """Refuse to run one copy of the library while DVC records the hashes of another."""
    link = Path(LIBRARY_LINK)
    if link.is_symlink() and link.resolve() != LIBRARY.resolve():
        raise LongtailError(
            f"this project watches the longtail in {link.readlink()}, but {LIBRARY} is running; "
            "run `dvc repro --force --single-item library`, or activate the other environment"
        )


def link_inputs(link: Path, paths: Sequence[Path]) -> None:
    """Make `link` change whenever one of `paths` does."""
    for path in paths:
        if not path.exists():
            raise LongtailError(f"{path} does not exist; correct the path in params.yaml")
    if not paths:
        link.write_text("none\n")  # DVC warns of an empty file
    elif len(paths) == 1:
        link.symlink_to(paths[0].resolve())
    else:
        # DVC does not follow a link to a folder from inside another folder.
        link.mkdir()
        for number, file in enumerate(file for path in paths for file in files_under(path)):
            (link / str(number)).symlink_to(file.resolve())
