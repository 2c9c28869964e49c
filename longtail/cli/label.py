from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import longtail
from longtail.cli import options
from longtail.runtime.errors import LongtailError


def label(
    model_folder: options.ModelFolder,
    sources: options.Inputs,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the shards.")],
    engine: Annotated[Literal["exact"], Option(help="exact runs the model as trained.")] = "exact",
    shard_size: Annotated[int, Option(min=1, max=1_000_000, help="Rows in a shard.")] = 50_000,
    keep_columns: options.KeepColumns = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace shards from another model or input.")
    ] = False,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    file_format: options.Format = "auto",
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Label any number of tweets into Parquet shards. Run it again to resume.

    Example: longtail label models/teacher january.jsonl.gz february.jsonl.gz -o labelled
    """
    from longtail.corpora.tables.files import refuse_overwriting
    from longtail.corpora.tables.layout import Layout
    from longtail.corpora.tables.reader import read_tweets
    from longtail.runtime.fingerprints import files_fingerprint
    from longtail.scoring.labelling import label_into

    refuse_overwriting(output, sources)
    for source in sources:
        if source.match("part-*.parquet") and source.resolve().parent == output.resolve():
            raise LongtailError(f"{source} is an input, which would be lost; choose another folder")
    layout = Layout({"text": text_column, "id": id_column}, file_format, encoding, sheet)
    tables = read_tweets(sources, layout, shard_size, keep_columns)
    model = longtail.load(model_folder, device=device, precision=precision)
    label_into(output, model, files_fingerprint(model_folder), tables, overwrite=overwrite)
