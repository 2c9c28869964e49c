"""A data set's training, validation and test tweets, as stages pass them on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from longtail.runtime.outputs import atomic_folder, read_json, write_json

_INDEX = "splits.json"


@dataclass(frozen=True)
class Splits:
    """Each table has `id`, `text` and `label`, an index in `classes`; stages add columns."""

    name: str
    classes: list[str]
    hate_classes: list[str]
    training: pa.Table
    validation: pa.Table
    tests: dict[str, pa.Table]

    @property
    def tables(self) -> list[pa.Table]:
        return [self.training, self.validation, *self.tests.values()]

    def with_tables(self, tables: list[pa.Table]) -> Self:
        """The same set, with its tables replaced by `tables`."""
        training, validation, *tests = tables
        named = dict(zip(self.tests, tests, strict=True))
        return type(self)(self.name, self.classes, self.hate_classes, training, validation, named)

    def save(self, target: Path) -> None:
        index = {"name": self.name, "classes": self.classes, "hate_classes": self.hate_classes}
        with atomic_folder(target) as folder:
            write_json(folder / _INDEX, {**index, "tests": list(self.tests)})
            for path, table in zip(_paths(folder, list(self.tests)), self.tables, strict=True):
                pq.write_table(table, path)

    @classmethod
    def load(cls, folder: Path) -> Self:
        index = read_json(folder / _INDEX)
        names = index.pop("tests")
        training, validation, *tests = (pq.ParquetFile(p).read() for p in _paths(folder, names))
        named = dict(zip(names, tests, strict=True))
        return cls(**index, training=training, validation=validation, tests=named)


def _paths(folder: Path, tests: list[str]) -> list[Path]:
    names = ["training", "validation", *(f"test_{name}" for name in tests)]
    return [folder / f"{name}.parquet" for name in names]
