"""What a user's label cells mean: a class, votes, a score, any of several flags, or nothing."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

from longtail.corpora.classes import label_key
from longtail.corpora.tables.columns import as_text
from longtail.corpora.tables.nested import Votes
from longtail.corpora.tables.reader import Row
from longtail.corpora.tweets import Tweet
from longtail.runtime.errors import LongtailError

JoinLabels = Literal["any", "votes"]

YES, NO = "1", "0"  # the classes that scores, and several 0/1 columns, are turned into
# How R, pandas, spreadsheets and databases write that a row has no label.
_NO_LABEL = {"na", "n/a", "#n/a", "<na>", "nan", "null"}
_FLAGS = {"1": YES, "true": YES, "yes": YES, "0": NO, "false": NO, "no": NO}
_UNKNOWN_FLAGS = {"", "-1", *_NO_LABEL}  # Jigsaw's test labels have -1 for a post that is unscored
_ANNOTATOR = re.compile(r"annotator|rater|worker|coder|labell?er|judge|reviewer|moderator", re.I)
_SCORE = re.compile(r"0?[.,]\d+|[01]([.,]0*)?|\d([.,]\d+)?e-\d+", re.IGNORECASE)
_MAX_LIST = 10_000  # characters of a cell that is read as a list


def labelled(tweets: Sequence[Tweet], rows: Sequence[Row], join: JoinLabels) -> list[Tweet]:
    """One file's tweets with their labels. A row with several votes is listed once for each."""
    names = {name for row in rows for name in row.cells}
    by_annotator = any(map(_ANNOTATOR.search, names))
    several = any(role.startswith("label_") for row in rows for role in row.roles)
    width = len({role for row in rows for role in row.roles if role.startswith("label")})
    found = []
    for tweet, row in zip(_with_prodigy_answers(tweets, rows), rows, strict=True):
        cells = [row.cells[name] for role, name in row.roles.items() if role.startswith("label")]
        if tweet.label != row.values.get("label", ""):
            cells = [tweet.label]
        if several and join == "any":
            cells = [_any_of(cells, width, row.place)]
        votes = [vote for cell in cells for vote in _votes(cell, join, row.place) if vote]
        is_vote = by_annotator or len(votes) > 1
        for vote in votes or [()]:
            at_once = vote if len(vote) > 1 else ()
            found.append(tweet._replace(label="+".join(vote), several=at_once, is_vote=is_vote))
    return found


def _with_prodigy_answers(tweets: Sequence[Tweet], rows: Sequence[Row]) -> Iterator[Tweet]:
    """In Prodigy's exports `label` is the question, and `answer` says whether it applies.

    A post that was rejected for every label in the file has none of them, which is a class too.
    """
    answers = [as_text(row.cells.get("answer")).strip().casefold() for row in rows]
    if not set(answers) <= {"accept", "reject", "ignore", ""} or not any(answers):
        yield from tweets
        return
    asked = {tweet.label for tweet in tweets if tweet.label}
    rejected = defaultdict(set)
    for tweet, answer in zip(tweets, answers, strict=True):
        if answer == "reject":
            rejected[tweet.text].add(tweet.label)
    neither = f"not_{min(asked)}" if len(asked) == 1 else "none"
    for tweet, answer, row in zip(tweets, answers, rows, strict=True):
        has_none = (
            answer == "reject" and rejected[tweet.text] == asked and "accept" not in row.cells
        )
        yield tweet if answer == "accept" else tweet._replace(label=neither if has_none else "")


def _any_of(cells: Sequence[Any], width: int, place: str) -> str:
    """The highest of the flags or scores. A row of zeros with a gap in it is unlabelled."""
    known = [key for cell in cells if (key := label_key(as_text(cell))) not in _UNKNOWN_FLAGS]
    flags = [_FLAGS.get(key, key) for key in known]
    if others := [flag for flag in flags if not _SCORE.fullmatch(flag)]:
        raise LongtailError(
            f"{place} has {others[0][:40]!r} in one of several label columns, which must hold 0, 1 "
            "or a score; if they are annotators' answers, set data.join_labels to votes"
        )
    highest = max(flags, key=_number, default="")
    return highest if len(flags) == width or (highest and _number(highest)) else ""


def _votes(cell: Any, join: JoinLabels, place: str) -> list[tuple[str, ...]]:
    """Each vote is the labels that one annotator gave at once."""
    answers = cell if isinstance(cell, Votes) else [cell]
    labels = [_labels(answer, place) for answer in answers]
    if join == "votes" and not isinstance(cell, Votes):
        return [(label,) for label in labels[0]]
    return [tuple(sorted(set(own))) for own in labels]


def _labels(cell: Any, place: str) -> list[str]:
    if isinstance(cell, str) and cell.startswith(("[", "{")) and len(cell) < _MAX_LIST:
        for parse in (json.loads, ast.literal_eval):  # pandas saves a list as Python writes it
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                cell = parse(cell) if isinstance(cell, str) else cell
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


def are_scores(labels: Iterable[str], classes: Iterable[str]) -> bool:
    """Whether all the labels are from 0 to 1, and some lie between but are not named `classes`."""
    distinct = set(labels) - {""}
    if not all(map(_SCORE.fullmatch, distinct)):
        return False
    between = {label_key(label) for label in distinct if 0 < _number(label) < 1}
    return bool(between) and between.isdisjoint(map(label_key, classes))


def cut_off(tweet: Tweet, cutoff: float) -> Tweet:
    if not tweet.label:
        return tweet
    score = _number(tweet.label)
    return tweet._replace(label=YES if score >= cutoff else NO, score=score)


def _number(score: str) -> float:
    return float(score.replace(",", "."))
