from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import longtail
from longtail.cli import options
from longtail.runtime.errors import LongtailError

_EXPLAINED_AT_ONCE = 256  # rows; explaining is slow, and progress should show


def predict(
    model_folder: options.ModelFolder,
    source: Annotated[Path | None, Argument(metavar="[INPUT]", help=options.FILES)] = None,
    texts: Annotated[
        list[str] | None, Option("--text", help="A text to score in place of INPUT. Repeatable.")
    ] = None,
    output: options.Output = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the words that drove each label, with their weights.")
    ] = False,
    keep_columns: options.KeepColumns = False,
    device: options.Device = "auto",
    precision: options.Precision = "fp32",
    text_column: options.TextColumn = None,
    id_column: options.IdColumn = None,
    file_format: options.Format = "auto",
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
    threshold: options.Threshold = None,
) -> None:
    """Give each tweet a label and a probability for each class, in the input's order.

    Without --output, CSV goes to stdout.

    Example: longtail predict models/teacher tweets.csv -o predictions.csv

    Example: longtail predict models/teacher --text "what a clown" --explain
    """
    if (source is None) == (texts is None):
        raise LongtailError("give either INPUT (a file, or - for stdin) or --text")

    from longtail.corpora.tables.files import refuse_overwriting
    from longtail.corpora.tables.layout import Layout
    from longtail.corpora.tables.reader import given_tweets, read_tweets
    from longtail.corpora.tables.writer import check_target, write_tables
    from longtail.projects.tracking import keep_out_of_git
    from longtail.runtime.console import progress
    from longtail.scoring import explaining
    from longtail.scoring.model import CHUNK, CHUNK_CHARACTERS
    from longtail.scoring.predictions import predict_table
    from longtail.text.language_detection import warn_of_other_language

    check_target(output)
    if output:
        refuse_overwriting(output, [source, model_folder] if source else [model_folder])
    if source:
        layout = Layout({"text": text_column, "id": id_column}, file_format, encoding, sheet)
        size = _EXPLAINED_AT_ONCE if explain else CHUNK
        tables = read_tweets([source], layout, size, keep_columns, characters=CHUNK_CHARACTERS)
    else:
        tables = iter([given_tweets(texts or [], keep_columns)])
    model = longtail.load(model_folder, device=device, precision=precision)
    model = model if threshold is None else model.with_threshold(threshold)
    tables = warn_of_other_language(tables, model.description.language)

    def explanations(texts: list[str]) -> list[str]:
        return list(map(explaining.as_text, explaining.explain(model, texts)))

    others = {"explanation": explanations} if explain else {}
    keep_out_of_git(output)
    with progress("scoring", "tweets") as bar:
        predictions = (predict_table(model, table, bar.update, **others) for table in tables)
        nothing = predict_table(model, given_tweets([], False), bar.update, **others)
        write_tables(predictions, nothing, output)
