"""Labelled posts as plain lines: beside a file of labels, or in one file for each class."""

from collections.abc import Mapping
from pathlib import Path, PurePath

from longtail.corpora.tables.files import File, read_lines
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.reader import Row, read_rows
from longtail.runtime.errors import LongtailError

_MAPPING = "mapping.txt"  # TweetEval's names for its numbered labels


def label_file_name(name: str) -> str:
    """The labels of x_text.txt may be the lines of x_labels.txt, as in TweetEval."""
    return f"{name.removesuffix('text.txt')}labels.txt" if name.endswith("text.txt") else ""


def with_label_file(path: Path) -> list[Path]:
    labels = Path(label_file_name(str(path)))
    return [path, *([labels] if labels.is_file() else [])]


def companions(name: str, files: Mapping[str, File]) -> list[File]:
    """The file of labels that belongs to the file `name`, and then the nearest mapping, if any."""
    if label_file_name(name) not in files:
        return []
    mappings = (str(folder / _MAPPING) for folder in PurePath(name).parents)
    return [files[label_file_name(name)], *[files[m] for m in mappings if m in files][:1]]


def paired_rows(file: File, others: list[File], encoding: str) -> list[Row]:
    """The lines of `file`, with the labels that its `companions` give."""
    lines = Layout(file_format="lines", encoding=encoding)
    labels = [row.values["text"] for row in read_rows(others[0], lines)]
    rows = list(read_rows(file, lines))
    if any(labels[len(rows) :]) or any(row.values["text"] for row in rows[len(labels) :]):
        raise LongtailError(
            f"{file} has {len(rows)} lines and {others[0]} has {len(labels)}; "
            "give each tweet one label"
        )
    if others[1:]:
        pairs = (text.split(maxsplit=1) for _, text in read_lines(others[1], encoding))
        names = {"": ""} | {pair[0]: pair[-1].strip() for pair in pairs if pair}
        if unknown := [label for label in labels if label not in names]:
            raise LongtailError(
                f"{others[1]} has no name for the label {unknown[0][:40]!r}; add it"
            )
        labels = [names[label] for label in labels]
    return [
        with_label(row, label, others[0].name) for row, label in zip(rows, labels, strict=False)
    ]


def with_label(row: Row, label: str, source: str = "") -> Row:
    """`source` says where the label is from, if not from the row's own column."""
    column = source or row.roles.get("label", "label")
    values, roles = row.values | {"label": label}, row.roles | {"label": column}
    return Row(row.place, values, row.cells | {column: label}, roles)
