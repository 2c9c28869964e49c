"""The command that makes or upgrades a project: init."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from longtail.cli import options
from longtail.core.console import log
from longtail.core.errors import LongtailError


def init(
    folder: Annotated[
        Path | None,
        Argument(metavar="DIR", help="The project's folder; with --upgrade, this one if left out."),
    ] = None,
    data: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Your labelled posts, a file or folder. Repeatable."),
    ] = None,
    hate_class: Annotated[
        list[str] | None, Option(help="A hateful label, if the names do not tell. Repeatable.")
    ] = None,
    upgrade: Annotated[
        bool, Option("--upgrade", help="Bring an existing project up to the installed release.")
    ] = False,
    label_column: options.LabelColumn = None,
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    author_column: Annotated[str | None, Option(help="The author's column, likewise.")] = None,
    date_column: Annotated[str | None, Option(help="The date's column, likewise.")] = None,
    file_format: options.Format = "auto",
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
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
    language: Annotated[str | None, Option(help="The posts' language, such as es.")] = None,
    label_map: options.LabelMap = None,
    join_labels: options.JoinLabels = "any",
    cutoff: options.Cutoff = None,
    file_per_annotator: options.FilePerAnnotator = False,
    own_split: options.OwnSplit = True,
    split_column: options.SplitColumn = None,
    start_from: Annotated[
        Path | None, Option(metavar="MODEL", help="A model folder for the teacher to begin from.")
    ] = None,
) -> None:
    """Make a Git and DVC project that runs the pipeline with the installed longtail.

    Example: longtail init moderation --data labelled.csv --hate-class hate
    """
    given = options.data_keys(locals()) | ({"hate_classes": hate_class} if hate_class else {})

    from longtail import project
    from longtail import upgrade as upgrading

    paths = {"path": data, "test_path": test_data, "training_only_path": training_only_data}
    files = {key: named for key, named in paths.items() if named}
    if (given or files or dvc_add) and not data:
        raise LongtailError("those options describe a file of yours; name it with --data")
    if upgrade:
        if data or start_from:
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

        check_labelled_files(files, given)
    project.create(folder, files, given, dvc_add=dvc_add, start_from=start_from)
    log.info("made the project. Next: cd %s && dvc repro", shlex.quote(str(folder)))
