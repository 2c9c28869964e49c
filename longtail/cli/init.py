import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from longtail.cli import options
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError


def init(
    folder: Annotated[
        Path | None,
        Argument(metavar="DIR", help="The project's folder; with --upgrade, this one if left out."),
    ] = None,
    data: Annotated[
        Path | None,
        Option(metavar="FILE", help="Your labelled posts, a file or folder, in place of OLID."),
    ] = None,
    hate_class: Annotated[
        list[str] | None, Option(help="A hateful label, if the names do not tell. Repeatable.")
    ] = None,
    upgrade: Annotated[
        bool, Option("--upgrade", help="Bring an existing project up to the installed release.")
    ] = False,
    label_column: Annotated[
        str | None, Option(help="The label's column, if its name is unusual.")
    ] = None,
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    author_column: Annotated[str | None, Option(help="The author's column, likewise.")] = None,
    date_column: Annotated[str | None, Option(help="The date's column, likewise.")] = None,
    file_format: options.Format = "auto",
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Make a Git and DVC project that runs the pipeline with the installed longtail.

    Example: longtail init moderation --data labelled.csv --hate-class hate
    """
    from longtail.projects import creating, upgrading

    given = {
        "hate_classes": hate_class,
        "label_column": label_column,
        "text_column": text_column,
        "id_column": id_column,
        "author_column": author_column,
        "date_column": date_column,
        "format": None if file_format == "auto" else file_format,
        "encoding": None if encoding == "utf-8" else encoding,
        "sheet": sheet,
    }
    given = {key: value for key, value in given.items() if value}
    if given and not data:
        raise LongtailError("those options describe a file of yours; name it with --data")
    if upgrade:
        if data:
            raise LongtailError("--upgrade keeps the project's data; change that in params.yaml")
        folder = folder or Path()
        added = upgrading.upgrade(folder)
        log.info("upgraded %s; new settings: %s", folder, ", ".join(added) or "none")
        log.info("Read `git diff` there, then run `dvc repro` and commit.")
        return
    if not folder:
        raise LongtailError("name the new project's folder, as in: longtail init moderation")
    if data:
        from longtail.projects.own_data import check_labelled_file

        check_labelled_file(data.absolute(), given)
    creating.create(folder, data, given)
    log.info("made the project. Next: cd %s && dvc repro", shlex.quote(str(folder)))
