"""Labelled posts for a command or a Python call, read as the pipeline reads them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from longtail.corpora.data_settings import CUSTOM, DataSettings, data_settings
from longtail.corpora.label_cells import without_missing_labels
from longtail.corpora.listed_parts import TRAINING, Listed, read_parts
from longtail.corpora.tables.columns import as_text
from longtail.corpora.tweets import Tweet
from longtail.corpora.user_files import UserFile
from longtail.runtime.chunks import column_values
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError

# An error names a key of params.yaml, and in a command that must be one of its options.
_OPTIONS = {
    r"set data\.own_split to false": "pass --no-own-split",
    r"set data\.join_labels to votes": "pass --join-labels votes",
    r"set data\.file_per_annotator to true": "pass --file-per-annotator",
    r"\bdata\.cutoff": "--cutoff",
    r"\bdata\.hate_classes": "--hate-class",
    r"\bdata\.(label|split)_(column|map)\b": r"--\1-\2",
    r", or with \w+ in params\.yaml": "",
}


@contextmanager
def naming_options() -> Iterator[None]:
    """Make errors about the `data` block name a command's options."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ").lower()
        raise LongtailError(f"--{first['loc'][0]}: got {first['input']!r}; {reason}") from None
    except LongtailError as error:
        message = str(error)
        for key, option in _OPTIONS.items():
            message = re.sub(key, option, message)
        raise LongtailError(message) from None


def file_settings(paths: Sequence[Path], given: Mapping[str, Any]) -> DataSettings:
    """The `data` block of a new project that reads these files. `given` changes its keys."""
    named = [str(path if str(path) == "-" else path.absolute()) for path in paths]
    return data_settings(CUSTOM, **{"own_split": True, "cutoff": 0.5, "path": named, **given})


def log_columns(file: UserFile) -> None:
    roles = sorted(file.columns.items(), key=lambda pair: pair[0] != "text")
    chosen = (f"{role.partition('_')[0]} from {name!r}" for role, name in roles)
    log.info("%s: %s", file.name, ", ".join(chosen) or "no rows")


def read_posts(settings: DataSettings, *, only_test: bool = False) -> Listed:
    """The files' rows as one part. With `only_test`, just the test rows, if the files mark any."""
    listed = read_parts(
        settings, Path(), settings.layout(), log_columns if only_test else lambda _: None
    )
    if only_test and CUSTOM in listed:
        log.info("scoring only the rows that are marked for testing; --no-own-split scores all")
        listed = {CUSTOM: listed[CUSTOM]}
    files = [list(chain(*parts)) for parts in zip(*filter(None, listed.values()), strict=True)]
    if any(tweet.text is None for tweet in chain(*files) if tweet.label):
        raise LongtailError(
            f"{settings.source} has rows with an ID and no text; find their text with "
            "`longtail hydrate` first"
        )
    return {TRAINING: files}


def given_posts(texts: Iterable[str], labels: Iterable[object], settings: DataSettings) -> Listed:
    """Python's values as the rows of one file. None and NaN are no label."""
    texts, labels = column_values(texts, "text"), column_values(labels, "label")
    if len(texts) != len(labels):
        raise LongtailError(f"there are {len(texts)} texts and {len(labels)} labels; give one each")
    tweets = []
    for number, (text, label) in enumerate(zip(texts, labels, strict=True)):
        if not isinstance(text, str):
            raise TypeError(f"text {number} is {text!r}, not a string; use '' for no text")
        name = "" if label is None else str(label)
        tweets.append(Tweet("", as_text(text).strip(), as_text(name).strip()))
    return {TRAINING: without_missing_labels([tweets], settings.named_labels)}
