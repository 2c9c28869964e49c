"""The options that several commands share."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from longtail.core.errors import LongtailError

if TYPE_CHECKING:
    from longtail.datasets.tables.files import Layout

FILES = "CSV, TSV, JSON Lines, Parquet, Excel or plain lines; a folder or zip; - for stdin."

ModelFolder = Annotated[
    Path, Argument(metavar="MODEL", help="A model folder, or a Hugging Face classifier's name.")
]
Input = Annotated[Path, Argument(metavar="INPUT", help=FILES)]
Output = Annotated[
    Path | None, Option("--output", "-o", help="A .csv, .tsv, .jsonl, .parquet or .xlsx file.")
]
Threshold = Annotated[
    float | None, Option(help="The threshold for hate, in place of the model's own.")
]
HateClasses = Annotated[
    list[str] | None, Option(help="A hateful label, if the names do not tell. Repeatable.")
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

MaxPosts = Annotated[
    int, Option(min=0, help="The most IDs to ask the X API for, at up to $0.005 each.")
]
FieldNames = Annotated[
    Literal["tweet", "post"], Option(help="Which spelling of its field names to send the X API.")
]

# Groups of the fields of `DataOptions`.
FORMAT = ("file_format", "encoding", "sheet")
POSTS = ("text_column", "id_column", *FORMAT)
LABELS = ("label_map", "join_labels", "cutoff", "file_per_annotator", "own_split", "split_column")

_Command = Callable[..., None]


@dataclass(frozen=True)
class DataOptions:
    """The options that describe a user's file. Each is named for its key in the `data` block."""

    label_column: Annotated[
        list[str] | None,
        Option(help="The label's column, if its name is unusual. Repeat it for several."),
    ] = None
    label_map: Annotated[
        list[str] | None,
        Option(metavar="LABEL=CLASS", help="Rename or merge; LABEL= leaves it out. Repeatable."),
    ] = None
    cutoff: Annotated[
        float | None,
        Option(help="The lowest score that counts, if labels are scores. [default: 0.5]"),
    ] = None
    split_column: Annotated[str | None, Option(help="The column that says train or test.")] = None
    sheet: Annotated[str | None, Option(help="The Excel sheet, if several hold tweets.")] = None
    text_column: Annotated[
        str | None, Option(help="The text's column, if its name is unusual.")
    ] = None
    id_column: Annotated[str | None, Option(help="The ID's column, if its name is unusual.")] = None
    author_column: Annotated[str | None, Option(help="The author's column, likewise.")] = None
    date_column: Annotated[str | None, Option(help="The date's column, likewise.")] = None
    language: Annotated[
        list[str] | None,
        Option(metavar="CODE", help="The posts' languages, such as es or en,de. Repeatable."),
    ] = None
    join_labels: Annotated[
        Literal["any", "votes", "separate"],
        Option(help="Several labels become 1 if any is, are annotators' votes, or stay separate."),
    ] = "any"
    file_per_annotator: Annotated[
        bool, Option("--file-per-annotator", help="Count each file's label as a vote.")
    ] = False
    own_split: Annotated[
        bool, Option(help="Use the split that a column or the files' names state.")
    ] = True
    file_format: Annotated[
        Literal["auto", "csv", "jsonl", "parquet", "excel", "lines"],
        Option("--format", help="The input's format; csv covers any separator."),
    ] = "auto"
    encoding: Annotated[str, Option(help="The input's encoding.")] = "utf-8"

    def layout(self) -> "Layout":
        from longtail.datasets.tables.files import Layout

        columns = {"text": self.text_column, "id": self.id_column}
        return Layout(columns, self.file_format, self.encoding, self.sheet)

    def changes(self) -> dict[str, Any]:
        """The keys of the `data` block that differ from their defaults."""
        given = {
            field.name.replace("file_format", "format"): value
            for field in fields(self)
            if (value := getattr(self, field.name)) not in (field.default, [])
        }
        if self.label_column and len(self.label_column) == 1:
            given["label_column"] = self.label_column[0]
        if self.language:
            codes = [code.strip() for written in self.language for code in written.split(",")]
            given["language"] = codes if codes[1:] else codes[0]
        if self.label_map:
            given["label_map"] = dict(map(_mapping, self.label_map))
        return given


def taking(*names: str, before: str | None = None) -> Callable[[_Command], _Command]:
    """Give a command these fields of `DataOptions` as options, which it receives in `**described`.

    The help lists them last, or `before` the parameter of that name.
    """

    def add(command: Any) -> _Command:
        shared = signature(DataOptions).parameters
        listed = [p for p in signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        place = [each.name for each in listed].index(before) if before else len(listed)
        listed[place:place] = [shared[name] for name in names]
        command.__signature__ = Signature(listed)  # which is what Typer reads
        return command

    return add


def opening_model(command: _Command) -> _Command:
    """Add --hate-class, and give the command an ordinary folder for whatever MODEL names."""

    @wraps(command)
    def opened(model_folder: Path, *others: Any, hate_class: Any = None, **named: Any) -> None:
        from longtail.models import classifiers

        command(classifiers.model_folder(model_folder, hate_class), *others, **named)

    kind = Parameter.POSITIONAL_OR_KEYWORD
    added = Parameter("hate_class", kind, default=None, annotation=HateClasses)
    opened.__signature__ = Signature([*signature(command).parameters.values(), added])  # type: ignore[attr-defined]
    return opened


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


def setting(written: str) -> tuple[str, Any]:
    """KEY=VALUE, with the value read as in params.yaml."""
    from longtail.core.params import read_yaml

    key, equals, value = written.partition("=")
    if not (equals and key):
        raise LongtailError(f"--set: got {written!r}; write it as epochs=3")
    return key, read_yaml(value.encode(), f"--set {key}", plain=True)


def _mapping(written: str) -> tuple[str, str | None]:
    label, equals, name = written.rpartition("=")
    if not (equals and label):
        raise LongtailError(f"--label-map: got {written!r}; write it as racism=hate")
    return label, name or None
