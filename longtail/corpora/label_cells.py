"""What a user's label cells mean: a class, votes, a score, any of several flags, or nothing."""

import ast
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Literal

from longtail.corpora.classes import label_key
from longtail.corpora.tables.columns import as_text
from longtail.corpora.tables.nested import Votes, by_status
from longtail.corpora.tables.reader import Row
from longtail.corpora.tweets import Tweet
from longtail.runtime.errors import LongtailError

JoinLabels = Literal["any", "votes"]

YES, NO = "1", "0"  # the classes that scores, and several 0/1 columns, are turned into
# How R, pandas, spreadsheets and databases write that a row has no label.
_NO_LABEL = {"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "#div/0!", "#value!", "#ref!"}
FLAGS = {"1": YES, "true": YES, "yes": YES, "0": NO, "false": NO, "no": NO}
_UNKNOWN_FLAGS = {"", "-1", *_NO_LABEL}  # Jigsaw's test labels have -1 for a post that is unscored
_PEOPLE = "annotator|rater|worker|coder|labell?er|judge|reviewer|moderator|^_session_id"
_ANNOTATOR = re.compile(rf"_?({_PEOPLE})[ _]?(id|name|email)?", re.IGNORECASE)
_ANSWERED = re.compile(r".*(date|timestamp|^time|ed[ _]?(at|on))", re.IGNORECASE)
_SEPARATOR = re.compile(r"\s*[,;|]\s*")
_COUNT = re.compile(r"\d+(\.0*)?")
_SCORE = re.compile(r"0?[.,]\d+|[01]([.,]0*)?|\d([.,]\d+)?e-\d+", re.IGNORECASE)
_NUMPY_ITEM = r"""'[^']*'|"[^"]*"|-?[\d.]++"""  # NumPy prints an array without commas
_NUMPY_ARRAY = re.compile(rf"\[(?:\s*+(?:{_NUMPY_ITEM}))++\s*\]")
_MAX_LIST = 10_000  # characters of a cell that is read as a list


def labelled(
    tweets: Sequence[Tweet], rows: Sequence[Row], join: JoinLabels, cutoff: float | None
) -> list[Tweet]:
    """One file's tweets with their labels. A row with several votes is listed once for each."""
    names = list(dict.fromkeys(name for row in rows for name in row.cells))
    by_annotator = any(re.search(_PEOPLE, name, re.IGNORECASE) for name in names)
    who = next(filter(_ANNOTATOR.fullmatch, names), "")
    when = next(filter(_ANSWERED.fullmatch, reversed(names)), "")
    width = len({role for row in rows for role in row.roles if role.startswith("label")})
    flags = width > 1 and join == "any"
    fewest = cutoff if cutoff and (cutoff >= 1 if flags else cutoff > 1) else None
    lists = width == 1 and (join == "votes" or _are_lists({tweet.label for tweet in tweets}))
    found = []
    for tweet, row in zip(tweets, rows, strict=True):
        cells = [_cell(row, name) for role, name in row.roles.items() if role.startswith("label")]
        if row.cells.get("AssignmentStatus") == "Rejected":  # by whoever paid for it on MTurk
            cells = []
        if fewest:
            cells = [_counted(cell, fewest) for cell in cells]
        if flags:
            cells = [_any_of(cells, width, row.place)]
        votes = [vote for cell in cells for vote in _votes(cell, join, lists, row.place) if vote[0]]
        annotator, answered = (as_text(row.cells.get(name)).strip() for name in (who, when))
        is_vote = by_annotator or len(votes) > 1
        tweet = tweet._replace(is_vote=is_vote, annotator=annotator, answered=answered)
        found += [tweet._replace(label=name, several=parts) for name, parts in votes or [("", ())]]
    return found


def _cell(row: Row, name: str) -> Any:
    """The cell's value, less any answers that a column NAME.status beside it withdraws."""
    cell = _parsed(row.cells[name])
    votes = by_status(cell, _parsed(row.cells.get(f"{name}.status")))
    return cell if votes is None else votes


def _are_lists(labels: set[str]) -> bool:
    """Whether commas part labels: some cell's items are labels of other rows, or repeat."""
    cells = (_SEPARATOR.split(label) for label in labels if not _SCORE.fullmatch(label))
    return any(
        len(set(items)) < len(items) or labels.issuperset(items)
        for items in cells
        if items[1:] and not items[0].startswith(("[", "{"))
    )


def _counted(cell: Any, fewest: float) -> Any:
    if not _COUNT.fullmatch(count := as_text(cell).strip()):
        return cell
    return YES if float(count) >= fewest else NO


def _any_of(cells: Sequence[Any], width: int, place: str) -> str:
    """The highest of the flags or scores. A row of zeros with a gap in it is unlabelled."""
    known = [key for cell in cells if (key := label_key(as_text(cell))) not in _UNKNOWN_FLAGS]
    flags = [FLAGS.get(key, key) for key in known]
    if others := [flag for flag in flags if not _SCORE.fullmatch(flag)]:
        counts = "if they count votes, say how many make class 1 in data.cutoff, such as 2; "
        raise LongtailError(
            f"{place} has {others[0][:40]!r} in one of several label columns, which is not 0, 1 or "
            f"a score; {counts if _COUNT.fullmatch(others[0]) else ''}if each column is one "
            "annotator's answers, set data.join_labels to votes"
        )
    highest = max(flags, key=_number, default="")
    return highest if len(flags) == width or (highest and _number(highest)) else ""


def _votes(
    cell: Any, join: JoinLabels, lists: bool, place: str
) -> list[tuple[str, tuple[str, ...]]]:
    """Each vote is a label, and its parts if one annotator gave several at once."""
    if lists and isinstance(cell, str) and _SEPARATOR.search(cell):
        items = list(filter(None, _SEPARATOR.split(cell.strip())))
        return [(item, ()) for item in items] if join == "votes" else [(cell.strip(), (*items,))]
    if join == "votes" and not isinstance(cell, Votes):
        return [(label, ()) for label in _labels(cell, place)]
    answers = cell if isinstance(cell, Votes) else [cell]
    given = (tuple(sorted(set(_labels(answer, place)))) for answer in answers)
    return [("+".join(labels), labels if labels[1:] else ()) for labels in given]


def _parsed(cell: Any) -> Any:
    """The list or object that a cell of text spells out, or else the cell."""
    if isinstance(cell, str) and cell.startswith(("[", "{")) and len(cell) < _MAX_LIST:
        if _NUMPY_ARRAY.fullmatch(cell):
            cell = f"[{','.join(re.findall(_NUMPY_ITEM, cell))}]"
        for parse in (json.loads, ast.literal_eval):  # pandas saves a list as Python writes it
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(cell)
    return cell


def _labels(cell: Any, place: str) -> list[str]:
    cell = _parsed(cell)
    if isinstance(cell, str) and re.fullmatch(r"[^#]*[^#\s](#[^#]+)+", cell):  # doccano's CSV
        cell = cell.split("#")
    if isinstance(cell, dict) and "choices" in cell:  # Label Studio's flat exports
        cell = cell["choices"]
    items = cell if isinstance(cell, list) else [cell]
    if any(isinstance(item, dict | list) for item in items):
        raise LongtailError(
            f"{place} has the label {as_text(cell)[:60]}, which is no class of the whole post; if "
            "one is inside it, give its dotted path in data.label_column"
        )
    return [label for item in items if (label := as_text(item).strip())]


def without_missing_labels(files: list[list[Tweet]], classes: Iterable[str]) -> list[list[Tweet]]:
    """Blank the labels such as NA, but for those that the user has named as `classes`."""
    missing = _NO_LABEL - set(map(label_key, classes))
    return [
        [tweet._replace(label="") if tweet.label.casefold() in missing else tweet for tweet in file]
        for file in files
    ]


def are_scores(labels: Iterable[str], named: Iterable[str]) -> bool:
    """Whether the labels are from 0 to 1, and some lie between that the user has not `named`.

    Any other label must be named too.
    """
    keys, distinct = set(map(label_key, named)), set(labels) - {""}
    scores = set(filter(_SCORE.fullmatch, distinct))
    between = {label_key(score) for score in scores if 0 < _number(score) < 1}
    others = sorted(label for label in distinct - scores if label_key(label) not in keys)
    if not between or between & keys or any(re.fullmatch(r"[\d.,]+", label) for label in others):
        return False
    if others:
        raise LongtailError(
            f"the labels are scores from 0 to 1, but some are {others[0][:40]!r}; map that to 0 or "
            "1, or leave it out, with data.label_map"
        )
    return True


def cut_off(tweet: Tweet, cutoff: float) -> Tweet:
    if not _SCORE.fullmatch(tweet.label):
        return tweet
    if cutoff > 1:
        raise LongtailError("the labels are scores from 0 to 1, so data.cutoff must be at most 1")
    score = _number(tweet.label)
    return tweet._replace(label=YES if score >= cutoff else NO, score=score)


def _number(score: str) -> float:
    return float(score.replace(",", "."))
