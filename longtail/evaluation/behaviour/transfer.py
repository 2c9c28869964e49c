"""Other data sets, public or the user's own, as tests of how a model transfers."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from longtail.core.errors import LongtailError, uncapitalised
from longtail.core.labels import gravest
from longtail.core.splits import Splits
from longtail.datasets.catalogue import DATA_SETS
from longtail.datasets.downloads import locate, public_files
from longtail.datasets.gold import load_gold
from longtail.datasets.hydration.settings import Sources
from longtail.datasets.settings import CUSTOM, DataSettings, data_settings
from longtail.datasets.sources import VALIDATION_SUFFIX
from longtail.text.duplicates import near_duplicate_key
from longtail.text.language import ENGLISH

# These choose a data set, or serve to split one.
_NOT_FOR_TESTS = (
    *("name", "language", "sources", "keep_both"),
    *("test_path", "training_only_path", "author_column", "date_column"),
)

Labelled = list[tuple[str, bool]]  # texts, and whether a model should flag each

# Classes that are offensive but not hate, and those that may be either, in lower case.
_NOT_HATE = frozenset({"offensive", "abusive", "abuse", "insult", "unt", "ind", "oth"})
_MAYBE_NOT_HATE = frozenset({"off", "tin", "toxic", "hof", "offense", "hostile"})


def read_own_set(name: object, entry: Mapping[str, Any]) -> DataSettings:
    """The checked entry. The message of a ValueError starts with the key that is at fault."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][\w-]*", name):
        raise ValueError(f"the name {name!r} must start with a letter, and hold no space or dot")
    if name in (*DATA_SETS, CUSTOM):
        raise ValueError(f"{name} is a name that longtail uses; give your files another")
    keys = [key for key in DataSettings.model_fields if key not in _NOT_FOR_TESTS]
    for key in entry:
        if key not in keys:
            raise ValueError(f"{name}.{key} is not a setting there; choose among {', '.join(keys)}")
    if not entry.get("path"):
        raise ValueError(f"{name}.path is missing; name a file or folder of labelled posts")
    try:
        return data_settings(CUSTOM, **entry)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = in_entry(name, problem["msg"].removeprefix("Value error, "))
        place = ".".join([name, *map(str, problem["loc"][:1])])
        got = f"got {problem['input']!r}; " if problem["loc"] else ""
        raise ValueError(f"{place}: {got}{uncapitalised(reason)}") from None


def in_entry(name: str, message: str) -> str:
    """A message about the data block's keys, reworded to name those of an entry."""
    keys = "|".join(DataSettings.model_fields)
    message = re.sub(r"--[\w-]+, or with (\w+) in params\.yaml", r"data.\1", message)
    return re.sub(rf"(?<![\w/.])data\.(?=(?:{keys})\b)", f"behaviour.transfer.{name}.", message)


@dataclass
class OtherSet:
    tweets: Labelled
    account: dict[str, Any]  # the classes to flag and to pass, and the counts of tweets
    merely_offensive: set[str] = field(default_factory=set)

    def hate_alone(self) -> Labelled:
        """The tweets, for a model whose flag means hate and not offence."""
        return [(text, flag and text not in self.merely_offensive) for text, flag in self.tweets]


def offence_counts(flagged: Sequence[str]) -> bool:
    """Whether a model that calls a tweet of these classes offensive has flagged it rightly."""
    return not (_NOT_HATE | _MAYBE_NOT_HATE).isdisjoint(map(str.lower, flagged))


def read_unlabelled(path: Path) -> OtherSet:
    """A file with one tweet a line, none of which is expected to be flagged."""
    lines = path.read_bytes().decode().split("\n")
    tweets = [(line.strip(), False) for line in lines if line.strip()]
    return OtherSet(tweets, {"listed": len(tweets)})


def load_other(
    name: str, flagged: Sequence[str], mirrors: list[Path], sources: Sources
) -> OtherSet:
    """A set's official tests, or without any, all of it."""
    settings = data_settings(name, keep_both=True)
    with tempfile.TemporaryDirectory() as raw:
        for file in settings.catalogue_files():
            Path(raw, file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(locate(public_files()[file], mirrors), Path(raw, file))
        return _as_other_set(_load(settings, Path(raw), sources), flagged)


def load_own(name: str, settings: DataSettings, sources: Sources) -> OtherSet:
    """The user's files: their test rows if they have a split of their own, or else all of them."""
    try:
        gold = _load(settings, Path(), sources)
        if gold.hate_classes == gold.label_names:
            raise LongtailError(
                f"list some but not all of {', '.join(gold.classes)} in data.hate_classes"
            )
    except LongtailError as error:
        raise LongtailError(f"behaviour.transfer.{name}: {in_entry(name, str(error))}") from None
    return _as_other_set(gold, gold.hate_classes)


def _load(settings: DataSettings, raw: Path, sources: Sources) -> Splits:
    """A test is no reason to buy tweets."""
    try:
        return load_gold(settings, raw, replace(sources, max_posts=0), min_coverage=0.5)[0]
    except LongtailError as error:
        shortfall, is_coverage, _ = str(error).partition(", but hydrate.min_coverage")
        if not is_coverage:
            raise
        raise LongtailError(
            f"{shortfall}, and a test needs half; name archives in hydrate.archives, or buy the "
            "tweets with `longtail hydrate`"
        ) from None


def _with_class(splits: Splits, table: pa.Table, names: Sequence[str]) -> list[tuple[str, str]]:
    """Each post's text, and its class among `names`.

    Of several labels, a hateful one comes first. A post that has none, but was not judged for all
    of them, is left out.
    """
    labels, known = table["label"].to_numpy(), np.ones(len(table), bool)
    if splits.scored_by_label:
        truth, hate = splits.truth(table), splits.scheme(splits.name).hate
        labels = gravest(truth == 1, list(dict.fromkeys([*hate, *range(len(splits.classes))])))
        known = np.isin(labels, hate) | np.isfinite(truth[:, hate]).all(axis=1)
    rows = zip(table["text"].to_pylist(), labels, known, strict=True)
    return [(text, names[label]) for text, label, is_known in rows if is_known]


def _as_other_set(gold: Splits, flagged: Sequence[str]) -> OtherSet:
    tables = list(gold.tests.values()) or [gold.training, gold.validation]
    rows = [row for table in tables for row in _with_class(gold, table, gold.label_names)]
    mapping = {
        "should_flag": [label for label in gold.classes if label in flagged],
        "should_pass": [label for label in gold.label_names if label not in flagged],
    }
    return OtherSet(
        [(text, label in flagged) for text, label in rows],
        mapping | {"listed": len(rows)},
        {text for text, label in rows if label.lower() in _NOT_HATE},
    )


def leave_out(sets: Sequence[OtherSet], met: Mapping[str, Iterable[bytes]]) -> None:
    """Drop the tweets whose near-duplicate keys were `met`, which may be many. Count by reason."""
    keys = {text: near_duplicate_key(text) for other in sets for text, _ in other.tweets}
    for reason, met_keys in met.items() if sets else ():
        seen = set(keys.values()).intersection(met_keys)
        for other in sets:
            kept = [post for post in other.tweets if keys[post[0]] not in seen]
            other.account[reason] = len(other.tweets) - len(kept)
            other.tweets = kept


def _test_names(splits: Splits) -> list[str]:
    """A left-out source's validation part is for choosing, so no behaviour is reported on it.

    Nor is it on a public set in another language, since the tests are English.
    """
    foreign = {name for name, data_set in DATA_SETS.items() if data_set.language != ENGLISH}
    return [n for n in splits.tests if n not in foreign and not n.endswith(VALIDATION_SUFFIX)]


def in_own_classes(splits: Splits) -> dict[str, Labelled]:
    """Each test set's posts, and whether that set counts each as hateful."""
    posts = {}
    for name in _test_names(splits):
        scheme = splits.scheme(name)
        rows = _with_class(splits, splits.tests[name], scheme.classes)
        posts[name] = [(text, label in scheme.hate_classes) for text, label in rows]
    return posts


def with_certain_labels(splits: Splits) -> Labelled:
    """The test posts that are known to be hateful, or not to be, as the model counts hate."""
    if not splits.is_combined:
        return [post for posts in in_own_classes(splits).values() for post in posts]
    tables = (splits.tests[name] for name in _test_names(splits))
    label = splits.classes.index(splits.hate_classes[0])
    rows = (zip(t["text"].to_pylist(), splits.truth(t)[:, label], strict=True) for t in tables)
    return [(text, bool(hate)) for posts in rows for text, hate in posts if not np.isnan(hate)]
