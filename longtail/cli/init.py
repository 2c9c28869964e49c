import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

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
        list[Path] | None,
        Option(metavar="FILE", help="Your labelled posts, a file or folder. Repeatable."),
    ] = None,
    hate_class: Annotated[
        list[str] | None, Option(help="A hateful label, if the names do not tell. Repeatable.")
    ] = None,
    upgrade: Annotated[
        bool, Option("--upgrade", help="Bring an existing project up to the installed release.")
    ] = False,
    label_column: Annotated[
        list[str] | None,
        Option(help="The label's column, if its name is unusual. Repeat it to join several."),
    ] = None,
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
    label_map: Annotated[
        list[str] | None,
        Option(metavar="LABEL=CLASS", help="Rename or merge; LABEL= leaves it out. Repeatable."),
    ] = None,
    join_labels: Annotated[
        Literal["any", "votes"], Option(help="Several labels are 0/1 flags, or annotators' votes.")
    ] = "any",
    cutoff: Annotated[
        float | None, Option(help="The lowest score that counts, if labels are scores. [0.5]")
    ] = None,
    file_per_annotator: Annotated[
        bool, Option("--file-per-annotator", help="Count each file's label as a vote.")
    ] = False,
    own_split: Annotated[
        bool, Option(help="Use the split that a column or the files' names state.")
    ] = True,
    split_column: Annotated[str | None, Option(help="The column that says train or test.")] = None,
) -> None:
    """Make a Git and DVC project that runs the pipeline with the installed longtail.

    Example: longtail init moderation --data labelled.csv --hate-class hate
    """
    from longtail.corpora.classes import listed
    from longtail.projects import creating, upgrading

    data, label_column = listed(data), listed(label_column)  # a program may pass just one
    given: dict[str, Any] = {
        "language": language,
        "hate_classes": hate_class,
        "label_column": label_column[0] if label_column and not label_column[1:] else label_column,
        "label_map": dict(map(_mapping, label_map or ())) or None,
        "join_labels": None if join_labels == "any" else join_labels,
        "cutoff": cutoff,
        "file_per_annotator": file_per_annotator or None,
        "own_split": None if own_split else False,
        "split_column": split_column,
        "text_column": text_column,
        "id_column": id_column,
        "author_column": author_column,
        "date_column": date_column,
        "format": None if file_format == "auto" else file_format,
        "encoding": None if encoding == "utf-8" else encoding,
        "sheet": sheet,
    }
    given = {key: value for key, value in given.items() if value is not None}
    paths = {"path": data, "test_path": test_data, "training_only_path": training_only_data}
    files = {key: own for key, own in paths.items() if own}
    if (given or files or dvc_add) and not data:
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
    if files:
        from longtail.projects.own_data import check_labelled_files

        check_labelled_files(files, given)
    creating.create(folder, files, given, dvc_add=dvc_add)
    log.info("made the project. Next: cd %s && dvc repro", shlex.quote(str(folder)))


def _mapping(written: str) -> tuple[str, str | None]:
    label, equals, name = written.rpartition("=")
    if not (equals and label):
        raise LongtailError(f"--label-map: got {written!r}; write it as racism=hate")
    return label, name or None
