"""The shapes in which X's APIs, and the tools around them, give posts as JSON."""

from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

DELETED = "deletion_notice"  # the key that marks a record as one
_NOTICES = {"limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning"}
_PAGE_KEYS = {"data", "includes", "errors", "meta", "__twarc", "matching_rules"}
_PARTIAL = {"extended_tweet", "retweeted_status", "note_tweet", "note_post", "referenced_tweets"}


def _at(content: Any, *keys: str) -> Any:
    for key in keys:
        content = content.get(key) if isinstance(content, dict) else None
    return content


def objects(content: Any) -> list[Json]:
    """The objects in a list, or the one that stands in its place."""
    items = content if isinstance(content, list) else [content]
    return [item for item in items if isinstance(item, dict)]


def own_text(post: Any) -> str:
    """The post's longest form: `text` is cut short in long posts."""
    forms = (
        _at(post, "note_tweet", "text"),
        _at(post, "note_post", "text"),
        _at(post, "extended_tweet", "full_text"),
        _at(post, "full_text"),
        _at(post, "text"),
    )
    return next((form for form in forms if form and isinstance(form, str)), "")


def _whole_text(post: Json, included: dict[Any, Json]) -> str:
    """A retweet's own text is cut short too; the whole of it is the original's."""
    text = own_text(post)
    original = post.get("retweeted_status")
    for reference in objects(post.get("referenced_tweets")):
        if reference.get("type") == "retweeted":
            original = included.get(str(reference.get("id")), reference)
    if whole := own_text(original):
        mark, colon, _ = text.partition(": ")
        return f"{mark}: {whole}" if colon and mark.startswith("RT @") else whole
    return text


def _completed(post: Json, included: dict[Any, Json]) -> Json:
    if not _PARTIAL.isdisjoint(post):
        post = post | {"full_text": _whole_text(post, included)}
    if isinstance(user := post.get("user"), dict) and "author_id" not in post:
        post = post | {"author_id": user.get("id_str") or user.get("id")}
    return post


def records_in(content: Json) -> Iterator[Json]:
    """The rows in one JSON object: a plain row or post, a page of posts, or a stream's notice."""
    if content and _PAGE_KEYS.issuperset(content):
        originals = objects(_at(content, "includes", "tweets") or _at(content, "includes", "posts"))
        included = {str(post.get("id")): post for post in originals}
        yield from (_completed(post, included) for post in objects(content.get("data")))
    elif isinstance(status := _at(content, "delete", "status"), dict):
        yield {"id": status.get("id_str") or status.get("id"), "text": "", DELETED: True}
    elif len(content) == 1 and isinstance(content.get("tweet"), dict):  # an account's export
        yield _completed(content["tweet"], {})
    elif len(content) != 1 or _NOTICES.isdisjoint(content):
        yield _completed(content, {})
