"""The `data` block."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from longtail.corpora.catalogue import BOTH, DATA_SETS
from longtail.corpora.tables.layout import LayoutSettings
from longtail.corpora.unused_settings import listed_files, unused_by_format, unused_warnings
from longtail.runtime.locations import project_path

CUSTOM = "custom"
_COLUMN_KEYS = ("text_column", "id_column", "label_column", "author_column", "date_column")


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
    sources: dict[str, Any] = Field(default_factory=dict)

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

    @property
    def has_test_set(self) -> bool:
        """Whether there is an official test set or the user's own, so that none must be drawn."""
        return bool(self.test_path) or (self.name != CUSTOM and bool(DATA_SETS[self.name].tests))

    def catalogue_files(self) -> list[str]:
        return [] if self.name == CUSTOM else DATA_SETS[self.name].files

    def own_paths(self) -> dict[str, list[Path]]:
        return {"training": _with_labels(self.path), "test": _with_labels(self.test_path)}

    def unused(self, split_by_date: bool) -> list[str]:
        """A warning for each setting that was changed but has no effect."""
        reasons = {}
        if not split_by_date:
            reasons["date_column"] = "neither split.validation_from nor split.test_from is set"
        if self.name == CUSTOM:
            reasons["keep_both"] = f"rows labelled {BOTH!r} in your own files are always kept"
        else:
            if BOTH not in self._catalogue_classes():
                reasons["keep_both"] = f"{self.name} has no class named {BOTH!r}"
            # Only the training rows' authors and dates are used, so a test file's do not count.
            keys = ("author_column", "date_column")
            reasons |= dict.fromkeys(keys, f"{self.name} is not read from data.path")
        return unused_warnings("data", self, reasons | self._unused_by_files())

    def _catalogue_classes(self) -> set[str]:
        """The classes of a catalogue set after `label_map`, which ignores the case of its keys."""
        renamed = {label.casefold(): name for label, name in self.label_map.items()}
        names = DATA_SETS[self.name].labels.values()
        return set(filter(None, (renamed.get(name.casefold(), name) for name in names)))

    def _unused_by_files(self) -> dict[str, str]:
        paths = [path for part in self.own_paths().values() for path in part]
        if not paths:
            keys = (*_COLUMN_KEYS, "format", "encoding", "sheet")
            return dict.fromkeys(keys, f"it describes your own files, and data.name is {self.name}")
        files = listed_files(paths)
        names = set(map(str, files))
        paired = {name for name in names if label_file_name(name) in names}
        if names and names == paired | set(map(label_file_name, paired)):
            reason = "a text.txt file and its labels.txt file are always read as plain lines"
            return dict.fromkeys((*_COLUMN_KEYS, "format", "sheet"), reason)
        return unused_by_format(self, files)


def label_file_name(name: str) -> str:
    """The labels of x_text.txt may be the lines of x_labels.txt, as in TweetEval."""
    return f"{name.removesuffix('text.txt')}labels.txt" if name.endswith("text.txt") else ""


def _with_labels(path: str | None) -> list[Path]:
    if not path:
        return []
    labels = project_path(label_file_name(path))
    return [project_path(path), *([labels] if labels.is_file() else [])]
