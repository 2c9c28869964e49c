"""The entries of `data.sources`, and what each one's rows say of a combined set's labels."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt, ValidationError

from longtail.core.errors import uncapitalised
from longtail.core.labels import (
    COMBINED,
    COMBINED_CLASSES,
    COMBINED_LABELS,
    NO_LABEL,
    ClassName,
    LabelScheme,
    label_key,
    listed,
)
from longtail.datasets.annotations import Answers, JoinLabels, Tweet, grouped
from longtail.datasets.catalogue import DATA_SETS, OFFENCE
from longtail.datasets.tables.files import Format, LayoutSettings
from longtail.text.language import ENGLISH

Cutoff = Annotated[float, Field(gt=0)]  # a score, or a number of votes
VALIDATION_SUFFIX = "_validation"  # names the test set made of a left-out source's validation part
_CATALOGUE_KEYS = ("allows", "limit", "passes", "use", "by_author")
_HARMFUL = "harmful"  # the class of a post with any of a source's separate labels
_LIKELY, _UNLIKELY = 0.7, 0.05
_SWEARING = re.compile(
    r"f+u+c+k|\bf\*+c?k|\b(bull|horse|dip)?sh[i*]t(?!ake)|b[i*]tch|\b(dumb|jack)?ass(es|holes?)?\b"
    r"|\b(bastard|cunt|slut|twat|wank|whore)|\b(dick(head)?s?|hoes?|pussy|pussies)\b",
    re.IGNORECASE,
)


class SourceSettings(LayoutSettings):
    """A user's file needs `allows` or separate labels. A class that allows null is left out."""

    allows: dict[ClassName, Annotated[list[str] | None, BeforeValidator(listed)]] = Field(
        default_factory=dict
    )
    limit: PositiveInt | None = None
    passes: Annotated[int, Field(ge=1, le=100)] = 1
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
    label_map: dict[ClassName, ClassName | None] = Field(default_factory=dict)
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
        if allowed and not _converted(allowed):
            raise ValueError(
                f"{name}.allows.{label}: {allowed} allows both hate and a harmless post, so it "
                "teaches nothing; remove one of those, or give null to leave the rows out"
            )
    if source.path:
        _check_own_file(name, source)
    else:
        _check_catalogue_set(name, source)
    if source.join_labels != "separate":
        source_scheme(name, source)
    return source


def _parse(name: str, entry: Any) -> SourceSettings:
    if not isinstance(entry, Mapping):
        raise ValueError(
            f"{name}: got {entry!r}; give a block such as {{use: train}}, or null to drop it"
        )
    if unknown := [key for key in entry if key not in SourceSettings.model_fields]:
        keys = ", ".join(dict.fromkeys([*_CATALOGUE_KEYS, *SourceSettings.model_fields]))
        raise ValueError(f"{name}.{unknown[0]} is not a setting; the keys there are {keys}")
    if name in DATA_SETS and isinstance(allows := entry.get("allows"), Mapping):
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
    if source.join_labels == "separate":
        if source.allows:
            raise ValueError(f"{name}.allows is for classes; name separate labels in label_map")
    elif not source.allows:
        raise ValueError(
            f"{name}.allows is missing; add it, as in {{hate: [hate], ok: [neither]}}, or set "
            "join_labels to separate"
        )
    elif source.label_map:
        raise ValueError(f"{name}.label_map is for separate labels; name classes in allows")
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
        if key not in _CATALOGUE_KEYS and getattr(source, key) != field.get_default(
            call_default_factory=True
        ):
            raise ValueError(f"{name}.{key} is for a source with a path; remove it")
    known = [*data_set.classes, *data_set.subclasses]
    if unknown := [label for label in source.allows if label not in known]:
        raise ValueError(f"{name}.allows: got {unknown[0]!r}; choose among {', '.join(known)}")
    missing = [label for label in data_set.classes if label not in source.allows]
    if missing and (source.allows or not data_set.answers):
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


def answers_of(name: str, source: SourceSettings, row: Tweet) -> Answers:
    """What a row says of each label: 1 or 0. A label of which it says nothing is absent."""
    if source.join_labels == "separate":
        judged = (label for label, share in (row.answers or {}).items() if share is not None)
        return {label_key(label): float(label in row.several) for label in judged}
    usual = DATA_SETS[name].answers if name in DATA_SETS else {}
    finer = f"{row.label}/{row.subclass}"
    answers = {**usual.get(row.label, {}), **usual.get(finer, {}), **(row.answers or {})}
    if not source.allows:
        return answers
    allowed = set(source.allows.get(finer) or source.allows[row.label] or ())
    if not row.subclass:  # it may be of any
        allowed |= _of_subclasses(name, source, row.label)
    others = {label: answers[label] for label in answers if label not in COMBINED_CLASSES}
    return others | _converted(allowed)


def with_guesses(name: str, source: SourceSettings, row: Tweet) -> Answers:
    """The row's answers, and for a public set, the chance of a yes in some of its gaps.

    Without these, no post that talks about a group would say whether it is offensive. The guess for
    hate is cautious, so that a post which the model is unsure of does not become offensive instead.
    """
    answers, guesses = answers_of(name, source, row), {}
    if not (data_set := DATA_SETS.get(name)):
        return answers
    if data_set.mostly_harmless:
        harmful = 1 in answers.values()
        guesses = {"offensive": _LIKELY} if harmful else dict.fromkeys(COMBINED_LABELS, _UNLIKELY)
    if data_set.language == ENGLISH:
        swearing = {"profanity": 1 - _UNLIKELY, "offensive": _LIKELY}
        guesses |= swearing if _SWEARING.search(row.text or "") else {"profanity": _UNLIKELY}
    return {**guesses, **answers}


def _of_subclasses(name: str, source: SourceSettings, label: str) -> set[str]:
    subclasses = DATA_SETS[name].subclasses if name in DATA_SETS else ()
    own = (source.allows.get(each) for each in subclasses if each.startswith(f"{label}/"))
    return {option for allowed in own for option in allowed or ()}


def _converted(allowed: Collection[str]) -> dict[str, float]:
    """The answers that hold whichever of the `allowed` classes a post is in."""
    if set(allowed) == {NO_LABEL}:
        return dict.fromkeys(COMBINED_LABELS, 0)
    answers: dict[str, float] = {} if NO_LABEL in allowed else {"offensive": 1}
    if "hate" not in allowed or set(allowed) == {"hate"}:
        answers["hate"] = float("hate" in allowed)
    return answers


def separate_scheme(labels: list[str]) -> LabelScheme:
    """For a source with separate labels, whose posts have any of them or none."""
    return LabelScheme([_HARMFUL, NO_LABEL], [_HARMFUL], flagged_by={_HARMFUL: labels})


def source_scheme(name: str, source: SourceSettings) -> tuple[LabelScheme, dict[str, str]]:
    """The source's scheme, and the scheme's class for each of the source's own.

    Classes that the same flags stand for are merged, since no model could tell them apart: Waseem's
    racism and sexism become racism_or_sexism.
    """
    data_set = DATA_SETS.get(name)
    listed = data_set.classes if data_set else source.allows
    classes = [label for label in listed if not source.allows or source.allows[label]]
    if data_set and data_set.flagged_by:
        flags = {label: data_set.flagged_by.get(label, ()) for label in classes}
    else:
        flags = _flags_by_allows({label: source.allows[label] or [] for label in classes})
    groups = grouped(classes, flags.get)
    merged = {label: "_or_".join(groups[flags[label]]) for label in classes}
    flagged_by = {merged[label]: list(flags[label]) for label in classes if flags[label]}
    if not flagged_by or () not in groups:
        raise ValueError(
            f"{name}.allows answers no question with both a yes and a no; one class must allow "
            "only hate and another no hate, or one only neither and another not neither"
        )
    hateful = [label for label in flagged_by if flagged_by[label] == ["hate"]] or list(flagged_by)
    names = list(dict.fromkeys(merged.values()))
    return LabelScheme(names, hateful, flagged_by=flagged_by), merged


def _flags_by_allows(allows: Mapping[str, list[str]]) -> dict[str, tuple[str, ...]]:
    """A class that may or may not be hate is scored with those that are, and never as harmless."""
    answers = {name: _converted(allowed) for name, allowed in allows.items()}
    hate, offence = ({each.get(label) for each in answers.values()} for label in OFFENCE)
    # If some classes leave hate open and all of them settle offence, that is the fairer question.
    asks_hate = {0, 1} <= hate and not (None in hate and offence == {0, 1})

    def flags(each: Mapping[str, float]) -> tuple[str, ...]:
        if asks_hate and each.get("hate", 1):
            return ("hate",)
        return OFFENCE if each.get("offensive") and 0 in offence else ()

    return {name: flags(each) for name, each in answers.items()}


def check_together(sources: Mapping[str, SourceSettings]) -> None:
    """Raise a ValueError unless the sources can train one model, and give distinct test sets."""
    if not any(source.use == "train" for source in sources.values()):
        raise ValueError(
            "name combined needs a source in data.sources whose use is train; "
            "docs/data-sets.md has an example"
        )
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
