from pathlib import Path
from typing import Annotated

from typer import Option

import longtail
from longtail.cli import options


def predict(
    model_folder: options.ModelFolder,
    source: options.Input,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A .csv, .tsv, .jsonl, .parquet or .xlsx file."),
    ] = None,
    keep_columns: options.KeepColumns = False,
    device: options.Device = "auto",
    precision: options.Precision = "fp32",
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    file_format: options.Format = "auto",
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Give each tweet a label and a probability for each class, in the input's order.

    Without --output, CSV goes to stdout.

    Example: longtail predict models/teacher tweets.csv -o predictions.csv
    """
    import pyarrow as pa

    from longtail.corpora.tables.files import refuse_overwriting
    from longtail.corpora.tables.layout import Layout
    from longtail.corpora.tables.reader import read_tweets
    from longtail.corpora.tables.writer import check_target, write_tables
    from longtail.runtime.console import progress
    from longtail.scoring.model import CHUNK
    from longtail.scoring.predictions import predict_table

    check_target(output)
    if output:
        refuse_overwriting(output, [source])
    layout = Layout({"text": text_column, "id": id_column}, file_format, encoding, sheet)
    tables = read_tweets([source], layout, CHUNK, keep_columns)
    model = longtail.load(model_folder, device=device, precision=precision)
    nothing = pa.table(dict.fromkeys(["id", "text"], pa.array([], pa.string())))
    with progress("scoring", "tweets") as bar:
        predictions = (predict_table(model, table, bar.update) for table in tables)
        write_tables(predictions, predict_table(model, nothing, bar.update), output)
