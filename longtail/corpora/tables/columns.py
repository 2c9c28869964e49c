"""Telling which column holds the text, the ID or the label."""

import re
from collections.abc import Mapping, Sequence

from longtail.runtime.errors import LongtailError

# For each role, names from the most telling to the least. Two of one rank are a doubt.
_USUAL = {
    "text": (
        ("fulltext",),
        ("text", "tweet", "comment", "tweettext", "commenttext", "tweets", "comments"),
        ("content", "message", "body", "post"),
    ),
    "id": (("idstr",), ("id", "tweetid", "statusid", "postid")),
    "label": (("label", "class"),),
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
    return sum(bool(matching(names, role, given)) for role in _USUAL)


def assign(
    names: Sequence[str], needed: Sequence[str], wanted: Sequence[str], given: Mapping[str, str]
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
