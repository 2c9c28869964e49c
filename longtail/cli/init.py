"""The command that makes or upgrades a project: init."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from longtail.cli import options
from longtail.cli.options import DataOptions
from longtail.core.console import log
from longtail.core.errors import LongtailError

_COLUMNS = ("label_column", "text_column", "id_column", "author_column", "date_column")


@options.taking("language", *options.LABELS, before="start_from")
@options.taking(*_COLUMNS, *options.FORMAT, before="test_data")
def init(
    folder: Annotated[
        Path | None,
        Argument(metavar="DIR", help="The project's folder; with --upgrade, this one if left out."),
    ] = None,
    data: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Your labelled posts, a file or folder. Repeatable."),
    ] = None,
    hate_class: options.HateClasses = None,
    upgrade: Annotated[
        bool, Option("--upgrade", help="Bring an existing project up to the installed release.")
    ] = False,
    test_data: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Your test set. Repeatable.")
    ] = None,
    training_only_data: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Posts never to validate or test on. Repeatable."),
    ] = None,
    dvc_add: Annotated[
        bool, Option("--dvc-add", help="Copy the data into the project, and track it with DVC.")
    ] = False,
    start_from: Annotated[
        Path | None, Option(metavar="MODEL", help="A model for the teacher to begin from.")
    ] = None,
    arch: Annotated[
        str | None, Option(help="The architecture to begin with; linear is the quickest.")
    ] = None,
    **described: Any,
) -> None:
    """Make a Git and DVC project that runs the pipeline with the installed longtail.

    Example: longtail init moderation --data labelled.csv --hate-class hate
    """
    given = DataOptions(**described).changes()
    if hate_class:
        given["hate_classes"] = hate_class

    from longtail import project
    from longtail import upgrade as upgrading

    paths = {"path": data, "test_path": test_data, "training_only_path": training_only_data}
    files = {key: named for key, named in paths.items() if named}
    if (given or files or dvc_add) and not data:
        raise LongtailError("those options describe a file of yours; name it with --data")
    if upgrade:
        if data or start_from or arch:
            raise LongtailError(
                "--upgrade keeps the project's settings; change them in params.yaml"
            )
        folder = folder or Path()
        added = upgrading.upgrade(folder)
        log.info("upgraded %s; new settings: %s", folder, ", ".join(added) or "none")
        log.info("Read `git diff` there, then run `dvc repro` and commit.")
        return
    if not folder:
        raise LongtailError("name the new project's folder, as in: longtail init moderation")
    if files:
        from longtail.datasets.preview import check_labelled_files
        from longtail.datasets.tables.files import natural_sort_key

        # In params.yaml a later entry wins, and a shell lists week-10 before week-9.
        for named in files.values():
            if named == sorted(named):
                named.sort(key=natural_sort_key)
        check_labelled_files(files, given)
    project.create(folder, files, given, dvc_add=dvc_add, start_from=start_from, arch=arch)
    log.info("made the project. Next: cd %s && dvc repro", shlex.quote(str(folder)))
