"""Dotted paths, such as `data.text`, to the fields of nested JSON and Parquet."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from longtail.corpora.tables.columns import listing, matching

_MAX_DEPTH = 8  # of the paths that an error offers
_WITHDRAWN = ("discarded", "draft")  # the statuses of Argilla's responses that do not count


class Votes(list[Any]):
    """One value for each annotator. A plain list is several labels that one annotator gave."""


def joined_pieces(value: Any) -> str | None:
    """The text, if `value` lists its pieces, as in ["see ", {"type": "bold", "text": "this"}]."""
    if not isinstance(value, list):
        return None
    styled = (isinstance(item, dict) and "type" in item and "id" not in item for item in value)
    pieces = [item.get("text") if s else item for item, s in zip(value, styled, strict=True)]
    return "".join(pieces) if pieces != value and all(isinstance(p, str) for p in pieces) else None


def standing(answers: list[Any]) -> list[dict[str, Any]]:
    """Each person's last answer that was not withdrawn, or only those marked as ground truth."""
    last = {
        str(answer.get("completed_by") or [number]): answer
        for number, answer in enumerate(answers)
        if isinstance(answer, dict)
        and not (answer.get("was_cancelled") or answer.get("status") in _WITHDRAWN)
    }
    marked = [a for a in answers if isinstance(a, dict) and a.get("ground_truth") is True]
    return marked or list(last.values())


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
        return Votes(found for member in standing(value) for found in _follow(member, keys))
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
