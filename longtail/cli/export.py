from pathlib import Path
from typing import Annotated

from typer import Option

from longtail.cli import options
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError


def export(
    model_folder: options.ModelFolder,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The .onnx file; by default, named after the folder."),
    ] = None,
    check: Annotated[
        Path | None, Option(metavar="INPUT", help="Tweets of yours to compare the scores on, too.")
    ] = None,
    text_column: options.TextColumn = None,
    file_format: options.Format = "auto",
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Write a network as ONNX, if that gives the same scores as the original.

    Example: longtail export models/student -o student.onnx --check tweets.csv
    """
    target = output or Path(f"{model_folder.resolve().name}.onnx")
    if target.is_dir() or target.suffix.lower() != ".onnx":
        raise LongtailError(f"cannot write ONNX to {target}; name a file that ends in .onnx")

    from longtail.corpora.tables.layout import Layout
    from longtail.corpora.tables.reader import read_tweets
    from longtail.scoring import exporting
    from longtail.scoring.model import CHUNK

    layout = Layout({"text": text_column}, file_format, encoding, sheet)
    tables = read_tweets([check] if check else [], layout, CHUNK)
    count, gap = exporting.export(model_folder, target, (t["text"].to_pylist() for t in tables))
    log.info("wrote %s; on %s texts, no probability moved by over %.1g", target, f"{count:,}", gap)
    log.info(
        "It gives logits. You must still normalise, tokenise, calibrate and apply the thresholds: "
        "the model's README.md says how."
    )
