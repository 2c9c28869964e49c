"""Other data sets as tests, without the tweets that the models have seen."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from longtail.corpora.data_settings import DataSettings
from longtail.corpora.downloads import locate, public_files
from longtail.corpora.gold import load_gold
from longtail.corpora.hydration.settings import Sources
from longtail.corpora.near_duplicates import near_duplicate_key

Labelled = list[tuple[str, bool]]  # texts, and whether a model should flag each


@dataclass
class OtherSet:
    tweets: Labelled
    account: dict[str, object]  # the classes to flag and to pass, and the counts of tweets


def load_other(
    name: str, flagged: Sequence[str], mirrors: list[Path], sources: Sources
) -> OtherSet:
    """A set's official tests, or without any, all of it."""
    unset = dict.fromkeys(DataSettings.model_fields)
    plain = {"keep_both": True, "label_map": {}, "format": "auto", "encoding": "utf-8"}
    settings = DataSettings.model_validate(unset | plain | {"name": name})
    with tempfile.TemporaryDirectory() as raw:
        for file in settings.catalogue_files():
            Path(raw, file).parent.mkdir(exist_ok=True)
            shutil.copyfile(locate(public_files()[file], mirrors), Path(raw, file))
        gold, _ = load_gold(settings, Path(raw), sources, min_coverage=0.5)
    tweets = [
        (row["text"], gold.classes[row["label"]] in flagged)
        for table in list(gold.tests.values()) or [gold.training]
        for row in table.select(["text", "label"]).to_pylist()
    ]
    mapping = {
        "should_flag": [label for label in gold.classes if label in flagged],
        "should_pass": [label for label in gold.classes if label not in flagged],
    }
    return OtherSet(tweets, mapping | {"listed": len(tweets)})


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
