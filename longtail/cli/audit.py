from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from longtail.cli import labelled_files, options


def audit(
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Labelled files or folders.")],
    output: options.Output = None,
    arch: Annotated[str, Option(help="The architecture that judges the labels.")] = "linear",
    folds: Annotated[int, Option(min=2, max=20, help="How many models to train.")] = 5,
    seed: options.Seed = 0,
    label_column: labelled_files.LabelColumn = None,
    label_map: labelled_files.LabelMap = None,
    join_labels: labelled_files.JoinLabels = "any",
    cutoff: labelled_files.Cutoff = None,
    file_per_annotator: labelled_files.FilePerAnnotator = False,
    own_split: labelled_files.OwnSplit = True,
    split_column: labelled_files.SplitColumn = None,
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    file_format: options.Format = "auto",
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """List the labels that are most likely to be wrong, the likeliest first.

    Each post is judged by a model that did not train on it. At most a fifth of a class is listed,
    besides near-duplicates with different labels.

    Example: longtail audit labels -o doubtful.csv
    """
    given = labelled_files.data_keys(locals())

    from longtail.corpora.labelled_posts import file_settings, naming_options, read_posts
    from longtail.corpora.tables.writer import write_tables
    from longtail.packaging.fitting import read_settings
    from longtail.projects.tracking import keep_out_of_git
    from longtail.runtime.console import log
    from longtail.selecting import auditing, files

    files.check_output(output, data)
    params = read_settings(arch, {"seed": seed})
    with naming_options():
        settings = file_settings(data, given)
        doubtful = auditing.audit(read_posts(settings), settings, params, folds)
    keep_out_of_git(output)
    write_tables(iter([]), doubtful, output)
    conflicts = sum(map(bool, doubtful["conflicts_with"].to_pylist()))
    log.info(
        "%d doubtful labels, of which %d differ from a near-duplicate's", len(doubtful), conflicts
    )
