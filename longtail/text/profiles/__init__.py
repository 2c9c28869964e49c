"""The normalising profiles by name, and what a model folder stores of them."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal, get_args

from longtail.core.errors import not_allowed
from longtail.text.profiles import light, plain, robust

Profile = Literal["long_tail", "offenseval", "light", "robust", "plain"]
PROFILES: tuple[Profile, ...] = get_args(Profile)
Normaliser = Callable[[str], str]


@cache
def normaliser(profile: str) -> Normaliser:
    """The profile as a function from a raw tweet to one line of text."""
    # Imported on use, so that scoring with a transformer needs neither emoji nor ekphrasis.
    if profile == "long_tail":
        from longtail.text.profiles.long_tail import LongTail
        from longtail.text.profiles.segmenter import english

        return LongTail(english())
    if profile == "offenseval":
        from longtail.text.profiles import offenseval

        return offenseval.normalise
    if profile == "light":
        return light.normalise
    if profile == "robust":
        return robust.normalise
    if profile == "plain":
        return plain.normalise
    raise not_allowed("profile", profile, PROFILES)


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
