import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from longtail.cli import options
from longtail.runtime.errors import LongtailError


def hydrate(
    source: Annotated[Path, Argument(metavar="IDS", help="A file of tweet IDs, or - for stdin.")],
    output: Annotated[Path, Option("--output", "-o", help="The JSON Lines file to write.")],
    archive: Annotated[
        list[Path] | None, Option(help="A file or folder of tweets that you hold. Repeatable.")
    ] = None,
    max_posts: options.MaxPosts = 0,
    field_names: options.FieldNames = "tweet",
    id_column: options.IdColumn = None,
    file_format: options.Format = "auto",
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Find tweets' text by ID: in your store, then in archives, then at the X API.

    The X API, which charges for each tweet, is used only with X_BEARER_TOKEN and --max-posts.
    Tweets are stored as they arrive, so running the command again resumes without paying twice.
    --id-column, --format, --encoding and --sheet describe IDS, and not the archives.

    Example: longtail hydrate ids.csv -o tweets.jsonl --archive old.jsonl.gz --max-posts 1000
    """
    import numpy as np

    from longtail.corpora.hydration.answers import Status
    from longtail.corpora.hydration.hydrate import hydrated
    from longtail.corpora.hydration.readers import read_ids
    from longtail.corpora.hydration.remedies import command_remedies
    from longtail.corpora.hydration.settings import Sources
    from longtail.corpora.tables.files import data_files, refuse_overwriting
    from longtail.corpora.tables.layout import Layout
    from longtail.projects.tracking import keep_out_of_git
    from longtail.runtime.outputs import atomic_file

    files, archives = data_files([source]), archive or []
    data_files(archives)  # a mistyped archive fails now, whether or not it is needed
    refuse_overwriting(output, [source, *archives])
    if output.is_dir() or output.suffix.lower() not in ("", ".jsonl", ".ndjson", ".json"):
        raise LongtailError(f"cannot write JSON Lines to {output}; name a .jsonl file")
    with command_remedies():
        ids = read_ids(files, Layout({"id": id_column}, file_format, encoding, sheet))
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
