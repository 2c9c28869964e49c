"""Telling which column plays which role, and reading its cells as text."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from longtail.runtime.errors import LongtailError
from longtail.text.markup import without_surrogates

# For each role, names from the most telling to the least. Two of one rank are a doubt.
_USUAL = {
    "text": (
        ("fulltext",),
        ("text", "tweet", "comment", "tweettext", "commenttext"),
        ("content", "message", "body", "post", "tweets", "comments"),
    ),
    "id": (("idstr",), ("id", "tweetid", "statusid", "postid", "ids", "tweetids")),
    "label": (("label", "class", "labels"), ("category", "annotation", "target")),
    "author": (("authorid",), ("userid",), ("author",), ("screenname",), ("username",), ("user",)),
    "date": (("createdat",), ("date",), ("datetime",), ("timestamp",)),
    "average": (("average",),),  # SOLID's confidence that a tweet is offensive
}


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


def matching(names: Sequence[str], role: str, given: Mapping[str, str]) -> list[str]:
    """The columns that could play `role`; `given` maps roles to the names that the user chose."""
    if role in given and given[role] in names:
        return [name for name in names if name == given[role]]
    for rank in [(_key(given[role]),)] if role in given else _USUAL[role]:
        if found := [name for name in names if _key(name) in rank]:
            return found
    return []


def recognised(names: Sequence[str], given: Mapping[str, str]) -> int:
    """How many roles the names could fill: the evidence that a row is the header."""
    return sum(bool(matching(names, role, given)) for role in ("text", "id", "label"))


def assign(
    names: Sequence[str], needed: Iterable[str], wanted: Iterable[str], given: Mapping[str, str]
) -> dict[str, str]:
    """The column of each `needed` role, and of each `wanted` one that is there."""
    roles = {}
    for role in [*needed, *wanted]:
        found = matching(names, role, given)
        if len(found) == 1:
            roles[role] = found[0]
        elif found:
            raise LongtailError(f"the {role} could be in {_list(found)}; {remedy(role)}")
        elif role in needed or role in given:
            what = repr(given[role]) if role in given else f"for the {role}"
            raise LongtailError(f"no column {what} among {_list(names)}; {remedy(role)}")
    return roles


def remedy(role: str) -> str:
    return f"name the column with --{role}-column, or with {role}_column in params.yaml"


def _list(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:30]) for name in names[:12]) + (", ..." if names[12:] else "")


def distinct_names(header: Sequence[str]) -> list[str]:
    """The header with its blank names numbered. A repeated name would hide a column."""
    names = [name.strip() or f"column_{number}" for number, name in enumerate(header, start=1)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise LongtailError(f"two columns are named {repeated[0]!r}; rename one")
    return names


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isascii() else without_surrogates(value)
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, dict | list | bool):
        return without_surrogates(json.dumps(value, ensure_ascii=False, default=str))
    if isinstance(value, float) and abs(value) >= 1e15:
        return f"{value:.15e}"  # it has lost digits, and must not pass for an exact ID
    return "" if value is None else str(value)


def is_prose(cells: Sequence[str]) -> bool:
    """Whether most cells read like tweets rather than labels."""
    return sum(len(cell.split()) > 2 for cell in cells) >= len(cells) / 2
