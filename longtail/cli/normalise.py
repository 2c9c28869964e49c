import sys
from typing import Annotated, Literal

from typer import Option

from longtail.cli import options


def normalise(
    source: options.Input,
    profile: Annotated[
        Literal["long_tail", "offenseval", "light", "robust", "plain"],
        Option(help="See docs/models.md."),
    ] = "long_tail",
    text_column: options.TextColumn = None,
    file_format: options.Format = "auto",
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Print each tweet, normalised, on a line of its own.

    Example: echo "Sooo good #BuildBridges" | longtail normalise - --profile long_tail
    """
    from longtail.corpora.tables.files import data_files
    from longtail.corpora.tables.layout import Layout
    from longtail.corpora.tables.reader import read_rows
    from longtail.text.normalising.profiles import normaliser

    layout = Layout({"text": text_column}, file_format, encoding, sheet)
    for file in data_files([source]):
        for row in read_rows(file, layout, wanted=()):
            sys.stdout.write(normaliser(profile)(row.values["text"]) + "\n")
