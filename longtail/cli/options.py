"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

FILES = "CSV, TSV, JSON Lines, Parquet, Excel or plain lines; a folder or zip; - for stdin."

ModelFolder = Annotated[Path, Argument(metavar="MODEL", help="A model folder.")]
Input = Annotated[Path, Argument(metavar="INPUT", help=FILES)]
Output = Annotated[
    Path | None, Option("--output", "-o", help="A .csv, .tsv, .jsonl, .parquet or .xlsx file.")
]
Threshold = Annotated[
    float | None, Option(help="The threshold for hate, in place of the model's own.")
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="For the random choices.")]

Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Precision = Annotated[
    Literal["auto", "fp32", "bf16", "fp16"],
    Option(help="auto picks the fastest that the device supports."),
]
KeepColumns = Annotated[
    bool, Option("--keep-columns", help="Copy the input's columns to the output, as text.")
]

TextColumn = Annotated[str | None, Option(help="The text's column, if its name is unusual.")]
IdColumn = Annotated[str | None, Option(help="The ID's column, if its name is unusual.")]
Format = Annotated[
    Literal["auto", "csv", "jsonl", "parquet", "excel", "lines"],
    Option("--format", help="The input's format; csv covers any separator."),
]
Sheet = Annotated[str | None, Option(help="The Excel sheet, if several hold tweets.")]
Encoding = Annotated[str, Option(help="The input's encoding.")]

MaxPosts = Annotated[
    int, Option(min=0, help="The most IDs to ask the X API for, at up to $0.005 each.")
]
FieldNames = Annotated[
    Literal["tweet", "post"], Option(help="Which spelling of its field names to send the X API.")
]
