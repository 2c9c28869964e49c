"""Making the gold set: rows become posts with classes, in the parts that their files state."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from longtail.core.console import as_text, log
from longtail.core.errors import LongtailError, rewording
from longtail.core.labels import (
    COMBINED_LABELS,
    check_classes,
    class_of_label,
    hate_classes,
    is_harmless,
    label_key,
)
from longtail.core.shards import column_values
from longtail.core.splits import Splits, label_columns
from longtail.datasets.annotations import (
    MAJORITY,
    YES,
    Answers,
    Tweet,
    are_scores,
    cut_off,
    grouped,
    one_post_each,
    score_cutoff,
    vote_shares,
    with_gravest,
    without_missing_labels,
)
from longtail.datasets.catalogue import BOTH, DATA_SETS
from longtail.datasets.hydration.lookup import hydrate_rows
from longtail.datasets.hydration.settings import Sources
from longtail.datasets.multi_label import (
    answered,
    check_answered,
    given_rows,
    label_counts,
    with_same_labels,
)
from longtail.datasets.public_readers import DataSet
from longtail.datasets.rows import distinct_rows, settled
from longtail.datasets.settings import CUSTOM, DataSettings, data_settings
from longtail.datasets.tables.reader import check_labelled_size
from longtail.datasets.user_files import UserFile, read_labelled

COLUMNS = ("id", "text", "label", "author", "date")
# An error names a key of params.yaml, and in a command that must be one of its options.
_OPTIONS = {
    r"set data\.own_split to false": "pass --no-own-split",
    r"set data\.join_labels to": "pass --join-labels",
    r"set data\.file_per_annotator to true": "pass --file-per-annotator",
    r"\bdata\.cutoff": "--cutoff",
    r"\bdata\.hate_classes": "--hate-class",
    r"\bdata\.(label|split)_(column|map)\b": r"--\1-\2",
    r", or with \w+ in params\.yaml": "",
}


class Part(Enum):
    TRAINING = "training"
    VALIDATION = "validation"
    TRAINING_ONLY = "training only"


TRAINING, VALIDATION, TRAINING_ONLY = Part
Parts = dict[Part | str, list[Tweet]]  # a test set's key is its name


def read_parts(
    settings: DataSettings,
    raw: Path | None,
    on_file: Callable[[UserFile], object] = lambda _: None,
    *,
    for_training: bool = True,
) -> Parts:
    """The rows of a catalogue set's files in `raw`, and those of the user's files.

    A command has no `raw`. The order of its paths decides nothing, since a shell sorts *.csv.
    """

    def read(key: str) -> list[Tweet]:
        own_split = settings.own_split if key == "path" else None
        paths, layout, join = settings.paths(key), settings.layout(), settings.join_labels
        files = read_labelled(paths, layout, join, own_split, settings.cutoff, raw is not None)
        for file in files:
            on_file(file)
        rows = without_missing_labels(chain(*(f.tweets for f in files)), settings.named_labels)
        return list(map(_as_vote, rows)) if settings.file_per_annotator else rows

    keys = [key for key in ("path", "training_only_path", "test_path") if getattr(settings, key)]
    sets = {key: read(key) for key in keys}
    if settings.multi_label:
        sets = with_same_labels(sets, settings, strict=for_training)
    sets = settled(sets, settings.label_map)
    parts: Parts = {}
    if settings.path:
        rows = sets["path"]
        splits = {tweet.split for tweet in rows if tweet.label and not tweet.replaced}
        if splits and "training" not in splits:
            log.warning("%s marks no row for training, so its split is not used", settings.source)
            rows = [tweet._replace(split="training") for tweet in rows]
        parts = _by_stated_split(rows, settings.name)
    if settings.training_only_path:
        parts[TRAINING_ONLY] = sets["training_only_path"]
    if settings.test_path:
        name = "sample" if settings.name == "sample" else CUSTOM
        parts[f"{name}_test_path" if name in parts else name] = sets["test_path"]
    labels = (tweet.label for tweet in chain(*parts.values()))
    if (cutoff := settings.cutoff) is not None and are_scores(labels, settings.named_labels):
        parts = {part: [cut_off(t, cutoff) for t in rows] for part, rows in parts.items()}
    data_set = DATA_SETS.get(settings.name)
    return (_catalogue_parts(settings.name, data_set, raw) if data_set and raw else {}) | parts


def _as_vote(row: Tweet) -> Tweet:
    """With a file for each annotator, the files count as one, apart from any corrections."""
    if row.corrects is not None:
        return row
    annotator = row.annotator and row.file + row.annotator
    return row._replace(file="", entry=0, is_vote=True, annotator=annotator)


def _is_users(part: Part | str, settings: DataSettings) -> bool:
    """Whether the part's rows are from the user's files, and not from the catalogue's."""
    return settings.name == CUSTOM or part in (TRAINING_ONLY, CUSTOM, "sample")


def _catalogue_parts(name: str, data_set: DataSet, raw: Path) -> Parts:
    rows = data_set.read_main(raw)
    if data_set.test_only:
        return {TRAINING: [], name: rows}
    parts = _by_stated_split(rows, name)
    if data_set.validation:
        parts[VALIDATION] = data_set.read_test(data_set.validation, raw)
    return parts | {test: data_set.read_test(files, raw) for test, files in data_set.tests.items()}


def _by_stated_split(rows: list[Tweet], test_name: str) -> Parts:
    """Rows go where their files say. Otherwise, all are for training."""
    by_split = grouped(rows, lambda row: row.split)
    parts: Parts = {TRAINING: by_split["training"], VALIDATION: by_split["validation"]}
    parts[test_name] = by_split["test"]
    return {part: rows for part, rows in parts.items() if rows or part == TRAINING}


@dataclass(frozen=True)
class ClassifiedRows:
    """All of a labelled set that can be worked out and checked without hydrating it."""

    settings: DataSettings
    parts: Parts  # their labels are classes
    classes: list[str]
    class_of: dict[str, str]  # by label; empty for one that is left out
    dropped: Counter[str]

    @classmethod
    def of(
        cls, listed: Parts, settings: DataSettings, *, for_training: bool = True
    ) -> "ClassifiedRows":
        if settings.multi_label:
            return MultiLabelRows.read(listed, settings, for_training)
        data_set = DATA_SETS.get(settings.name)
        rows = list(chain(*listed.values()))
        labels = (label for tweet in rows for label in (tweet.label, *tweet.several))
        class_of = class_of_label(labels, settings.label_map)
        class_of |= _classes_of_several(rows, class_of, settings)
        dropped: Counter[str] = Counter()
        parts = _kept_rows(listed, settings, class_of, dropped)
        if not for_training:  # in training, it is the split that drops and counts them
            parts = _with_text(parts, dropped)
        main = [settings.name] if data_set and data_set.test_only else [TRAINING, TRAINING_ONLY]
        present = {tweet.label for part in main for tweet in parts.get(part, [])}
        order = [class_of.get(name, name) for name in data_set.classes] if data_set else []
        classes = [name for name in dict.fromkeys([*order, *sorted(present)]) if name in present]
        if for_training:
            check_classes(classes, settings.source)
        if unseen := {tweet.label for tweet in chain(*parts.values())} - present:
            raise LongtailError(
                f"the test set has the class {min(unseen)!r}, which training lacks; map it to one "
                f"of {', '.join(map(repr, classes[:10]))} or leave it out, with data.label_map"
            )
        return cls(settings, parts, classes, class_of, dropped)

    @cached_property
    def cutoff(self) -> float | None:
        """The lowest score that counts, if the labels are scores."""
        scores = any(tweet.score is not None for tweet in chain(*self.parts.values()))
        return self.settings.cutoff if scores else None

    def hate_classes(self) -> list[str]:
        settings, usual = self.settings, []
        if data_set := DATA_SETS.get(settings.name):
            usual = [self.class_of.get(name, name) for name in data_set.hate_classes]
        elif self.cutoff or settings.joins_any or (settings.cutoff or 0) > 1:
            usual = [self.class_of.get(YES, YES)]
        return hate_classes(self.classes, settings.hate_classes, set(self.classes) & set(usual))

    def posts(self, parts: Parts, hateful: list[str]) -> Parts:
        """The `parts`, in which the user's rows for the same post have become one."""
        return {
            part: one_post_each(tweets, hateful, self.cutoff, self.dropped)
            if _is_users(part, self.settings)
            else tweets
            for part, tweets in parts.items()
        }

    def counts(self, tweets: Iterable[Tweet], *, listed: bool = False) -> dict[str, int]:
        """The size of each class. Rows that are only `listed` still have their files' labels."""
        labels = (tweet.label for tweet in tweets if tweet.label)
        counts = Counter((self.class_of[name] or name for name in labels) if listed else labels)
        return dict(sorted(counts.items()))

    def label_columns(self, tweets: Sequence[Tweet], voted: bool) -> dict[str, pa.Array]:
        """If `voted`, each row also has its `shares` of its `votes`."""
        columns = {"label": pa.array([self.classes.index(t.label) for t in tweets], pa.int64())}
        if voted:
            shares = [vote_shares(t, self.classes, self.class_of.get(YES, YES)) for t in tweets]
            columns["shares"] = pa.array(shares, pa.list_(pa.float64()))
            counts = [sum(tweet.votes.values()) if tweet.votes else 1 for tweet in tweets]
            columns["votes"] = pa.array(counts, pa.int64())
        return columns


class MultiLabelRows(ClassifiedRows):
    """The `classes` are labels, for each of which a row has one of its `answers`."""

    @classmethod
    def read(cls, listed: Parts, settings: DataSettings, for_training: bool) -> Self:
        rows = [row for row in chain(*listed.values()) if row.label]
        labels, cutoff = list(rows[0].answers or ()) if rows else [], settings.cutoff
        cutoff = score_cutoff((row for row in rows if not row.replaced), cutoff)

        def reason_to_drop(row: Tweet) -> str | None:
            if not row.label or row.replaced:
                return "replaced_by_a_later_file" if row.replaced else "no_label"
            return "left_out_by_label_map" if {*(row.answers or {}).values()} <= {None} else None

        dropped = Counter(filter(None, map(reason_to_drop, chain(*listed.values()))))
        parts = {
            part: [with_gravest(row, cutoff) for row in of_part if not reason_to_drop(row)]
            for part, of_part in listed.items()
        }
        parts = parts if for_training else _with_text(parts, dropped)
        read = cls(settings, parts, labels, {}, dropped)
        if for_training and not rows:
            raise LongtailError(f"{settings.source} has no labelled post; check data.label_column")
        if for_training:
            check_classes(labels, settings.source, "labels")
            check_answered(read.truth(parts[TRAINING] + parts.get(TRAINING_ONLY, [])), labels)
        return read

    @cached_property
    def cutoff(self) -> float | None:
        return score_cutoff(chain(*self.parts.values()), self.settings.cutoff)

    def hate_classes(self) -> list[str]:
        usual = [name for name in self.classes if not is_harmless(name)]
        return hate_classes(self.classes, self.settings.hate_classes, usual)

    def counts(self, tweets: Iterable[Tweet], *, listed: bool = False) -> dict[str, int]:
        return label_counts(self.truth([t for t in tweets if t.label]), self.classes)

    def shares(self, tweets: Sequence[Tweet]) -> np.ndarray:
        shares = np.array([list((tweet.answers or {}).values()) for tweet in tweets], float)
        return shares.reshape(len(tweets), len(self.classes))

    def truth(self, tweets: Sequence[Tweet]) -> np.ndarray:
        """(rows, labels): 1, 0, or NaN for a gap."""
        shares = self.shares(tweets)
        return np.where(np.isnan(shares), np.nan, shares >= (self.cutoff or MAJORITY))

    def label_columns(self, tweets: Sequence[Tweet], voted: bool) -> dict[str, pa.Array]:
        shares = self.shares(tweets)
        columns = label_columns(self.truth(tweets), shares if voted else None)
        if voted:
            votes = [list(t.votes.values()) if t.votes else [1] * len(self.classes) for t in tweets]
            columns["votes"] = pa.array(votes, pa.list_(pa.int64()))
        return columns


def _with_text(parts: Parts, dropped: Counter[str]) -> Parts:
    dropped["empty_text"] += sum(tweet.text == "" for tweet in chain(*parts.values()))
    return {part: [tweet for tweet in parts[part] if tweet.text != ""] for part in parts}


def _classes_of_several(
    rows: list[Tweet], class_of: dict[str, str], settings: DataSettings
) -> dict[str, str]:
    """A row with several labels needs them to be one class, unless the user has mapped that set."""
    named, joined = set(map(label_key, settings.label_map)), {}
    for label, several in {t.label: t.several for t in rows if t.several}.items():
        if label_key(label) not in named:
            if len(classes := {class_of[one] for one in several} - {""}) > 1:
                raise LongtailError(
                    f"{settings.source} gives a post several labels at once, {label[:60]!r}; to "
                    "predict each, set data.join_labels to separate. Otherwise map that name, or "
                    "each of its labels, to one class with data.label_map, or if they are "
                    "annotators' answers, set data.join_labels to votes"
                )
            joined[label] = next(iter(classes), "")
    return joined


def _kept_rows(
    listed: Parts, settings: DataSettings, class_of: dict[str, str], dropped: Counter[str]
) -> Parts:
    """Each part's labelled rows, with their classes for labels."""
    data_set = DATA_SETS.get(settings.name)

    def reason_to_drop(tweet: Tweet) -> str | None:
        if not tweet.label:
            return "left_out_by_label_map"
        return "class_both" if data_set and tweet.label == BOTH and not settings.keep_both else None

    def distinct(tweets: list[Tweet], by_id: bool) -> list[Tweet]:
        keys = [tweet.tweet_id if by_id else tweet.text for tweet in tweets]
        rows = distinct_rows(keys, [tweet.label for tweet in tweets], dropped, by_id=by_id)
        return [tweets[row] for row in rows]

    parts = {}
    for part, rows in listed.items():
        dropped["no_label"] += sum(not tweet.label for tweet in rows)
        dropped["replaced_by_a_later_file"] += sum(tweet.replaced for tweet in rows)
        tweets = [t._replace(label=class_of[t.label]) for t in rows if t.label and not t.replaced]
        if not data_set or _is_users(part, settings):
            tweets = _left_out_by_most(tweets)
        else:
            if part not in data_set.tests:
                tweets = distinct(tweets, by_id=True)
            if data_set.merges_repeats:
                tweets = distinct(tweets, by_id=False)
        dropped.update(filter(None, map(reason_to_drop, tweets)))
        parts[part] = [tweet for tweet in tweets if not reason_to_drop(tweet)]
    return parts


def _left_out_by_most(rows: list[Tweet]) -> list[Tweet]:
    """If most of a post's rows have a label that is left out, so do the rest."""
    sizes = Counter(row.text or row.tweet_id for row in rows)
    left_out = Counter(row.text or row.tweet_id for row in rows if not row.label)
    out = {post for post, count in left_out.items() if post and count > sizes[post] / 2}
    return [t._replace(label="") if (t.text or t.tweet_id) in out else t for t in rows]


def load_gold(
    settings: DataSettings, raw: Path, sources: Sources, min_coverage: float
) -> tuple[Splits, dict[str, Any]]:
    """The set before splitting: every row outside its official parts is in `training`.

    Also returns the counts of rows listed, kept and dropped. Every check that needs no text runs
    before hydration, which may cost money.
    """
    return build_gold(read_parts(settings, raw), settings, sources, min_coverage)


def build_gold(
    listed: Parts,
    settings: DataSettings,
    sources: Sources,
    min_coverage: float,
    *,
    answers: Callable[[Tweet], Answers] | None = None,
) -> tuple[Splits, dict[str, Any]]:
    """As `load_gold`, for rows that are already read.

    A source of a combined set gets a column of each row's `answers` to that set's labels. It needs
    only one label of its own.
    """
    rows = ClassifiedRows.of(listed, settings, for_training=not (answers and settings.multi_label))
    classes, hateful, dropped = rows.classes, rows.hate_classes(), rows.dropped
    posts, hydration = hydrate_rows(rows.posts(rows.parts, hateful), sources, min_coverage, dropped)
    if hydration:  # different IDs may have turned out to have the same text
        posts = rows.posts(posts, hateful)
    two_labels = dropped.pop("ids_with_two_labels", 0)

    voted = bool(rows.cutoff) or any(tweet.votes for tweet in chain(*posts.values()))
    extra = [tweet._replace(training_only=True) for tweet in posts.get(TRAINING_ONLY, [])]
    parts = {part: posts[part] for part in posts if part != TRAINING_ONLY}
    parts[TRAINING] = parts[TRAINING] + extra
    tables = {part: _table(tweets, rows, answers, voted) for part, tweets in parts.items()}
    training = tables.pop(TRAINING)
    validation = tables.pop(VALIDATION, _table([], rows, answers, voted))
    if any(marks := [tweet.training_only for tweet in parts[TRAINING]]):
        training = training.append_column("training_only", [marks])
    tests = {str(name): table for name, table in tables.items()}
    if not all(map(len, tests.values())):
        raise LongtailError(
            f"the test set of {settings.source} has no labelled tweet; check data.test_path"
        )
    data_set = DATA_SETS.get(settings.name)
    only_test = data_set and data_set.test_only
    main = [settings.name] if only_test else [TRAINING, VALIDATION, TRAINING_ONLY]
    sizes = Counter(tweet.split for tweet in chain(*posts.values()) if not data_set)
    stated = {split: sizes[split] for split in ("validation", "test") if sizes[split]}
    splits = Splits(settings.name, classes, hateful, training, validation, tests)
    return replace(splits, multi_label=settings.multi_label), {
        "listed": rows.counts((t for part in main for t in listed.get(part, [])), listed=True),
        "kept": rows.counts(tweet for part in main for tweet in posts.get(part, [])),
        "dropped": dict(sorted((+dropped).items())),
        "ids_with_two_labels": two_labels,
        **hydration,
        **({"own_split": stated} if stated else {}),
        **({"cutoff": rows.cutoff} if rows.cutoff else {}),
    }


def _table(
    tweets: Sequence[Tweet],
    rows: ClassifiedRows,
    answers: Callable[[Tweet], Answers] | None,
    voted: bool,
) -> pa.Table:
    columns = {name: pa.array([getattr(t, name) for t in tweets], pa.string()) for name in COLUMNS}
    if answers:
        cells = [list(map(answers(tweet).get, COMBINED_LABELS)) for tweet in tweets]
        columns["answers"] = pa.array(cells, pa.list_(pa.float32()))
    ids = [tweet.id or str(number) for number, tweet in enumerate(tweets, start=1)]
    columns["id"] = pa.array(ids, pa.string())
    return pa.table(columns | rows.label_columns(tweets, voted))


@contextmanager
def naming_options() -> Iterator[None]:
    """Make errors about the `data` block name a command's options."""
    try:
        with rewording(_OPTIONS):
            yield
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ").lower()
        raise LongtailError(f"--{first['loc'][0]}: got {first['input']!r}; {reason}") from None


def file_settings(paths: Sequence[Path], given: Mapping[str, Any]) -> DataSettings:
    """The `data` block of a new project that reads these files. `given` changes its keys."""
    named = [str(path if str(path) == "-" else path.absolute()) for path in paths]
    return data_settings(CUSTOM, **{"path": named, **given})


def log_columns(file: UserFile) -> None:
    roles = sorted(file.columns.items(), key=lambda pair: pair[0] != "text")
    by_role = grouped(roles, lambda pair: pair[0].partition("_")[0]).items()
    chosen = (f"{role} from {' and '.join(repr(n) for _, n in names)}" for role, names in by_role)
    log.info("%s: %s", file.name, ", ".join(chosen) or "no rows")


def read_posts(settings: DataSettings, *, only_test: bool = False) -> Parts:
    """The files' rows as one part. With `only_test`, just the test rows, if the files mark any."""
    on_file = log_columns if only_test else lambda _: None
    listed = read_parts(settings, None, on_file, for_training=not only_test)
    if only_test and CUSTOM in listed:
        log.info("scoring only the rows that are marked for testing; --no-own-split scores all")
        listed = {CUSTOM: listed[CUSTOM]}
    rows = list(chain(*listed.values()))
    if any(tweet.text is None for tweet in rows if tweet.label):
        raise LongtailError(
            f"{settings.source} has rows with an ID and no text; find their text with "
            "`longtail hydrate` first"
        )
    return {TRAINING: rows}


def given_posts(
    texts: Iterable[str],
    columns: Mapping[str, list[Any]],
    settings: DataSettings,
    *,
    for_training: bool = True,
) -> Parts:
    """Python's values as the rows of one file. None and NaN are no label."""
    texts, labels = column_values(texts, "text"), next(iter(columns.values()))
    if other := {len(values) for values in columns.values()} - {len(texts)}:
        raise LongtailError(f"there are {len(texts)} texts and {min(other)} labels; give one each")
    size = sum(len(text) for text in texts if isinstance(text, str))
    check_labelled_size("the list of texts", len(texts), size)
    tweets = []
    for number, (text, label) in enumerate(zip(texts, labels, strict=True)):
        if not isinstance(text, str):
            raise TypeError(f"text {number} is {text!r}, not a string; use '' for no text")
        name = "" if label is None else str(label)
        tweets.append(Tweet("", as_text(text).strip(), as_text(name).strip()))
    if not settings.multi_label:
        return {TRAINING: without_missing_labels(tweets, settings.named_labels)}
    tweets = answered(tweets, list(given_rows(columns)), list(columns), settings.cutoff)
    return {TRAINING: with_same_labels({"": tweets}, settings, strict=for_training)[""]}
