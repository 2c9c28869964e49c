"""An entry of `behaviour.transfer` that names the user's own files, with the data block's keys."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from longtail.corpora.catalogue import DATA_SETS
from longtail.corpora.data_settings import CUSTOM, DataSettings, data_settings
from longtail.runtime.errors import uncapitalised

# These choose a data set, or serve to split one.
_NOT_FOR_TESTS = (
    *("name", "language", "sources", "keep_both"),
    *("test_path", "training_only_path", "author_column", "date_column"),
)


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
        return data_settings(CUSTOM, **{"own_split": True, "cutoff": 0.5, **entry})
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
