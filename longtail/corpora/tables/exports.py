"""The posts in what Label Studio, doccano, pandas and Mastodon export as JSON."""

import html
import re
from typing import Any

from longtail.corpora.tables.columns import ANNOTATED, matching
from longtail.corpora.tables.nested import Votes, standing

Json = dict[str, Any]

_BREAK = re.compile(r"<br ?/?>|</p>")
_DIGIT = re.compile(r"\d")
_TAG = re.compile(r"<[^<>]*>")


def objects(content: Any) -> list[Json]:
    """The JSON objects in `content`, which may be a list or a single object."""
    items = content if isinstance(content, list) else [content]
    return [item for item in items if isinstance(item, dict)]


def labelling_task(content: Json) -> Json | None:
    """The row for a task of Label Studio's, or of a doccano that calls the text `data`."""
    data, annotations = content.get("data"), content.get("annotations", content.get("completions"))
    if isinstance(data, str) and isinstance(content.get("label"), list):
        return {"text": data} | content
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
    for annotation in standing(annotations):
        for result in objects(annotation.get("result")):
            if isinstance(value := result.get("value"), dict) and (chosen := _chosen(value)):
                question = f"{ANNOTATED}{result.get('from_name', 'label')}"
                row.setdefault(question, Votes()).append(chosen)
    return row | {"data": data, "annotations": annotations}


def _chosen(value: Json) -> Any:
    if "start" in value:  # it is about a span, and not the whole post
        return None
    if isinstance(taxonomy := value.get("taxonomy"), list):  # each choice is a path from the root
        return [path[-1] for path in taxonomy if isinstance(path, list) and path]
    return value.get("choices") or value.get("rating")


def table_rows(content: Json) -> list[Json]:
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


def outbox_posts(content: Json) -> list[Json]:
    """The posts of an ActivityPub outbox, whose text is HTML. A boost holds no text."""
    posts = []
    for item in objects(content["orderedItems"]):
        for post in objects(item.get("object")):
            text = _TAG.sub("", _BREAK.sub("\n", str(post.get("content") or "")))
            own = {"id": post["id"]} if "id" in post else {}
            posts.append(own | {"text": html.unescape(text), "object": post})
    return posts
