"""A project's `library` stage, which gives dvc.yaml a fixed path to the installed package."""

from pathlib import Path

from longtail.runtime.links import LIBRARY, LIBRARY_LINK
from longtail.runtime.outputs import atomic_folder, write_text


def link_library() -> None:
    # The link lies within the output, so that DVC's removing that cannot reach the package.
    with atomic_folder(Path(LIBRARY_LINK).parent) as folder:
        (folder / Path(LIBRARY_LINK).name).symlink_to(LIBRARY.resolve())
        write_text(
            folder / "README.txt", "A link to the installed package. DVC watches its files.\n"
        )


if __name__ == "__main__":
    link_library()
