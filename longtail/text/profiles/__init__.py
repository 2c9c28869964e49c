"""The normalising profiles by name, and what a model folder stores of them."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Literal, get_args

import pyarrow as pa

from longtail.core.errors import not_allowed
from longtail.core.splits import Splits

Profile = Literal["long_tail", "offenseval", "light", "robust", "plain", "raw"]
PROFILES: tuple[Profile, ...] = get_args(Profile)
Normaliser = Callable[[str], str]


@cache
def normaliser(profile: str) -> Normaliser:
    """The profile as a function from a raw tweet to text, which all but `raw` put on one line."""
    if profile not in PROFILES:
        raise not_allowed("profile", profile, PROFILES)
    # Imported on use, so that scoring with a transformer needs neither emoji nor ekphrasis.
    if profile == "long_tail":
        from longtail.text.profiles.long_tail import LongTail
        from longtail.text.profiles.segmenter import english

        return LongTail(english())
    return import_module(f"{__name__}.{profile}").normalise


def with_profiles(splits: Splits, profiles: Iterable[str]) -> Splits:
    """The same tweets, with a column for each profile."""
    tables = splits.tables
    for profile in profiles:
        for number, table in enumerate(tables):
            column = pa.array(map(normaliser(profile), table["text"].to_pylist()), pa.string())
            tables[number] = table.append_column(profile, column)
    return splits.with_tables(tables)


def save_normaliser(profile: str, folder: Path) -> None:
    if profile == "long_tail":
        from longtail.text.profiles.segmenter import english

        english().save(folder)


def load_normaliser(profile: str, folder: Path) -> Normaliser:
    """The profile with the word statistics that the model in `folder` was trained on."""
    if profile == "long_tail":
        from longtail.text.profiles.long_tail import LongTail
        from longtail.text.profiles.segmenter import WordStatistics

        return LongTail(WordStatistics.load(folder))
    return normaliser(profile)
