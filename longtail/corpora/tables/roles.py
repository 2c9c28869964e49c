"""Giving columns their roles, by their names and by what their first rows hold."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from longtail.corpora.tables import columns
from longtail.corpora.tables.ids import id_digits, looks_like_tweet_id
from longtail.runtime.errors import LongtailError

# What each row must have: its text, its tweet ID, or either of them.
Need = Literal["text", "id", "either"]


def choose_roles(
    names: Sequence[str],
    need: Need,
    wanted: Sequence[str],
    given: Mapping[str, str],
    top: Sequence[Mapping[str, Any]],
) -> dict[str, str]:
    """Each role's column. IDs may cost money, so any doubt about them is put to the user."""

    def cells(name: str) -> list[str]:
        return [text for row in top if (text := columns.as_text(row.get(name)).strip())]

    def holds_tweet_ids(name: str) -> bool:
        return bool(cells(name)) and all(map(looks_like_tweet_id, cells(name)))

    if need == "text":
        return columns.assign(names, ["text"], wanted, given)
    texts, ids = (columns.matching(names, role, given) for role in ("text", "id"))
    optional = [role for role in wanted if role != "id"]
    if len(texts) == 1 and not given.keys() & {"text", "id"}:
        # A column called "tweet" may hold the tweets' IDs.
        short_ids = need == "id" and not ids and all(map(id_digits, cells(texts[0])))
        if short_ids or holds_tweet_ids(texts[0]):
            others = [name for name in names if name != texts[0]]
            return columns.assign(others, [], optional, given) | {"id": texts[0]}

    named = {
        name
        for role in ("label", "author", "date")
        for name in columns.matching(names, role, given)
    }
    unknown = [] if "id" in given else [name for name in names if name not in named and cells(name)]
    if need == "either":
        # Prose under an unusual name may be the text.
        has_text = texts or "text" in given or any(columns.is_prose(cells(n)) for n in unknown)
        if has_text or not ids:
            return columns.assign(names, ["text"], wanted, given)
    roles = columns.assign(names, ["id"], optional, given)
    likelier = [name for name in unknown if holds_tweet_ids(name)]
    if likelier and not any(map(looks_like_tweet_id, cells(roles["id"]))):
        raise LongtailError(
            f"{roles['id']!r} looks like row numbers and {likelier[0]!r} like tweet IDs; "
            + columns.remedy("id")
        )
    return roles
