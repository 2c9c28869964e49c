"""The classes in which each source is scored, worked out from what its own classes allow."""

from collections.abc import Mapping
from itertools import combinations

from longtail.corpora.catalogue import DATA_SETS
from longtail.corpora.combined.source_settings import SourceSettings
from longtail.corpora.label_schemes import COMBINED_CLASSES, LabelScheme

VALIDATION_SUFFIX = "_validation"  # names the test set made of a left-out source's validation part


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
    own = class_allowances(name, source)
    groups: dict[tuple[str, ...], set[str]] = {(label,): own[label] for label in own}
    while pair := _nested_pair(groups):
        joined = tuple(label for label in own if label in pair[0] + pair[1])
        groups[joined] = groups.pop(pair[0]) | groups.pop(pair[1])
    ordered = sorted(groups, key=lambda group: list(own).index(group[0]))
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
        if not any(option in (own or ()) for s in trained.values() for own in s.allows.values()):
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
