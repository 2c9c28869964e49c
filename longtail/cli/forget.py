from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from longtail.cli import options
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError


def forget(
    source: Annotated[
        Path | None, Argument(metavar="[IDS]", help="A file of tweet IDs, or - for stdin.")
    ] = None,
    recheck: Annotated[
        bool,
        Option("--recheck", help="Ask X about IDS, or all stored tweets; forget only those gone."),
    ] = False,
    max_posts: options.MaxPosts = 0,
    field_names: options.FieldNames = "tweet",
    id_column: options.IdColumn = None,
    file_format: options.Format = "auto",
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Erase tweets from your store, and never hydrate them again, even from an archive.

    Example: longtail forget --recheck --max-posts 5000
    """
    from longtail.corpora.hydration.forgetting import forget_gone, forget_ids
    from longtail.corpora.hydration.readers import read_ids
    from longtail.corpora.tables.files import data_files
    from longtail.corpora.tables.layout import Layout

    layout = Layout({"id": id_column}, file_format, encoding, sheet)
    ids = read_ids(data_files([source]), layout).tolist() if source else None
    if recheck:
        count = forget_gone(ids, max_posts, field_names)
    elif ids is not None:
        count = forget_ids(ids)
    else:
        raise LongtailError("nothing to forget; name a file of IDs, or pass --recheck")
    log.info("forgot %s tweets", f"{count:,}")
    if count:
        log.info("Copies may remain in outputs, DVC caches and remotes: see docs/hydration.md.")
