"""Reading JSON Lines and JSON lists, including the shapes in which X and its tools give posts."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from longtail.corpora.tables.exports import Json, labelling_task, objects, outbox_posts, table_rows
from longtail.corpora.tables.files import MAX_LINE, Line
from longtail.runtime.errors import LongtailError

# Floats are kept as they are written, so that a rounded ID can be recognised.
_decode = json.JSONDecoder(parse_float=str).decode

# The files of an X account's archive are scripts, each of which assigns one JSON list.
ARCHIVE_SCRIPT = re.compile(r"\s*(window\.YTD|Grailbird\.data)\.[\w.]+\s*=")

DELETED = "deletion_notice"  # the key that marks a record as the notice of a deleted tweet
_NOTICES = {"limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning"}
_PAGE_KEYS = {"data", "includes", "errors", "meta", "__twarc", "matching_rules"}
_TRUNCATION_KEYS = {
    "extended_tweet",
    "retweeted_status",
    "note_tweet",
    "note_post",
    "referenced_tweets",
}


def json_records(
    lines: Iterator[Line], on_broken: Callable[[int], object] | None, text_path: str = ""
) -> Iterator[tuple[str, dict[str, Any]]]:
    """A line that is not a JSON object is an error, unless `on_broken` is given to report it."""
    lines = (line for line in lines if line[1].strip())
    if (first := next(lines, None)) is None:
        return
    script, named = ARCHIVE_SCRIPT.match(first[1]), text_path.partition(".")[0]
    lines = chain([(first[0], first[1][script.end() if script else 0 :])], lines)
    if script or first[1].lstrip().startswith("[") or first[1].rstrip().endswith(("{", "[", ",")):
        yield from _document(lines, named)
        return
    for number, text in lines:
        try:
            content = _decode(text)
        except (ValueError, RecursionError):
            content = None
        if isinstance(content, dict):
            for record in records_in(content, named):
                yield f"line {number}", record
        elif on_broken and number != first[0]:
            on_broken(number)
        else:
            raise LongtailError(
                f"line {number} is not a whole JSON object; write one object on each line"
            )


def _document(lines: Iterator[Line], named: str) -> Iterator[tuple[str, dict[str, Any]]]:
    parts, size = [], 0
    for _, text in lines:
        parts.append(text)
        if (size := size + len(text)) > MAX_LINE:
            raise LongtailError(
                f"the JSON document is over the limit of {MAX_LINE:,} characters; "
                "save it as JSON Lines"
            )
    try:
        content = _decode("\n".join(parts))
    except (ValueError, RecursionError) as error:
        raise LongtailError(f"it is not JSON ({error}); write one object on each line") from None
    for number, item in enumerate(content if isinstance(content, list) else [content], start=1):
        # A bare value in a list is a tweet, or an ID, as a bare line is.
        for record in records_in(item, named) if isinstance(item, dict) else [{"text": item}]:
            yield f"item {number}", record


def _at(content: Any, *keys: str) -> Any:
    for key in keys:
        content = content.get(key) if isinstance(content, dict) else None
    return content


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


def _full_text(post: Json, included: dict[Any, Json]) -> str:
    """The untruncated text. A retweet's own text is cut short, so the original's is used."""
    text = own_text(post)
    original = post.get("retweeted_status")
    for reference in objects(post.get("referenced_tweets")):
        if reference.get("type") == "retweeted":
            original = included.get(str(reference.get("id")), reference)
    if whole := own_text(original):
        mark, colon, _ = text.partition(": ")
        return f"{mark}: {whole}" if colon and mark.startswith("RT @") else whole
    return text


def _with_text_and_author(post: Json, included: dict[Any, Json]) -> Json:
    if not _TRUNCATION_KEYS.isdisjoint(post):
        post = post | {"full_text": _full_text(post, included)}
    if isinstance(user := post.get("user"), dict) and "author_id" not in post:
        post = post | {"author_id": user.get("id_str") or user.get("id")}
    return post


def records_in(content: Json, named: str = "") -> Iterator[Json]:
    """The rows in one JSON object: a plain row or post, a page of posts, or a stream's notice.

    An object is not unpacked if it has the key `named`, which starts the user's path to the text.
    """
    only = next(iter(content.values())) if len(content) == 1 else None
    if task := labelling_task(content):
        yield task
    elif named in content:
        yield _with_text_and_author(content, {})
    elif _is_page(content):
        originals = objects(_at(content, "includes", "tweets") or _at(content, "includes", "posts"))
        included = {str(post.get("id")): post for post in originals}
        yield from (_with_text_and_author(post, included) for post in objects(content.get("data")))
    elif isinstance(status := _at(content, "delete", "status"), dict):
        yield {"id": status.get("id_str") or status.get("id"), "text": "", DELETED: True}
    elif rows := table_rows(content):
        yield from rows
    elif "orderedItems" in content:
        yield from outbox_posts(content)
    elif len(content) != 1 or _NOTICES.isdisjoint(content):
        # An account's archive wraps each post, as in {"tweet": {...}}.
        yield _with_text_and_author(only if isinstance(only, dict) else content, {})


def _is_page(content: Json) -> bool:
    if not content or not _PAGE_KEYS.issuperset(content):
        return False
    data = content.get("data", [])
    return len(objects(data)) == (len(data) if isinstance(data, list) else 1)
