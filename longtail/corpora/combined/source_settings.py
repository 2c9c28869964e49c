"""One entry of `data.sources`: a catalogue set, or a file of the user's."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt, ValidationError

from longtail.corpora.catalogue import DATA_SETS
from longtail.corpora.classes import ClassName, label_key, listed
from longtail.corpora.label_cells import JoinLabels
from longtail.corpora.label_schemes import COMBINED, COMBINED_CLASSES
from longtail.corpora.tables.layout import Format, LayoutSettings
from longtail.runtime.errors import uncapitalised

Cutoff = Annotated[float, Field(gt=0)]  # a score, or a number of votes


class SourceSettings(LayoutSettings):
    """Only `allows` is required. A class that allows null is left out."""

    allows: dict[ClassName, Annotated[list[str] | None, BeforeValidator(listed)]]
    limit: PositiveInt | None = None
    use: Literal["train", "test", "training_only"] = "train"
    by_author: bool = False
    path: str | list[str] | None = None
    test_path: str | list[str] | None = None
    text_column: str | None = None
    id_column: str | None = None
    label_column: str | list[str] | None = None
    author_column: str | None = None
    split_column: str | None = None
    own_split: bool = True
    cutoff: Cutoff | None = 0.5
    join_labels: JoinLabels = "any"
    file_per_annotator: bool = False
    format: Format = "auto"
    encoding: str = "utf-8"
    sheet: str | None = None


_CATALOGUE_KEYS = ("allows", "limit", "use", "by_author")


def read_source(name: object, entry: Any) -> SourceSettings:
    """The checked entry. The message of a ValueError starts with the key that is at fault."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name):
        raise ValueError(f"the name {name!r} must be a letter and then letters, digits, _ or -")
    source = entry if isinstance(entry, SourceSettings) else _parse(name, entry)
    for label, allowed in source.allows.items():
        if allowed is not None and not (allowed and set(allowed) <= set(COMBINED_CLASSES)):
            raise ValueError(
                f"{name}.allows.{label}: got {allowed}; list one or more of "
                f"{', '.join(COMBINED_CLASSES)}, or give null to leave those rows out"
            )
    if source.path:
        _check_own_file(name, source)
    else:
        _check_catalogue_set(name, source)
    return source


def _parse(name: str, entry: Any) -> SourceSettings:
    if not isinstance(entry, Mapping):
        raise ValueError(f"{name}: got {entry!r}; give a block with allows, or null to drop it")
    if unknown := [key for key in entry if key not in SourceSettings.model_fields]:
        keys = ", ".join(dict.fromkeys([*_CATALOGUE_KEYS, *SourceSettings.model_fields]))
        raise ValueError(f"{name}.{unknown[0]} is not a setting; the keys there are {keys}")
    if "allows" not in entry:
        raise ValueError(f"{name}.allows is missing; add it, as in {{hate: [hate], ok: [neither]}}")
    try:
        return SourceSettings.model_validate(entry)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        raise ValueError(
            f"{name}.{first['loc'][0]}: got {first['input']!r}; {uncapitalised(reason)}"
        ) from None


def _check_own_file(name: str, source: SourceSettings) -> None:
    if name in (*DATA_SETS, COMBINED):
        raise ValueError(f"{name} has a path, but that name is taken by longtail; choose another")
    if source.split_column and source.test_path:
        raise ValueError(f"{name} has both split_column and test_path; set only one of them")
    if source.use == "training_only" and source.test_path:
        raise ValueError(f"{name} has a test_path, but its use is training_only; remove one")
    spellings: dict[str, str] = {}
    for label in source.allows:
        if (other := spellings.setdefault(label_key(label), label)) != label:
            raise ValueError(f"{name}.allows: {other!r} and {label!r} are one class; remove one")


def _check_catalogue_set(name: str, source: SourceSettings) -> None:
    if not (data_set := DATA_SETS.get(name)):
        raise ValueError(
            f"{name} needs a path to your file, or must be one of {', '.join(DATA_SETS)}"
        )
    for key, field in SourceSettings.model_fields.items():
        if key not in _CATALOGUE_KEYS and getattr(source, key) != field.default:
            raise ValueError(f"{name}.{key} is for a source with a path; remove it")
    known = [*data_set.classes, *data_set.subclasses]
    if unknown := [label for label in source.allows if label not in known]:
        raise ValueError(f"{name}.allows: got {unknown[0]!r}; choose among {', '.join(known)}")
    if missing := [label for label in data_set.classes if label not in source.allows]:
        raise ValueError(
            f"{name}.allows lacks the class {missing[0]!r}; list what it allows, or give null to "
            "leave those rows out"
        )
    for label in set(data_set.subclasses).intersection(source.allows):
        if not (source.allows[label] and source.allows[label.partition("/")[0]]):
            raise ValueError(f"{name}.allows: neither {label} nor its class can be null; list both")
    if data_set.test_only and source.use != "test":
        raise ValueError(f"{name} is for testing only; set its use to test")
    if source.by_author and data_set.has_text:
        raise ValueError(f"{name}.by_author is set, but its authors are not known; remove it")
