"""Other data sets as tests, without the tweets that the models have seen."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from longtail.behaviour.own_sets import data_settings, in_entry
from longtail.corpora.data_settings import DataSettings
from longtail.corpora.downloads import locate, public_files
from longtail.corpora.gold import load_gold
from longtail.corpora.hydration.settings import Sources
from longtail.corpora.near_duplicates import near_duplicate_key
from longtail.corpora.splits import Splits
from longtail.runtime.errors import LongtailError

Labelled = list[tuple[str, bool]]  # texts, and whether a model should flag each

# Classes that are offensive but not hate, and those that may be either, in lower case.
_NOT_HATE = frozenset({"offensive", "abusive", "abuse", "insult", "unt", "ind", "oth"})
_MAYBE_NOT_HATE = frozenset({"off", "tin", "toxic", "hof"})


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
        if gold.hate_classes == gold.classes:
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
        shortfall, found, _ = str(error).partition(", but hydrate.min_coverage")
        if not found:
            raise
        raise LongtailError(
            f"{shortfall}, and a test needs half; name archives in hydrate.archives, or buy the "
            "tweets with `longtail hydrate`"
        ) from None


def _as_other_set(gold: Splits, flagged: Sequence[str]) -> OtherSet:
    rows = [
        (row["text"], gold.classes[row["label"]])
        for table in list(gold.tests.values()) or [gold.training, gold.validation]
        for row in table.select(["text", "label"]).to_pylist()
    ]
    mapping = {
        "should_flag": [label for label in gold.classes if label in flagged],
        "should_pass": [label for label in gold.classes if label not in flagged],
    }
    return OtherSet(
        [(text, label in flagged) for text, label in rows],
        mapping | {"listed": len(rows)},
        {text for text, label in rows if label.lower() in _NOT_HATE},
    )


def leave_out(sets: Sequence[OtherSet], met: Iterable[bytes], reason: str) -> None:
    """Drop and count the tweets whose near-duplicate keys are in `met`, which may be huge."""
    if not sets:
        return
    keys = [[near_duplicate_key(text) for text, _ in other.tweets] for other in sets]
    seen = {key for own in keys for key in own}.intersection(met)
    for other, own in zip(sets, keys, strict=True):
        kept = [tweet for tweet, key in zip(other.tweets, own, strict=True) if key not in seen]
        other.account[reason] = len(other.tweets) - len(kept)
        other.tweets = kept
