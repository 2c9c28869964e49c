"""Finding which column has which role (text, ID, label and so on), and reading cells as text."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from longtail.corpora.tables.ids import id_digits, looks_like_tweet_id
from longtail.runtime.errors import LongtailError
from longtail.text.markup import without_surrogates

# For each role, groups of usual column names, from the most specific to the least. A table with
# two names from one group is ambiguous.
_USUAL_NAMES = {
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

# What each row must have: its text, its tweet ID, or either of them.
Need = Literal["text", "id", "either"]


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


def matching(names: Sequence[str], role: str, given: Mapping[str, str]) -> list[str]:
    """The columns that could play `role`; `given` maps roles to the names that the user chose."""
    if role in given and given[role] in names:
        return [name for name in names if name == given[role]]
    for group in [(_key(given[role]),)] if role in given else _USUAL_NAMES[role]:
        if found := [name for name in names if _key(name) in group]:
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


def choose_roles(
    names: Sequence[str],
    need: Need,
    wanted: Sequence[str],
    given: Mapping[str, str],
    top: Sequence[Mapping[str, Any]],
) -> dict[str, str]:
    """Each role's column. Hydrating IDs may cost money, so a doubtful ID column is an error."""

    def cells(name: str) -> list[str]:
        return [text for row in top if (text := as_text(row.get(name)).strip())]

    def holds_tweet_ids(name: str) -> bool:
        return bool(cells(name)) and all(map(looks_like_tweet_id, cells(name)))

    if need == "text":
        return assign(names, ["text"], wanted, given)
    texts, ids = (matching(names, role, given) for role in ("text", "id"))
    optional = [role for role in wanted if role != "id"]
    if len(texts) == 1 and not given.keys() & {"text", "id"}:
        # A column called "tweet" may hold the tweets' IDs.
        short_ids = need == "id" and not ids and all(map(id_digits, cells(texts[0])))
        if short_ids or holds_tweet_ids(texts[0]):
            others = [name for name in names if name != texts[0]]
            return assign(others, [], optional, given) | {"id": texts[0]}

    named = {name for role in ("label", "author", "date") for name in matching(names, role, given)}
    unknown = [] if "id" in given else [name for name in names if name not in named and cells(name)]
    if need == "either":
        # Prose under an unusual name may be the text.
        has_text = texts or "text" in given or any(is_prose(cells(n)) for n in unknown)
        if has_text or not ids:
            return assign(names, ["text"], wanted, given)
    roles = assign(names, ["id"], optional, given)
    likelier = [name for name in unknown if holds_tweet_ids(name)]
    if likelier and not any(map(looks_like_tweet_id, cells(roles["id"]))):
        raise LongtailError(
            f"{roles['id']!r} looks like row numbers and {likelier[0]!r} like tweet IDs; "
            + remedy("id")
        )
    return roles
