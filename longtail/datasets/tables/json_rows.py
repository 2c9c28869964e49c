"""Reading JSON as rows: JSON Lines, nested fields and the exports of tools."""

import html
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from longtail.core.errors import LongtailError
from longtail.datasets.tables.columns import ANNOTATED, listing, matching
from longtail.datasets.tables.files import MAX_LINE, Line

_Json = dict[str, Any]

_MAX_DEPTH = 8  # of the paths that an error offers
_WITHDRAWN = ("discarded", "draft")  # the statuses of Argilla's responses that do not count
_BREAK = re.compile(r"<br ?/?>|</p>")
_DIGIT = re.compile(r"\d")
_TAG = re.compile(r"<[^<>]*>")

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


class Votes(list[Any]):
    """One value for each annotator. A plain list is several labels that one annotator gave."""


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
            for record in _records_in(content, named):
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
        for record in _records_in(item, named) if isinstance(item, dict) else [{"text": item}]:
            yield f"item {number}", record


def _records_in(content: _Json, named: str = "") -> Iterator[_Json]:
    """The rows in one JSON object: a plain row or post, a page of posts, or a stream's notice.

    An object is not unpacked if it has the key `named`, which starts the user's path to the text.
    """
    only = next(iter(content.values())) if len(content) == 1 else None
    if task := _labelling_task(content):
        yield task
    elif named in content:
        yield _with_text_and_author(content, {})
    elif _is_page(content):
        originals = objects(_at(content, "includes", "tweets") or _at(content, "includes", "posts"))
        included = {str(post.get("id")): post for post in originals}
        yield from (_with_text_and_author(post, included) for post in objects(content.get("data")))
    elif isinstance(status := _at(content, "delete", "status"), dict):
        yield {"id": status.get("id_str") or status.get("id"), "text": "", DELETED: True}
    elif rows := _table_rows(content):
        yield from rows
    elif "orderedItems" in content:
        yield from _outbox_posts(content)
    elif len(content) != 1 or _NOTICES.isdisjoint(content):
        # An account's archive wraps each post, as in {"tweet": {...}}.
        yield _with_text_and_author(only if isinstance(only, dict) else content, {})


def _is_page(content: _Json) -> bool:
    if not content or not _PAGE_KEYS.issuperset(content):
        return False
    data = content.get("data", [])
    return len(objects(data)) == (len(data) if isinstance(data, list) else 1)


def joined_pieces(value: Any) -> str | None:
    """The text, if `value` lists its pieces, as in ["see ", {"type": "bold", "text": "this"}]."""
    if not isinstance(value, list):
        return None
    styled = (isinstance(item, dict) and "type" in item and "id" not in item for item in value)
    pieces = [item.get("text") if s else item for item, s in zip(value, styled, strict=True)]
    return "".join(pieces) if pieces != value and all(isinstance(p, str) for p in pieces) else None


def _standing(answers: list[Any]) -> list[dict[str, Any]]:
    """Each person's last answer that was not withdrawn, or only those marked as ground truth."""
    kept = [a for a in objects(answers) if a.get("status") not in _WITHDRAWN]
    kept = [answer for answer in kept if not answer.get("was_cancelled")]
    last = {str(answer.get("completed_by") or [n]): answer for n, answer in enumerate(kept)}
    return [answer for answer in kept if answer.get("ground_truth") is True] or list(last.values())


def by_status(answers: Any, statuses: Any) -> Votes | None:
    """The answers that were not withdrawn, if `statuses` is a list with one item for each."""
    if isinstance(answers, list) and isinstance(statuses, list) and len(answers) == len(statuses):
        return Votes(a for a, s in zip(answers, statuses, strict=True) if s not in _WITHDRAWN)
    return None


def with_paths(cells: dict[str, Any], given: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    """The rows in one record, each with a cell for every path in `given` that it has.

    Where the text's path passes through a list, each item that has a text is a row.
    """
    paths = [path for path in given.values() if "." in path and path not in cells]
    keys = given["text"].split(".") if given.get("text") in paths else []
    rows = list(_items(cells, keys)) if keys else []
    for whole, item in rows or [(cells, None)]:
        row = dict(whole)
        if item is not None:  # the enclosing record's ID is not this post's
            enclosing = {keys[0], *matching(list(cells), "id", {})}
            row = {name: cell for name, cell in cells.items() if name not in enclosing} | item
        for path in paths:
            if found := _follow(whole, path.split(".")):
                row[path] = found if isinstance(found, Votes) else found[0]
        yield row


def _items(value: Any, keys: Sequence[str]) -> Iterator[tuple[Any, dict[str, Any] | None]]:
    """`value` with each list on the path cut to one item, and the innermost such item."""
    if not keys:
        yield value, None
    elif isinstance(value, dict) and keys[0] in value:
        for inner, item in _items(value[keys[0]], keys[1:]):
            yield value | {keys[0]: inner}, item
    elif isinstance(value, list) and not keys[0].isdecimal():
        for member in (member for member in value if isinstance(member, dict)):
            yield from ((inner, item or member) for inner, item in _items(member, keys))


def _follow(value: Any, keys: Sequence[str]) -> list[Any]:
    """The values at the path. They are `Votes` if it passes through the items of a list."""
    if not keys:
        return [value]
    if isinstance(value, list) and keys[0].isdecimal():
        return _follow(value[int(keys[0])], keys[1:]) if int(keys[0]) < len(value) else []
    if isinstance(value, list):
        return Votes(found for member in _standing(value) for found in _follow(member, keys))
    if isinstance(value, dict) and keys[0] in value:
        if not keys[1:] and (votes := by_status(value[keys[0]], value.get("status"))) is not None:
            return votes
        return _follow(value[keys[0]], keys[1:])
    return []


def path_hint(records: Iterable[Mapping[str, Any]]) -> str:
    """The end of an error about a missing column, if the first record has nested fields."""
    first = dict(next(iter(records), {}))
    nested = (path for path in _paths(first, ()) if path not in first)
    paths = list(islice(nested, 100))
    texts = [path for path in paths if matching([path.rpartition(".")[2]], "text", {})]
    offered = listing(list(dict.fromkeys(texts + paths)))
    return f". A nested field is named by its path, and these are here: {offered}" if paths else ""


def _paths(value: Any, keys: tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = value[0]
    if not isinstance(value, dict):
        yield ".".join(keys)
    elif len(keys) < _MAX_DEPTH:
        for key, inner in value.items():
            is_text = "text" in value and joined_pieces(inner)  # its pieces are no posts
            yield from _paths(None if is_text else inner, (*keys, key))


def objects(content: Any) -> list[_Json]:
    """The JSON objects in `content`, which may be a list or a single object."""
    items = content if isinstance(content, list) else [content]
    return [item for item in items if isinstance(item, dict)]


def _labelling_task(content: _Json) -> _Json | None:
    """The row for a task of Label Studio's, or of a doccano that calls the text `data`."""
    data, annotations = content.get("data"), content.get("annotations", content.get("completions"))
    if isinstance(data, str) and isinstance(content.get("label"), list):
        return {"text": data} | content
    if len(content) == 1 and isinstance(data, dict) and "selection" in data:
        return {"label": ""} | data  # as `longtail suggest` wrote it, awaiting its label
    if not isinstance(data, dict) or not isinstance(annotations, list):
        return None
    # A label that was imported with the task is no annotator's, and is left at data.label.
    row = {
        name: cell
        for name, cell in data.items()
        if not (matching([name], "label", {}) or name.startswith(ANNOTATED))
    }
    if len(row) == 1 and not matching(list(row), "id", {}):
        row = {"text": next(iter(row.values()))} if not matching(list(row), "text", {}) else row
    if "id" in content and not matching(list(row), "id", {}):
        row["id"] = content["id"]
    for annotation in _standing(annotations):
        for result in objects(annotation.get("result")):
            if isinstance(value := result.get("value"), dict) and (chosen := _chosen(value)):
                question = f"{ANNOTATED}{result.get('from_name', 'label')}"
                row.setdefault(question, Votes()).append(chosen)
    return row | {"data": data, "annotations": annotations}


def _chosen(value: _Json) -> Any:
    if "start" in value:  # it is about a span, and not the whole post
        return None
    if isinstance(taxonomy := value.get("taxonomy"), list):  # each choice is a path from the root
        return [path[-1] for path in taxonomy if isinstance(path, list) and path]
    return value.get("choices") or value.get("rating")


def _table_rows(content: _Json) -> list[_Json]:
    """The rows of an object that holds a whole table, as pandas's `split` and `index` do."""
    names, data = content.get("columns"), content.get("data")
    if isinstance(names, list) and isinstance(data, list):
        fits = all(isinstance(cells, list) and len(cells) == len(names) for cells in data)
        return [dict(zip(map(str, names), cells, strict=True)) for cells in data] if fits else []
    first = next(iter(content.values()), None)
    if len(content) < 2 or not isinstance(first, dict) or not all(map(_DIGIT.search, content)):
        return []
    if not all(isinstance(row, dict) and row.keys() == first.keys() for row in content.values()):
        return []
    has_id = matching(list(first), "id", {})
    return [row if has_id else {"id": key} | row for key, row in content.items()]


def _outbox_posts(content: _Json) -> list[_Json]:
    """The posts of an ActivityPub outbox, whose text is HTML. A boost holds no text."""
    posts = []
    for item in objects(content["orderedItems"]):
        for post in objects(item.get("object")):
            text = _TAG.sub("", _BREAK.sub("\n", str(post.get("content") or "")))
            identity = {"id": post["id"]} if "id" in post else {}
            posts.append(identity | {"text": html.unescape(text), "object": post})
    return posts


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


def _full_text(post: _Json, included: dict[Any, _Json]) -> str:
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


def _with_text_and_author(post: _Json, included: dict[Any, _Json]) -> _Json:
    if not _TRUNCATION_KEYS.isdisjoint(post):
        post = post | {"full_text": _full_text(post, included)}
    if isinstance(user := post.get("user"), dict) and "author_id" not in post:
        post = post | {"author_id": user.get("id_str") or user.get("id")}
    return post
