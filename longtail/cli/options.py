"""The options that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from longtail.core.errors import LongtailError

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


LabelColumn = Annotated[
    list[str] | None,
    Option(help="The label's column, if its name is unusual. Repeat it to join several."),
]
LabelMap = Annotated[
    list[str] | None,
    Option(metavar="LABEL=CLASS", help="Rename or merge; LABEL= leaves it out. Repeatable."),
]
JoinLabels = Annotated[
    Literal["any", "votes"], Option(help="Several labels are 0/1 flags, or annotators' votes.")
]
Cutoff = Annotated[
    float | None, Option(help="The lowest score that counts, if labels are scores. [default: 0.5]")
]
FilePerAnnotator = Annotated[
    bool, Option("--file-per-annotator", help="Count each file's label as a vote.")
]
OwnSplit = Annotated[bool, Option(help="Use the split that a column or the files' names state.")]
SplitColumn = Annotated[str | None, Option(help="The column that says train or test.")]

# Each option's name is its key in the `data` block, but for `file_format`.
_DEFAULTS = {
    **dict.fromkeys(("label_column", "label_map", "cutoff", "split_column", "sheet")),
    **dict.fromkeys(("text_column", "id_column", "author_column", "date_column", "language")),
    **{"join_labels": "any", "file_per_annotator": False, "own_split": True},
    **{"file_format": "auto", "encoding": "utf-8"},
}


def default(key: str) -> Any:
    """An option's default from the shipped params.yaml, read only once it is used or shown."""

    class Default:
        def __call__(self) -> Any:
            from longtail.core.params import Params
            from longtail.core.paths import shipped

            value = Params(shipped("params.yaml")).get(key, object)
            return "none" if value is None else value

        def __str__(self) -> str:
            return str(self())

    return Default()


def data_keys(options: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of the `data` block that differ from their defaults, among a command's options."""
    given = {
        "format" if name == "file_format" else name: options[name]
        for name, default in _DEFAULTS.items()
        if options.get(name, default) not in (default, [])
    }
    if isinstance(columns := given.get("label_column"), list) and len(columns) == 1:
        given["label_column"] = columns[0]
    if "label_map" in given:
        given["label_map"] = dict(map(_mapping, given["label_map"]))
    return given


def _mapping(written: str) -> tuple[str, str | None]:
    label, equals, name = written.rpartition("=")
    if not (equals and label):
        raise LongtailError(f"--label-map: got {written!r}; write it as racism=hate")
    return label, name or None
