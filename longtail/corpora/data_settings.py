"""The `data` block."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, field_validator, model_validator

from longtail.corpora.catalogue import DATA_SETS
from longtail.corpora.tables.layout import LayoutSettings
from longtail.runtime.locations import project_path

CUSTOM = "custom"


def _class_name(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("YAML reads true and false as booleans; put the name in quotes")
    return str(value) if isinstance(value, int | float) else value


def _listed(value: Any) -> Any:
    return value if value is None or isinstance(value, list) else [value]


ClassName = Annotated[str, BeforeValidator(_class_name)]


class DataSettings(LayoutSettings):
    name: str
    keep_both: bool
    hate_classes: Annotated[list[ClassName] | None, BeforeValidator(_listed)]
    label_map: dict[ClassName, ClassName | None]
    path: str | None
    test_path: str | None
    label_column: str | None
    author_column: str | None
    date_column: str | None

    @field_validator("name")
    @classmethod
    def _in_catalogue(cls, name: str) -> str:
        if name not in (*DATA_SETS, CUSTOM):
            raise ValueError(f"choose one of {', '.join([*DATA_SETS, CUSTOM])}")
        return name

    @model_validator(mode="after")
    def _paths_fit_name(self) -> Self:
        if self.name == CUSTOM and not self.path:
            raise ValueError("name custom needs data.path, a file or folder of labelled tweets")
        if self.name != CUSTOM and (self.path or (self.test_path and self.name != "sample")):
            raise ValueError(f"name {self.name} would ignore your files; set data.name to custom")
        return self

    @property
    def may_need_hydration(self) -> bool:
        return self.name == CUSTOM or bool(self.test_path) or not DATA_SETS[self.name].has_text

    def catalogue_files(self) -> list[str]:
        return [] if self.name == CUSTOM else DATA_SETS[self.name].files

    def own_paths(self) -> dict[str, list[Path]]:
        return {"training": _with_labels(self.path), "test": _with_labels(self.test_path)}


def label_file_name(name: str) -> str:
    """The labels of x_text.txt may be the lines of x_labels.txt, as in TweetEval."""
    return f"{name.removesuffix('text.txt')}labels.txt" if name.endswith("text.txt") else ""


def _with_labels(path: str | None) -> list[Path]:
    if not path:
        return []
    labels = project_path(label_file_name(path))
    return [project_path(path), *([labels] if labels.is_file() else [])]
