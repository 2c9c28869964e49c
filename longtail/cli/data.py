"""The commands that work on data: hydrate, forget, normalise, suggest and audit."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import longtail
from longtail.cli import options
from longtail.cli.options import DataOptions
from longtail.core.console import log, progress
from longtail.core.errors import LongtailError
from longtail.core.files import atomic_file
from longtail.core.paths import keep_out_of_git

_EDITED = "kept %s edited tweets; to buy their new text, run this with --recheck and --max-posts"


@options.taking("id_column", *options.FORMAT)
def hydrate(
    source: Annotated[Path, Argument(metavar="IDS", help="A file of tweet IDs, or - for stdin.")],
    output: Annotated[Path, Option("--output", "-o", help="The JSON Lines file to write.")],
    archive: Annotated[
        list[Path] | None, Option(help="A file or folder of tweets that you hold. Repeatable.")
    ] = None,
    max_posts: options.MaxPosts = 0,
    field_names: options.FieldNames = "tweet",
    **described: Any,
) -> None:
    """Find tweets' text by ID: in your store, then in archives, then at the X API.

    The X API, which charges for each tweet, is used only with X_BEARER_TOKEN and --max-posts.
    Tweets are stored as they arrive, so running the command again resumes without paying twice.
    --id-column, --format, --encoding and --sheet describe IDS, and not the archives.

    Example: longtail hydrate ids.csv -o tweets.jsonl --archive old.jsonl.gz --max-posts 1000
    """
    import numpy as np

    from longtail.datasets.hydration.lookup import command_remedies, hydrated, read_ids
    from longtail.datasets.hydration.settings import Sources
    from longtail.datasets.hydration.store import Status
    from longtail.datasets.tables.files import data_files, refuse_overwriting

    files, archives = data_files([source]), archive or []
    data_files(archives)  # a mistyped archive fails now, whether or not it is needed
    refuse_overwriting(output, [source, *archives])
    if output.is_dir() or output.suffix.lower() not in ("", ".jsonl", ".ndjson", ".json"):
        raise LongtailError(f"cannot write JSON Lines to {output}; name a .jsonl file")
    with command_remedies():
        ids = read_ids(files, DataOptions(**described).layout())
    if not len(ids):
        raise LongtailError(f"{source} holds no IDs; check the file")
    ids = ids[np.sort(np.unique(ids, return_index=True)[1])]
    keep_out_of_git(output)
    with (
        atomic_file(output) as path,
        path.open("w", encoding="utf-8") as stream,
        hydrated(ids, Sources(archives, max_posts, field_names)) as results,
    ):
        if not results.counts()["found"] and output.is_file() and output.stat().st_size:
            raise LongtailError(
                f"no tweet was found, so {output} is left as it was; pass --archive, or allow the "
                "X API with X_BEARER_TOKEN and --max-posts"
            )
        encode = json.JSONEncoder(ensure_ascii=False).encode
        for lookup in results.get(ids):
            if lookup.status == Status.FOUND:
                author = {"author_id": lookup.author} if lookup.author else {}
                stream.write(encode({"id": str(lookup.id), "text": lookup.text, **author}) + "\n")


@options.taking("id_column", *options.FORMAT)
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
    **described: Any,
) -> None:
    """Erase tweets from your store, and never hydrate them again, even from an archive.

    IDS may be the results of X's batch compliance. Only the tweets that those say to delete are
    forgotten, and --recheck then asks only for the new text of the edited ones.

    Example: longtail forget --recheck --max-posts 5000
    """
    from longtail.datasets.hydration import compliance
    from longtail.datasets.hydration.lookup import command_remedies
    from longtail.datasets.tables.files import data_files

    if not source and not recheck:
        raise LongtailError("nothing to forget; name a file of IDs, or pass --recheck")
    if not recheck and (max_posts or field_names != "tweet"):
        log.warning("warning: --max-posts and --field-names have no effect without --recheck")
    layout = DataOptions(**described).layout()
    if not source and layout != DataOptions().layout():
        log.warning("warning: the options that describe a file have no effect without IDS")
    with command_remedies():
        tweets = compliance.read_forget_list(data_files([source] if source else []), layout)
    count = compliance.forget_tweets(tweets.gone)
    if recheck:
        ids = tweets.listed + tweets.edited if source else None
        count += compliance.forget_gone(ids, max_posts, field_names)
    else:
        count += compliance.forget_ids(tweets.listed)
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


@options.taking("text_column", *options.FORMAT)
def normalise(
    source: options.Input,
    profile: Annotated[
        Literal["long_tail", "offenseval", "light", "robust", "plain"],
        Option(help="See docs/models.md."),
    ] = "long_tail",
    **described: Any,
) -> None:
    """Print each tweet, normalised, on a line of its own.

    Example: echo "Sooo good #BuildBridges" | longtail normalise - --profile long_tail
    """
    from longtail.datasets.tables.files import data_files
    from longtail.datasets.tables.reader import read_rows
    from longtail.text.profiles import normaliser

    layout = DataOptions(**described).layout()
    for file in data_files([source]):
        for row in read_rows(file, layout, wanted=()):
            sys.stdout.write(normaliser(profile)(row.values["text"]) + "\n")


@options.opening_model
@options.taking(*options.POSTS)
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
    **described: Any,
) -> None:
    """Choose the posts most worth labelling next: uncertain, varied and new.

    Fill in the labels, and put the file in your labels folder as it is.

    Example: longtail suggest models/teacher backlog.csv -n 200 --labelled labels -o week-2.xlsx
    """
    from longtail import active_learning
    from longtail.datasets.tables.reader import read_tweets
    from longtail.models.model import CHUNK, CHUNK_CHARACTERS
    from longtail.text.language import warn_of_other_language

    active_learning.check_output(output, pools, tasks=True)
    layout = DataOptions(**described).layout()
    tables = read_tweets(pools, layout, CHUNK, characters=CHUNK_CHARACTERS)
    seen = active_learning.labelled_keys(model_folder, labelled or [], layout)
    model = longtail.load(model_folder, device=device, precision=precision)
    tables = warn_of_other_language(tables, model.description.languages)
    with progress("reading the pool", "tweets") as bar:
        chosen, counts = active_learning.suggest(
            model, tables, count, seen, random_share=random_share, seed=seed, on_read=bar.update
        )
    read = f"{counts.total():,} rows, of which {counts['labelled']:,} are labelled already"
    if not len(chosen):
        raise LongtailError(f"the pool has nothing new among its {read}; give another")
    keep_out_of_git(output)
    active_learning.write_suggestions(chosen, output, model.description)
    drawn = chosen["selection"].to_pylist().count("random")
    log.info("chose %d posts, %d of them at random, from %s", len(chosen), drawn, read)
    if len(chosen) < count:
        log.warning("warning: the pool has only %d distinct new posts", len(chosen))


@options.taking("label_column", *options.LABELS, *options.POSTS)
def audit(
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Labelled files or folders.")],
    output: options.Output = None,
    arch: Annotated[str, Option(help="The architecture that judges the labels.")] = "linear",
    folds: Annotated[int, Option(min=2, max=20, help="How many models to train.")] = 5,
    seed: options.Seed = 0,
    **described: Any,
) -> None:
    """List the labels that are most likely to be wrong, the likeliest first.

    Each post is judged by a model that did not train on it. At most a fifth of a class is listed,
    besides near-duplicates with different labels.

    Example: longtail audit labels -o doubtful.csv
    """
    given = DataOptions(**described).changes()

    from longtail import active_learning
    from longtail.api import read_settings
    from longtail.datasets.gold import file_settings, naming_options, read_posts
    from longtail.datasets.tables.writer import write_tables

    active_learning.check_output(output, data)
    params = read_settings(arch, {"seed": seed})
    with naming_options():
        settings = file_settings(data, given)
        doubtful = active_learning.audit(read_posts(settings), settings, params, folds)
    keep_out_of_git(output)
    write_tables(iter([]), doubtful, output)
    conflicts = sum(map(bool, doubtful["conflicts_with"].to_pylist()))
    log.info(
        "%d doubtful labels, of which %d differ from a near-duplicate's", len(doubtful), conflicts
    )
