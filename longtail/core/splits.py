"""A data set's training, validation and test tweets, as stages pass them on."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from longtail.core.files import atomic_folder, read_json, write_json
from longtail.core.labels import COMBINED, LabelScheme, gravest, with_no_label

_INDEX = "splits.json"


@dataclass(frozen=True)
class Splits:
    """Each table has `id`, `text` and `label`; stages add columns.

    A set is a list of sources, and a single set is a list of one. A row's `label` is an index in
    the classes of its source's scheme.

    In a multi-label set the `classes` are labels, gravest first, and the tables have the
    `label_columns`. There `label` and `scheme` tell only of each post's gravest label.

    A combined set is multi-label, but each source and test set keeps its own classes in `label`
    and in `schemes`. Its tables also have `source`, the `passes` of an epoch over a row, and
    whether the source is `levelled`. Their `shares` are the truth, with guesses in some gaps.
    """

    name: str
    classes: list[str]
    hate_classes: list[str]
    training: pa.Table
    validation: pa.Table
    tests: dict[str, pa.Table]
    schemes: dict[str, LabelScheme] = field(default_factory=dict)
    multi_label: bool = False

    @property
    def label_names(self) -> list[str]:
        return with_no_label(self.classes, self.multi_label)

    def truth(self, table: pa.Table, column: str = "truth") -> np.ndarray:
        """(rows, labels) of a multi-label set: 1, 0, or NaN for a gap. Or its `shares`."""
        return as_matrix(table[column], len(self.classes))

    @property
    def tables(self) -> list[pa.Table]:
        return [self.training, self.validation, *self.tests.values()]

    @property
    def is_combined(self) -> bool:
        return self.name == COMBINED

    @property
    def scored_by_label(self) -> bool:
        """Whether posts are judged on each label. A combined set's are judged in their classes."""
        return self.multi_label and not self.is_combined

    @property
    def source_names(self) -> list[str]:
        """Every source, and in a combined set also each test set that is not named for one."""
        return list(self.schemes) or [self.name]

    def scheme(self, name: str) -> LabelScheme:
        """The classes in which a source or a test set is labelled and scored."""
        if self.schemes:
            return self.schemes[name]
        return LabelScheme.same_as_model(self.label_names, self.hate_classes)

    def sources(self, table: pa.Table) -> np.ndarray:
        """The name of each row's source. A single set is its own only source."""
        if self.is_combined:
            return np.array(table["source"].to_pylist(), dtype=object)
        return np.full(len(table), self.name, dtype=object)

    def by_source(self, table: pa.Table) -> Iterator[tuple[str, LabelScheme, np.ndarray]]:
        """Each source in `table`, as they first appear, with its scheme and a mask of its rows."""
        sources = self.sources(table)
        for name in dict.fromkeys(sources):
            yield name, self.scheme(name), sources == name

    def with_tables(self, tables: list[pa.Table]) -> Self:
        """The same set, with its tables replaced by `tables`."""
        training, validation, *tests = tables
        named = dict(zip(self.tests, tests, strict=True))
        return replace(self, training=training, validation=validation, tests=named)

    def save(self, target: Path) -> None:
        index: dict[str, object] = {"name": self.name, "classes": self.classes}
        index["hate_classes"] = self.hate_classes
        if self.is_combined:
            index["schemes"] = {name: asdict(scheme) for name, scheme in self.schemes.items()}
        if self.multi_label:
            index["multi_label"] = True
        with atomic_folder(target) as folder:
            write_json(folder / _INDEX, {**index, "tests": list(self.tests)})
            for path, table in zip(_paths(folder, list(self.tests)), self.tables, strict=True):
                pq.write_table(table, path)

    @classmethod
    def load(cls, folder: Path) -> Self:
        index = read_json(folder / _INDEX)
        names = index.pop("tests")
        index["schemes"] = {n: LabelScheme(**own) for n, own in index.get("schemes", {}).items()}
        training, validation, *tests = (pq.ParquetFile(p).read() for p in _paths(folder, names))
        named = dict(zip(names, tests, strict=True))
        return cls(**index, training=training, validation=validation, tests=named)


def as_matrix(column: pa.ChunkedArray, labels: int) -> np.ndarray:
    """(rows, labels), from a column that has a list of numbers in each row."""
    return column.combine_chunks().flatten().to_numpy(zero_copy_only=False).reshape(-1, labels)


def as_column(matrix: np.ndarray) -> pa.Array:
    offsets = np.arange(len(matrix) + 1) * matrix.shape[1]
    return pa.ListArray.from_arrays(offsets, matrix.astype(np.float32).ravel())


def label_columns(truth: np.ndarray, shares: np.ndarray | None = None) -> dict[str, pa.Array]:
    """A multi-label table's `label`, `truth` and any `shares`, from arrays (rows, labels)."""
    columns = {"label": pa.array(gravest(truth == 1)), "truth": as_column(truth)}
    return columns if shares is None else columns | {"shares": as_column(shares)}


def _paths(folder: Path, tests: list[str]) -> list[Path]:
    names = ["training", "validation", *(f"test_{name}" for name in tests)]
    return [folder / f"{name}.parquet" for name in names]
