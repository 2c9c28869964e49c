"""The entries of `data.sources`, and the classes that each one's labels allow."""

import re
from collections.abc import Mapping
from itertools import combinations
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt, ValidationError

from longtail.core.errors import uncapitalised
from longtail.core.labels import (
    COMBINED,
    COMBINED_CLASSES,
    ClassName,
    LabelScheme,
    label_key,
    listed,
)
from longtail.datasets.catalogue import DATA_SETS
from longtail.datasets.tables.files import Format, LayoutSettings

Cutoff = Annotated[float, Field(gt=0)]  # a score, or a number of votes
VALIDATION_SUFFIX = "_validation"  # names the test set made of a left-out source's validation part
_CATALOGUE_KEYS = ("allows", "limit", "use", "by_author")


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
    join_labels: Literal["any", "votes"] = "any"
    file_per_annotator: bool = False
    format: Format = "auto"
    encoding: str = "utf-8"
    sheet: str | None = None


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
    source_scheme(name, source)
    return source


def _parse(name: str, entry: Any) -> SourceSettings:
    if not isinstance(entry, Mapping):
        raise ValueError(f"{name}: got {entry!r}; give a block with allows, or null to drop it")
    if unknown := [key for key in entry if key not in SourceSettings.model_fields]:
        keys = ", ".join(dict.fromkeys([*_CATALOGUE_KEYS, *SourceSettings.model_fields]))
        raise ValueError(f"{name}.{unknown[0]} is not a setting; the keys there are {keys}")
    if "allows" not in entry:
        raise ValueError(f"{name}.allows is missing; add it, as in {{hate: [hate], ok: [neither]}}")
    if name in DATA_SETS and isinstance(allows := entry["allows"], Mapping):
        # CLASS/* is the rest of a class. A bare OFF would not survive a script that uses PyYAML.
        bare = {key: key.removesuffix("/*") if isinstance(key, str) else key for key in allows}
        entry = {**entry, "allows": {bare[k]: allows.get(bare[k], allows[k]) for k in allows}}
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


def class_allowances(name: str, source: SourceSettings) -> dict[str, set[str]]:
    """For each class that is kept, all that its rows allow, those of its subclasses included."""
    data_set = DATA_SETS.get(name)
    allowances = {
        label: set(allowed)
        for label in (data_set.classes if data_set else source.allows)
        if (allowed := source.allows[label])
    }
    for subclass in data_set.subclasses if data_set else ():
        if allowed := source.allows.get(subclass):
            allowances[subclass.partition("/")[0]].update(allowed)
    return allowances


def source_scheme(name: str, source: SourceSettings) -> tuple[LabelScheme, dict[str, str]]:
    """The source's scheme, and the scheme's class for each of the source's own.

    Where one class allows only what another allows too, no answer of the model's could pick it out,
    so the two are merged: Waseem's racism and sexism become racism_or_sexism.
    """
    allowances = class_allowances(name, source)
    groups: dict[tuple[str, ...], set[str]] = {(label,): to for label, to in allowances.items()}
    while pair := _nested_pair(groups):
        joined = tuple(label for label in allowances if label in pair[0] + pair[1])
        groups[joined] = groups.pop(pair[0]) | groups.pop(pair[1])
    ordered = sorted(groups, key=lambda group: list(allowances).index(group[0]))
    allows = {"_or_".join(group): groups[group] for group in ordered}
    merged = {label: "_or_".join(group) for group in ordered for label in group}
    if len(allows) < 2:
        raise ValueError(
            f"{name}.allows leaves no two classes that a model could tell apart; each of two must "
            "allow something that the other does not"
        )
    if data_set := DATA_SETS.get(name):
        usual = {merged.get(label) for label in data_set.hate_classes}
        hateful = [label for label in allows if label in usual]
    else:
        hateful = [label for label in allows if allows[label] == {"hate"}]
        hateful = hateful or [label for label in allows if "neither" not in allows[label]]
    if not 0 < len(hateful) < len(allows):
        raise ValueError(
            f"{name}.allows must leave a hateful class, which does not allow neither, and another"
        )
    table = [[option in allowed for option in COMBINED_CLASSES] for allowed in allows.values()]
    return LabelScheme(list(allows), hateful, table), merged


def _nested_pair(groups: Mapping[tuple[str, ...], set[str]]) -> tuple[tuple[str, ...], ...]:
    pairs = combinations(groups, 2)
    return next(((a, b) for a, b in pairs if groups[a] <= groups[b] or groups[b] <= groups[a]), ())


def check_together(sources: Mapping[str, SourceSettings]) -> None:
    """Raise a ValueError unless the sources can train one model, and give distinct test sets."""
    trained = {name: source for name, source in sources.items() if source.use != "test"}
    if not any(source.use == "train" for source in trained.values()):
        raise ValueError(
            "name combined needs a source in data.sources whose use is train; "
            "docs/data-sets.md has an example"
        )
    for option in COMBINED_CLASSES:
        if not any(option in (to or ()) for s in trained.values() for to in s.allows.values()):
            raise ValueError(f"no training source in data.sources allows {option}; add one")
    owners: dict[str, str] = {}
    for name, source in sources.items():
        official = DATA_SETS[name].tests if name in DATA_SETS else {}
        extra = [name + VALIDATION_SUFFIX] if source.use == "test" else []
        for test in (name, *official, *extra):
            if (owner := owners.setdefault(test.casefold(), name)) != name:
                raise ValueError(
                    f"{owner} and {name} in data.sources both give a test set named {test}; "
                    "rename yours"
                )
