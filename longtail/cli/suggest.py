from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import longtail
from longtail.cli import options
from longtail.runtime.errors import LongtailError


def suggest(
    model_folder: options.ModelFolder,
    pools: Annotated[list[Path], Argument(metavar="POOL...", help=options.FILES)],
    count: Annotated[int, Option("--count", "-n", help="How many posts to choose.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A .csv or .xlsx file, or .json for Label Studio."),
    ] = None,
    labelled: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Posts to leave out, such as your labels folder. Repeatable."),
    ] = None,
    random_share: Annotated[
        float, Option(min=0, max=1, help="The share drawn at random, which may be tested on.")
    ] = 0.1,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    file_format: options.Format = "auto",
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Choose the posts most worth labelling next: uncertain, varied and new.

    Fill in the column label, and put the file in your labels folder as it is.

    Example: longtail suggest models/teacher backlog.csv -n 200 --labelled labels -o week-2.xlsx
    """
    from longtail.corpora.tables.layout import Layout
    from longtail.corpora.tables.reader import read_tweets
    from longtail.projects.tracking import keep_out_of_git
    from longtail.runtime.console import log, progress
    from longtail.scoring.model import CHUNK, CHUNK_CHARACTERS
    from longtail.selecting import files, suggesting
    from longtail.text.language_detection import warn_of_other_language

    files.check_output(output, pools, tasks=True)
    layout = Layout({"text": text_column, "id": id_column}, file_format, encoding, sheet)
    tables = read_tweets(pools, layout, CHUNK, characters=CHUNK_CHARACTERS)
    seen = files.labelled_keys(model_folder, labelled or [], layout)
    model = longtail.load(model_folder, device=device, precision=precision)
    tables = warn_of_other_language(tables, model.description.language)
    with progress("reading the pool", "tweets") as bar:
        chosen, counts = suggesting.suggest(
            model, tables, count, seen, random_share=random_share, seed=seed, on_read=bar.update
        )
    read = f"{counts.total():,} rows, of which {counts['labelled']:,} are labelled already"
    if not len(chosen):
        raise LongtailError(f"the pool has nothing new among its {read}; give another")
    keep_out_of_git(output)
    files.write_suggestions(chosen, output)
    drawn = chosen["selection"].to_pylist().count("random")
    log.info("chose %d posts, %d of them at random, from %s", len(chosen), drawn, read)
    if len(chosen) < count:
        log.warning("warning: the pool has only %d distinct new posts", len(chosen))
