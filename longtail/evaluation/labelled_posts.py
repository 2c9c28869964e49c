"""A user's labelled posts, as the questions that they answer about a given model."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from longtail.core.console import as_text, log, progress
from longtail.core.errors import LongtailError
from longtail.core.labels import (
    NO_LABEL,
    LabelScheme,
    hate_classes,
    is_harmless,
    label_key,
    names_harm,
    names_hate,
    names_offence,
)
from longtail.core.splits import Splits, label_columns
from longtail.datasets.annotations import FLAGS, NO, SCORE, YES, Tweet
from longtail.datasets.gold import TRAINING, ClassifiedRows, MultiLabelRows, Parts, given_posts
from longtail.datasets.multi_label import given_labels, name_key
from longtail.datasets.settings import CUSTOM, DataSettings, data_settings
from longtail.datasets.tables.columns import matching, predicted
from longtail.datasets.tables.files import data_files
from longtail.datasets.tables.reader import Row, read_rows, refuse_oversized
from longtail.evaluation.predictions import Predictions, namesakes
from longtail.models.folder import Description, attribute_classes, read_description
from longtail.models.heads import Head
from longtail.models.model import CHUNK, Model
from longtail.text import duplicates
from longtail.text.duplicates import near_duplicate_key

_TOP_ROWS = 1000  # in which to look for columns that are named as a model's labels
_TOXICITY, _IDENTITY_ATTACK = "TOXICITY", "IDENTITY_ATTACK"
_ONE_EACH = "No post has two labels, so each is taken to lack every narrow label but its own."


def _own_labels(head: Head, label_map: Mapping[str, str | None]) -> set[str]:
    """The keys of the names that stand for a label of the model's."""
    own = set(map(name_key, head.classes))
    mapped = {name_key(old): name_key(new or "") for old, new in label_map.items()}
    return {name for name in (*own, *mapped) if mapped.get(name, name) in own}


def settings_for(head: Head, settings: DataSettings, logged: str | None = None) -> DataSettings:
    """How to read the files for this model, whose labels they may have as columns or in lists.

    The column `logged` holds another system's scores, whatever its name.
    """
    if not head.multi_label:
        if settings.multi_label:
            raise LongtailError(
                "the model gives one class to a post, so it cannot be scored on separate labels; "
                "set data.join_labels to any"
            )
        return settings
    own, columns = _own_labels(head, settings.label_map), settings.label_columns
    paths = settings.paths("path")
    readable = all(path.is_file() or path.is_dir() for path in paths)  # a pipe is read only once
    if settings.join_labels == "votes" or not (columns or readable):
        return settings
    columns = columns or _label_columns(settings, own - {name_key(logged or "")})
    several = own.intersection(map(name_key, columns)) or (readable and _has_lists(settings, own))
    changes = {"label_column": columns, "join_labels": "separate"}
    return settings.model_copy(update=changes) if several else settings


def _first_look(settings: DataSettings, roles: list[str], limit: int | None) -> Iterator[Row]:
    """Up to `limit` rows of each file. It is left to the full reading to explain any fault."""
    files = data_files(settings.paths("path"))
    refuse_oversized(files)
    for file in files:
        with suppress(LongtailError):
            yield from islice(read_rows(file, settings.layout(), "either", roles), limit)


def _label_columns(settings: DataSettings, own: Collection[str]) -> list[str]:
    """The columns that are named as the model's labels.

    Beside a usual label column they may be logged scores, so there it takes two or more of flags.
    """
    rows = [row.cells for row in _first_look(settings, [], _TOP_ROWS)]
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = list({name_key(name): name for name in names if name_key(name) in own}.values())
    if not matching([name for name in names if name not in predicted(rows)], "label", {}):
        return columns
    cells = {label_key(as_text(row.get(name))) for row in rows for name in columns}
    return columns if columns[1:] and not any(map(SCORE.fullmatch, cells - {YES, NO})) else []


def _has_lists(settings: DataSettings, own: Collection[str]) -> bool:
    """Whether some label cell is a list with one of the model's labels in it."""
    if settings.label_columns[1:]:
        return False
    for cell in {row.values.get("label", "") for row in _first_look(settings, ["label"], None)}:
        items = set(map(name_key, re.split(r"[][{}(),;:|#+'\"]", cell)))
        pieces = set(map(name_key, cell.split("_")))
        if name_key(cell) not in own and (not items.isdisjoint(own) or pieces.issubset(own)):
            return True
    return False


def given_for(
    head: Head, texts: Iterable[str], labels: Iterable[object], label_map: Mapping[Any, str | None]
) -> tuple[Parts, DataSettings]:
    """Python's values as a file. Of a table, a multi-label model reads its own labels' columns."""
    mapping = {str(label): name for label, name in label_map.items()}
    own = _own_labels(head, mapping) if head.multi_label else set()
    columns, several = given_labels(labels, own)
    keys = {"join_labels": "separate", "label_column": list(columns)} if several else {}
    settings = data_settings(CUSTOM, path="the list", label_map=mapping, **keys)
    settings = settings if head.multi_label else settings_for(head, settings)
    return given_posts(texts, columns, settings, for_training=False), settings


@dataclass(frozen=True)
class LabelledPosts:
    splits: Splits  # whose only rows are those of its test set
    trained_on: int
    dropped: dict[str, int]  # rows, by the reason
    notes: list[str]

    @classmethod
    def read(cls, model: Model, listed: Parts, settings: DataSettings) -> Self:
        head = model.description
        if not settings.multi_label:
            settings = _mapping_present(listed, settings)
            if head.multi_label:
                mapping = {old: _as_one_class(new) for old, new in settings.label_map.items()}
                settings = settings.model_copy(update={"label_map": mapping})
        rows = ClassifiedRows.of(listed, settings, for_training=False)
        if not rows.parts[TRAINING]:
            raise LongtailError(f"{settings.source} has no labelled post; check data.label_column")
        if head.multi_label:
            splits = _for_labels(rows, head)
        else:
            scheme, index = scheme_for(rows.classes, head)
            posts = _fair_posts(rows, [label for label in index if index[label] in scheme.hate])
            table = _table(posts, {"label": pa.array([index[post.label] for post in posts])})
            splits = _only_test(head.classes, head.hate_classes, table, schemes={CUSTOM: scheme})
        one_each = splits.multi_label and splits.classes[1:] and not settings.multi_label
        del rows.dropped["ids_with_two_labels"]
        seen = trained_on(model.folder, splits.tests[CUSTOM]["text"].to_pylist())
        return cls(splits, seen, dict(+rows.dropped), [_ONE_EACH] if one_each else [])

    @property
    def table(self) -> pa.Table:
        return self.splits.tests[CUSTOM]

    @cached_property
    def texts(self) -> list[str]:
        return self.table["text"].to_pylist()

    @property
    def scheme(self) -> LabelScheme:
        return self.splits.scheme(CUSTOM)

    @property
    def true(self) -> np.ndarray:
        """Indices of the scheme's classes."""
        return self.table["label"].to_numpy()

    def predictions(self, head: Head, probabilities: np.ndarray) -> Predictions:
        return Predictions.of_model(head, probabilities, self.splits, CUSTOM, self.table)

    def of_attribute(
        self, head: Description, probabilities: np.ndarray, attribute: str
    ) -> Predictions:
        """One question: whether a post has one of Perspective's attributes."""
        members, splits = attribute_members(head, attribute), self.splits
        if not head.multi_label:
            allowed = np.array(self.scheme.allows)[self.true]
            return Predictions.of_sum(members, allowed, head.decide(probabilities), probabilities)
        attribute, classes = attribute.upper(), splits.classes
        if splits.multi_label:
            asked = [name for name in classes if members[head.classes.index(name)]]
            if attribute == _TOXICITY and not any(map(_is_broad, asked)):
                asked = []  # a post that is not hate, say, may still be toxic
        elif attribute == _TOXICITY or YES in map(FLAGS.get, map(label_key, classes)):
            asked = [name for name in classes if name in splits.hate_classes or names_offence(name)]
        else:
            asked = list(filter(names_hate, classes)) if attribute == _IDENTITY_ATTACK else []
        if not asked:
            label = " or ".join(attribute_classes(head)[attribute])
            raise LongtailError(
                f"{attribute} is the model's label {label}, and the posts are labelled "
                f"{', '.join(classes)}; if one of those means it, say so with data.label_map"
            )
        answers = self.predictions(head, probabilities)
        scores, flags = head.scores_of(members, probabilities), head.flags(probabilities) @ members
        own = answers.truth[:, 1:], answers.scores[:, 1:], answers.flags[:, 1:]
        truth = Predictions.of_labels(classes, list(map(classes.index, asked)), *own).truth
        return Predictions(truth[:, :1], scores[:, None], flags[:, None], [], [])

    def warnings(self) -> list[str]:
        overlap = f"It was trained or validated on {self.trained_on:,} of them, which flatters it."
        return [overlap, *self.notes] if self.trained_on else list(self.notes)


def attribute_members(head: Description, attribute: str) -> np.ndarray:
    """Which of the model's classes make up one of Perspective's attributes."""
    served, attribute = attribute_classes(head), attribute.upper()
    if attribute not in served:
        has = " and ".join(served) or "none"
        raise LongtailError(f"--attribute: this model has no {attribute}; it has {has}")
    return np.isin(head.classes, served[attribute])


def _fair_posts(rows: ClassifiedRows, hateful: list[str]) -> list[Tweet]:
    labelled, settings = rows.posts(rows.parts, hateful)[TRAINING], rows.settings
    if not labelled:
        raise LongtailError(f"{settings.source} has no labelled post; check data.label_column")
    posts = [post for post in labelled if not (post.training_only and settings.own_split)]
    if not posts:
        raise LongtailError(
            f"a model chose every labelled post in {settings.source}, so they are no fair "
            "test; label the rows marked random, or set data.own_split to false"
        )
    rows.dropped["chosen_by_a_model"] = len(labelled) - len(posts)
    return posts


def _table(posts: Sequence[Tweet], labels: Mapping[str, pa.Array]) -> pa.Table:
    return pa.table({"text": [post.text or "" for post in posts], **labels})


def _only_test(classes: list[str], hateful: list[str], table: pa.Table, **others: Any) -> Splits:
    return Splits(CUSTOM, classes, hateful, table[:0], table[:0], {CUSTOM: table}, **others)


def _for_labels(rows: ClassifiedRows, head: Head) -> Splits:
    """The posts for a multi-label model: in its own labels if they name those, else in classes."""
    own = {name_key(name): name for name in head.classes}
    named = [name for name in rows.classes if name_key(name) in own]
    others = [name for name in rows.classes if name not in named and not _says_no(name)]
    if isinstance(rows, MultiLabelRows):
        if others or not named:
            raise _unknown_label([*others, *rows.classes][0], head, "or leave it out")
        posts = _fair_posts(rows, named)
        truth = rows.truth(posts)[:, list(map(rows.classes.index, named))]
    elif named and not others:
        posts = _fair_posts(rows, named)
        truth = np.array([[post.label == name for name in named] for post in posts], float)
        # A post that is hate or a threat may well be offensive too, though its one class is not.
        broad = list(map(_is_broad, named))
        truth[np.outer(truth.any(axis=1), broad) & (truth == 0)] = np.nan
    else:
        return _in_classes(rows, head, others)
    spelt = [own[name_key(name)] for name in named]
    labels = [head.classes[n] for n in head.by_gravity if head.classes[n] in spelt]
    table = _table(posts, label_columns(truth[:, list(map(spelt.index, labels))]))
    hateful = [name for name in labels if name in head.hate_classes] or labels
    return _only_test(labels, hateful, table, multi_label=True)


def _in_classes(rows: ClassifiedRows, head: Head, harmful: list[str]) -> Splits:
    """Classes such as OFF and NOT, or 1 and 0. A quiet week may lack one of the two."""
    classes = rows.classes if harmful else ["hateful", *rows.classes]
    classes = classes if any(map(_says_no, classes)) else [*classes, NO_LABEL]
    yes = [name for name in classes if FLAGS.get(label_key(name)) == YES]
    for name in harmful:
        if not (name in yes or names_hate(name) or names_offence(name)):
            raise _unknown_label(name, head, f"or toxic, hate or {NO_LABEL}")
    hateful = yes or hate_classes([name for name in classes if not _says_no(name)], None, ())
    posts = _fair_posts(rows, hateful)
    table = _table(posts, {"label": pa.array([classes.index(post.label) for post in posts])})
    return _only_test(classes, hateful, table)


def _is_broad(label: str) -> bool:
    """Whether the label covers many kinds of harm, as `offensive` and `toxic` do."""
    key = name_key(label)
    return key == "toxicity" or (names_offence(label) and key != "insult")


def _as_one_class(name: str | None) -> str | None:
    """A class such as `offensive,hate`, which allows any kind of harm, is named for all abuse."""
    parts = (name or "").split(",")
    return "abusive" if parts[1:] and all(map(names_harm, parts)) else name


def _says_no(name: str) -> bool:
    denies = re.match(r"no[nt]?[\W_]", name, re.IGNORECASE)  # as in not_threat
    harmless = any(map(is_harmless, name.split(",")))  # as in neither,offensive
    return harmless or bool(denies) or FLAGS.get(label_key(name)) == NO


def _unknown_label(label: str, head: Head, otherwise: str) -> LongtailError:
    return LongtailError(
        f"the label {label[:40]!r} is not among the model's, {', '.join(map(repr, head.classes))}; "
        f"call it one of those, {otherwise}, with data.label_map (as in {label[:40]}=LABEL)"
    )


def scheme_for(labels: Sequence[str], model: Description) -> tuple[LabelScheme, dict[str, int]]:
    """The classes to score in, and each label's index among them.

    A label is one of the model's classes, or several with commas between, of which any is right.
    A class that no label allows is a class of its group, so answering it is always a mistake.
    """
    index = {label_key(name): number for number, name in enumerate(model.classes)}
    allowed = {}
    for label in labels:
        names = [label] if label_key(label) in index else label.split(",")
        if not all(label_key(name) in index for name in names):
            raise LongtailError(
                f"the label {label[:40]!r} is not among the model's classes, "
                f"{', '.join(map(repr, model.classes))}; give each label a class, or several with "
                f"commas between, with data.label_map (as in {label[:40]}=CLASS)"
            )
        allowed[label] = tuple(sorted({index[label_key(name)] for name in names}))
    others = {(n,) for n in index.values() if not any(n in group for group in allowed.values())}
    groups = sorted({*allowed.values(), *others})
    members = [[model.classes[number] for number in group] for group in groups]
    names = ["_or_".join(group) for group in members]
    hateful = [
        n for n, group in zip(names, members, strict=True) if set(group) & set(model.hate_classes)
    ]
    allows = [[name in group for name in model.classes] for group in members]
    return LabelScheme(names, hateful, allows), {
        k: groups.index(group) for k, group in allowed.items()
    }


def _mapping_present(listed: Parts, settings: DataSettings) -> DataSettings:
    """One mapping serves every week's file, though a quiet week lacks some of its labels."""
    rows = (row for part in listed.values() for row in part)
    present = set(map(label_key, {label for row in rows for label in (row.label, *row.several)}))
    mapping = {old: new for old, new in settings.label_map.items() if label_key(old) in present}
    if absent := [repr(label) for label in settings.label_map if label not in mapping]:
        log.warning("warning: no row has the label %s", " or ".join(absent))
    return settings.model_copy(update={"label_map": mapping})


def score_texts(model: Model, texts: list[str]) -> np.ndarray:
    """The model's probabilities, with a progress bar."""
    parts = []
    with progress("scoring", "tweets", len(texts)) as bar:
        for start in range(0, len(texts), CHUNK):
            parts.append(model.predict_proba(texts[start : start + CHUNK]))
            bar.update(len(parts[-1]))
    return np.concatenate(parts)


def trained_on(folder: Path | None, texts: list[str]) -> int:
    seen = set(duplicates.read_hashes(folder / duplicates.GOLD)) if folder else set()
    return sum(near_duplicate_key(text) in seen for text in texts)


def check_fair_test(folder: Path, splits: Splits, key: str) -> None:
    """Refuse a model, named under `key`, that cannot be judged fairly on a run's test sets."""
    if splits.scored_by_label:
        namesakes(read_description(folder), splits.classes)
    if not (folder / duplicates.GOLD).exists():
        log.warning("warning: %s does not record its training posts, and may know the tests", key)
    for name, table in splits.tests.items():
        if count := trained_on(folder, table["text"].to_pylist()):
            raise LongtailError(
                f"the model in {key} was trained on {count:,} tweets of the test set {name}, which "
                "would flatter it; keep the split that it had, or clear that setting"
            )
