"""The `data`, `split` and `pool` blocks."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveInt,
    field_validator,
    model_validator,
)

from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.core.labels import COMBINED, ClassName, listed
from longtail.core.params import Seed, Settings
from longtail.core.paths import project_path
from longtail.datasets.annotations import JoinLabels
from longtail.datasets.catalogue import DATA_SETS, DAVIDSON_TWEETS
from longtail.datasets.downloads import SUITES, public_files
from longtail.datasets.sources import (
    Cutoff,
    SourceSettings,
    check_together,
    read_source,
    source_scheme,
)
from longtail.datasets.tables.files import STDIN, LayoutSettings
from longtail.datasets.user_files import with_label_file
from longtail.text.language import ENGLISH, Languages, language_list

CUSTOM = "custom"
_SAMPLE_POOL = "sample/pool.txt"
_PUBLIC_LIMIT = 20_000
_PUBLIC = ("public", "tweeteval")


class DataSettings(LayoutSettings):
    name: str
    keep_both: bool
    hate_classes: Annotated[list[ClassName] | None, BeforeValidator(listed)]
    label_map: dict[ClassName, ClassName | None]
    path: str | list[str] | None
    test_path: str | list[str] | None
    label_column: str | list[str] | None
    author_column: str | None
    date_column: str | None
    sources: dict[str, SourceSettings]  # without the dropped ones
    language: Languages
    training_only_path: str | list[str] | None
    split_column: str | None
    own_split: bool
    cutoff: Cutoff | None
    join_labels: JoinLabels
    file_per_annotator: bool

    @field_validator("name")
    @classmethod
    def _in_catalogue(cls, name: str) -> str:
        if name not in (names := [*DATA_SETS, CUSTOM, COMBINED]):
            raise ValueError(f"choose one of {', '.join(names)}")
        return name

    @field_validator("sources", mode="before")
    @classmethod
    def _each_source(cls, entries: Any) -> Any:
        if not isinstance(entries, Mapping):
            return {} if entries is None else entries
        return {name: read_source(name, e) for name, e in entries.items() if e is not None}

    @model_validator(mode="after")
    def _paths_fit_name(self) -> Self:
        if self.name == CUSTOM and not self.path:
            raise ValueError("name custom needs data.path, a file or folder of labelled tweets")
        beside = self.test_path or self.training_only_path
        if self.name != CUSTOM and (self.path or (beside and self.is_combined)):
            remedy = "set data.name to custom"
            if self.is_combined:
                remedy = "list them in data.sources, and set the paths in the data block to null"
            raise ValueError(f"name {self.name} would ignore your files; {remedy}")
        if self.name != CUSTOM and beside and self.join_labels == "separate":
            raise ValueError(f"name {self.name} has one label for a post; set join_labels to any")
        if self.is_combined:
            check_together(self.sources)
        return self

    def check_trainable(self) -> None:
        if self.name in DATA_SETS and DATA_SETS[self.name].test_only:
            raise LongtailError(
                f"data.name: {self.name} is for testing only; train on another set, and name it in "
                "behaviour.transfer, or in data.sources with use: test"
            )

    @property
    def is_combined(self) -> bool:
        return self.name == COMBINED

    @property
    def languages(self) -> list[str]:
        return language_list(self.language)

    def tested_languages(self) -> list[str]:
        """Those of `languages` in which the run has a test set, or else its test sets' own.

        The user's files may be in any of them.
        """
        tested = [self.name]
        if self.is_combined:
            tested = [name for name in self.sources if self.sources[name].use != "training_only"]
        if self.test_path or not DATA_SETS.keys() >= set(tested):
            return self.languages
        measured = {DATA_SETS[name].language for name in tested}
        return [code for code in self.languages if code in measured] or sorted(measured)

    def by_source(self) -> dict[str, Self]:
        """The block that would load each source alone. A single set is its own only source."""
        if not self.is_combined:
            return {self.name: self}
        return {name: self._of_source(name, source) for name, source in self.sources.items()}

    def _of_source(self, name: str, source: SourceSettings) -> Self:
        """Its classes are spelt as in `allows`."""
        keys = {key: value for key, value in source if key in type(self).model_fields}
        keys |= {"name": CUSTOM if source.path else name, "hate_classes": None}
        if source.allows:
            scheme, merged = source_scheme(name, source)
            keys["label_map"] = {old: old if to else None for old, to in source.allows.items()}
            keys["hate_classes"] = [old for old in merged if merged[old] in scheme.hate_classes]
        return self.model_copy(update=keys | {"keep_both": True, "date_column": None})

    def training_sources(self) -> list[str]:
        if not self.is_combined:
            return [self.name]
        return [name for name, source in self.sources.items() if source.use != "test"]

    def paths(self, key: str) -> list[Path]:
        """The files and folders that the setting `key` names, with any files of their labels."""
        named = (STDIN if n == "-" else project_path(n) for n in listed(getattr(self, key) or []))
        return [file for path in named for file in with_label_file(path)]

    @property
    def source(self) -> str:
        """What to call the set in a message."""
        return ", ".join(listed(self.path) or [self.name])

    @property
    def named_labels(self) -> list[str]:
        """The labels that the user has named, which are classes whatever they look like."""
        return [*self.label_map, *(self.hate_classes or ())]

    @property
    def label_columns(self) -> list[str]:
        return listed(self.label_column) or []

    @property
    def multi_label(self) -> bool:
        return self.join_labels == "separate" and self.name == CUSTOM

    @property
    def joins_any(self) -> bool:
        return self.join_labels == "any" and len(self.label_columns) > 1

    def warn_of_joined_labels(self) -> None:
        if self.joins_any and self.name == CUSTOM:
            log.warning(
                "warning: the columns %s become one label, which is 1 if any of them is. To "
                "predict each of them, pass --join-labels separate, or set data.join_labels.",
                ", ".join(self.label_columns),
            )

    @property
    def may_need_hydration(self) -> bool:
        if any(self.own_paths().values()):
            return True
        return not all(DATA_SETS[name].has_text for name in self.by_source())

    def catalogue_files(self) -> list[str]:
        sets = (DATA_SETS[name] for name in self.by_source() if name in DATA_SETS)
        return list(dict.fromkeys(file for data_set in sets for file in data_set.files))

    def own_paths(self) -> dict[str, list[Path]]:
        blocks = self.by_source().values()
        keys = {"training": ("path", "training_only_path"), "test": ("test_path",)}
        return {part: [p for b in blocks for k in keys[part] for p in b.paths(k)] for part in keys}


def data_settings(name: str, **given: Any) -> DataSettings:
    """A data block whose other keys are as in a source that leaves them out.

    They are not read from params.yaml, where they may describe the user's other files.
    """
    source = SourceSettings().model_dump()
    unset = {key: source.get(key) for key in DataSettings.model_fields}
    unset |= {"keep_both": False, "label_map": {}, "language": ENGLISH}
    return DataSettings.model_validate(unset | given | {"name": name})


class SplitSettings(Settings):
    seed: Seed
    validation: float = Field(gt=0, lt=1)
    test: float = Field(gt=0, lt=1)
    draw_test: bool
    by_author: bool
    validation_from: date | None
    test_from: date | None
    day_first: bool | None

    @model_validator(mode="after")
    def _leaves_training(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test must add up to less than 1")
        if self.validation_from and self.test_from and self.validation_from >= self.test_from:
            raise ValueError("validation_from must come before test_from")
        if self.by_author and self.by_date:
            raise ValueError("by_author cannot be combined with a split by date; choose one")
        return self

    @property
    def by_date(self) -> bool:
        return bool(self.validation_from or self.test_from)

    def check_against(self, data: DataSettings) -> None:
        if self.draw_test and data.test_path:
            raise LongtailError(
                "split.draw_test would replace data.test_path; set only one of them"
            )
        if not data.is_combined:
            return
        remedies = {
            "by_author": "set by_author for a source in data.sources instead",
            "draw_test": "set it to false",
            **dict.fromkeys(("validation_from", "test_from"), "set it to null"),
        }
        for key, remedy in remedies.items():
            if getattr(self, key):
                raise LongtailError(f"split.{key} does not work with data.name combined; {remedy}")


class PoolSettings(LayoutSettings):
    name: Literal["auto", "public", "tweeteval", "sample", "solid", "custom", "none"]
    path: str | None
    limit: PositiveInt | Literal["auto"] | None
    shard_size: PositiveInt

    @model_validator(mode="after")
    def _path_fits_name(self) -> Self:
        if self.name in ("custom", "solid") and not self.path:
            raise ValueError(f"name {self.name} needs pool.path, a file or folder of tweets")
        if self.name in (*_PUBLIC, "sample") and self.path:
            raise ValueError(f"name {self.name} would ignore pool.path; set pool.name to custom")
        return self

    def resolved(self, data_name: str) -> Self:
        """The same settings with each `auto` replaced by the value that it stands for."""
        name = self.name
        if name == "auto":
            name = "custom" if self.path else "sample" if data_name == "sample" else "public"
            if name == "public" and data_name == COMBINED:
                name = "tweeteval"
        limit = self.limit
        if limit == "auto":
            limit = _PUBLIC_LIMIT if name in _PUBLIC else None
        return self.model_copy(update={"name": name, "limit": limit})

    def catalogue_files(self) -> list[str]:
        tweeteval = [name for name in public_files() if name.startswith("tweeteval/")]
        if self.name == "public":
            return [*tweeteval, DAVIDSON_TWEETS]
        if self.name == "tweeteval":
            return [name for name in tweeteval if name not in SUITES.values()]
        return [_SAMPLE_POOL] if self.name == "sample" else []

    def bars_suites(self, data_name: str) -> bool:
        """Whether the behavioural suites' posts are dropped from the resolved pool."""
        return self.name == "tweeteval" or (data_name == COMBINED and self.name != "none")

    def own_paths(self) -> list[Path]:
        return [project_path(self.path)] if self.path and self.name != "none" else []
