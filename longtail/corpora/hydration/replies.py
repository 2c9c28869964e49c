"""Reading the X API's replies, in which any field may have another type than is documented."""

import re
from collections.abc import Collection
from typing import Any
from urllib.parse import unquote

from longtail.corpora.hydration.answers import Lookup, Status
from longtail.corpora.tables.columns import as_text
from longtail.corpora.tables.json_formats import objects, own_text

Reply = dict[str, Any]

_MAX_DETAIL = 300  # characters
# Any other type of error, such as internal-error, does not mean that the post is gone.
_GONE = {
    "resource-not-found": Status.DELETED,
    "not-authorized-for-resource": Status.PROTECTED,
    "resource-unavailable": Status.UNAVAILABLE,
}


def problems(reply: Reply) -> list[Reply]:
    """A refusal is itself a problem, and any reply may list more."""
    return [*objects(reply.get("errors")), reply]


def error_type(problem: Reply) -> str:
    """The last part of an error's `type` URL. The host before it varies."""
    return str(problem.get("type", "")).rpartition("/")[2]


def detail(reply: Reply, token: str) -> str:
    """X's own account of a failure as a sentence to append, or nothing if it gives none."""
    said = (problem.get(key) for problem in problems(reply) for key in ("detail", "message"))
    text = "; ".join(dict.fromkeys(words for words in said if words and isinstance(words, str)))
    for spelling in (token, unquote(token)):
        text = text.replace(spelling, "[token]")
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    shown = text if len(text) <= _MAX_DETAIL else f"{text[:_MAX_DETAIL]}..."
    return f'. X says: "{shown}"' if text else ""


def _id(value: Any) -> int | None:
    return int(value) if re.fullmatch("[0-9]{1,19}", str(value)) else None


def posts(reply: Reply) -> list[Any]:
    data = reply.get("data") or []
    return data if isinstance(data, list) else [data]


def is_readable(post: Any) -> bool:
    return bool(own_text(post)) and _id(post.get("id")) is not None


def parse_reply(reply: Reply, asked: Collection[int]) -> list[Lookup]:
    """The lookups in a reply, in either spelling of its fields.

    An edited post is returned under each of its IDs, so that no other version is paid for.
    An ID with a transient error gets the status NEVER_ASKED.
    """
    lookups = {}
    for problem in objects(reply.get("errors")):
        about_a_post = problem.get("resource_type", "tweet") in ("tweet", "post")
        tweet_id = _id(problem.get("resource_id") or problem.get("value"))
        if about_a_post and tweet_id is not None and tweet_id in asked:
            lookups[tweet_id] = Lookup(tweet_id, _GONE.get(error_type(problem), Status.NEVER_ASKED))
    by_own_id = {}  # these override what another version's edit history says of the ID
    for post in filter(is_readable, posts(reply)):
        history = post.get("edit_history_tweet_ids") or post.get("edit_history_post_ids")
        versions = [post["id"], *(history if isinstance(history, list) else ())]
        ids = [version for version in map(_id, versions) if version is not None]
        text, author = as_text(own_text(post)), as_text(_id(post.get("author_id")))
        lookups |= {i: Lookup(i, Status.FOUND, text, author, max(ids)) for i in ids}
        by_own_id[ids[0]] = lookups[ids[0]]
    return list((lookups | by_own_id).values())
