"""What a set's labels mean: its classes, which are hateful, and how a model's answers fit them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator

from longtail.core.console import as_text
from longtail.core.errors import LongtailError, not_allowed

COMBINED = "combined"  # the value of data.name
COMBINED_LABELS = ("hate", "threat", "sexism", "insult", "profanity", "offensive")  # gravest first
# What a source's `allows` names. Stored combined models with a softmax have these classes.
COMBINED_CLASSES = ("neither", "offensive", "hate")
NO_LABEL = "neither"  # for a post that has none of several labels
_MAX_CLASSES = 100

# Names for hate, then names for offence. In a set that has both, such as Davidson's, only the
# classes in the first group count as hateful.
_HATEFUL = (
    {"hate", "hateful", "hatespeech", "hs", "racism", "racist", "sexism", "sexist", "misogyny"}
    | {"identityhate", "identityattack"},
    {"off", "offensive", "offensivelanguage", "abuse", "abusive", "toxic", "insult", "hof"},
)
# Kinds of harm, gravest first. Every other name for hate ranks with the first, and every other
# name for offence with the last.
_HARMS: tuple[str, ...] = ("hate", "threat", "violence", "severetoxic", "severetoxicity")
_HARMS += ("harassment", "insult", "sexualexplicit", "sexuallyexplicit", "obscene")
_HARMS += ("profanity", "toxicity")
_HARMLESS = {"not", "none", "neither", "normal", "neutral", "clean", "ok", "benign", "spam"}
_HARMLESS |= {no + word for group in _HATEFUL for word in group for no in ("no", "non", "not")}


@dataclass(frozen=True)
class LabelScheme:
    """A set's own classes. Each `allows` some of a softmax's, or is `flagged_by` some labels."""

    classes: list[str]
    hate_classes: list[str]
    allows: list[list[bool]] = field(default_factory=list)  # (the set's classes, the model's)
    flagged_by: dict[str, list[str]] = field(default_factory=dict)  # for each harmful class

    @classmethod
    def same_as_model(cls, classes: Sequence[str], hate_classes: Sequence[str]) -> Self:
        return cls(list(classes), list(hate_classes), np.eye(len(classes), dtype=bool).tolist())

    @property
    def hate(self) -> list[int]:
        return [self.classes.index(name) for name in self.hate_classes]

    def probabilities(self, of_model: np.ndarray) -> np.ndarray:
        """For each of the set's classes, the sum of the probabilities that it allows.

        Where two classes allow the same one of the model's, the sums are scaled to add up to one.
        """
        allows = np.array(self.allows)
        sums = of_model @ allows.T
        if (allows.sum(axis=0) == 1).all():
            return sums
        return sums / sums.sum(axis=1, keepdims=True).clip(1e-30)

    def labels(self, model_labels: np.ndarray, of_model: np.ndarray) -> np.ndarray:
        """The set's class that allows each label. If several or none do, it is the likeliest."""
        fitting = np.array(self.allows).T[model_labels]
        return (self.probabilities(of_model) + 2 * fitting).argmax(axis=1)


def gravest(flags: np.ndarray, order: Sequence[int] | None = None) -> np.ndarray:
    """Each post's first label in `order` among `flags` (posts, labels), or the number of labels."""
    count = flags.shape[1]
    ranked = np.array([*(range(count) if order is None else order), count])
    return ranked[np.column_stack([flags, np.ones(len(flags), bool)])[:, ranked].argmax(axis=1)]


def with_no_label(classes: list[str], multi_label: bool) -> list[str]:
    """What a post's one label can be."""
    return [*classes, NO_LABEL] if multi_label else classes


def _class_name(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("YAML reads true and false as booleans; put the name in quotes")
    return as_text(value) if isinstance(value, str | int | float) else value


def listed(value: Any) -> Any:
    """For a setting that takes a list of classes, or just one."""
    return value if value is None or isinstance(value, list) else [value]


ClassName = Annotated[str, BeforeValidator(_class_name)]


def label_key(label: str) -> str:
    """The label without differences of case, spacing, a full stop or a spreadsheet's ".0"."""
    plain = " ".join(unicodedata.normalize("NFKC", label).split())
    return re.sub(r"(?<=\d)\.0+$|(?<=\w)\.$", "", plain).casefold()


def class_of_label(labels: Iterable[str], label_map: Mapping[str, str | None]) -> dict[str, str]:
    """Each label's class, in its commonest spelling. Labels to leave out get the empty string."""
    counts = Counter(labels)
    spelling: dict[str, str] = {}
    for label, _ in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        key = label_key(label)
        spelling.setdefault(key, label if key == label.casefold() else key)
    for label in label_map:
        if label_key(label) not in spelling:
            raise not_allowed("data.label_map", label, filter(None, spelling.values()))
    mapped = {label_key(label): label_key(name or "") for label, name in label_map.items()}
    spelling |= {label_key(name): name for name in label_map.values() if name} | {"": ""}
    return {label: spelling[mapped.get(label_key(label), label_key(label))] for label in counts}


def check_classes(classes: Sequence[str], source: str, kind: str = "classes") -> None:
    shown = ", ".join(repr(name[:20]) for name in classes[:5])
    if not 2 <= len(classes) <= _MAX_CLASSES:
        raise LongtailError(
            f"{source} has {len(classes)} {kind} ({shown}), and 2 to {_MAX_CLASSES} are needed; "
            "check data.label_column and data.label_map"
        )


def _as_word(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def names_hate(name: str) -> bool:
    return _as_word(name) in _HATEFUL[0]


def names_offence(name: str) -> bool:
    return _as_word(name) in _HATEFUL[1]


def names_harm(name: str) -> bool:
    return _as_word(name) in _HARMS or names_hate(name) or names_offence(name)


def by_gravity(harms: Iterable[str]) -> list[str]:
    ranks = dict.fromkeys(_HATEFUL[0], 0) | {word: rank for rank, word in enumerate(_HARMS)}
    return sorted(harms, key=lambda name: ranks.get(_as_word(name), len(_HARMS)))


def is_harmless(name: str) -> bool:
    return _as_word(name) in _HARMLESS


def says_none(name: str) -> bool:
    """Whether the name, in a list of a post's labels, says that no label applies."""
    return is_harmless(name) and _as_word(name) != "spam"


def hate_classes(
    classes: Sequence[str], chosen: Sequence[str] | None, usual: Collection[str]
) -> list[str]:
    """The `chosen` classes, else the set's `usual` ones, else those with a hateful name."""
    if chosen:
        for name in chosen:
            if label_key(name) not in map(label_key, classes):
                raise not_allowed("data.hate_classes", name, classes)
        return [name for name in classes if label_key(name) in map(label_key, chosen)]
    if usual:
        return [name for name in classes if name in usual]
    if _HARMLESS.union(*_HATEFUL).issuperset(map(_as_word, classes)):
        for group in _HATEFUL:
            if hateful := [name for name in classes if _as_word(name) in group]:
                return hateful
    raise LongtailError(
        f"cannot tell from their names which of the classes {', '.join(map(repr, classes))} are "
        "hateful; list those in data.hate_classes"
    )
