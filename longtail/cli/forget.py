from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from longtail.cli import options
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError

_EDITED = "kept %s edited tweets; to buy their new text, run this with --recheck and --max-posts"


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

    IDS may be the results of X's batch compliance. Only the tweets that those say to delete are
    forgotten, and --recheck then asks only for the new text of the edited ones.

    Example: longtail forget --recheck --max-posts 5000
    """
    from longtail.corpora.hydration.compliance import read_forget_list
    from longtail.corpora.hydration.forgetting import forget_gone, forget_ids, forget_tweets
    from longtail.corpora.hydration.remedies import command_remedies
    from longtail.corpora.tables.files import data_files
    from longtail.corpora.tables.layout import Layout

    if not source and not recheck:
        raise LongtailError("nothing to forget; name a file of IDs, or pass --recheck")
    if not recheck and (max_posts or field_names != "tweet"):
        log.warning("warning: --max-posts and --field-names have no effect without --recheck")
    layout = Layout({"id": id_column}, file_format, encoding, sheet)
    if not source and layout != Layout({"id": None}):
        log.warning("warning: the options that describe a file have no effect without IDS")
    with command_remedies():
        tweets = read_forget_list(data_files([source] if source else []), layout)
    count = forget_tweets(tweets.gone)
    if recheck:
        ids = tweets.listed + tweets.edited if source else None
        count += forget_gone(ids, max_posts, field_names)
    else:
        count += forget_ids(tweets.listed)
    log.info("forgot %s tweets", f"{count:,}")
    for number, note in (
        (tweets.scrubbed, "kept %s tweets that lost only their location, which is never stored"),
        (0 if recheck else len(tweets.edited), _EDITED),
        (tweets.invalid, "skipped %s rows that X calls invalid IDs"),
    ):
        if number:
            log.info(note, f"{number:,}")
    if count:
        log.info("Copies may remain in outputs, DVC caches and remotes: see docs/hydration.md.")
