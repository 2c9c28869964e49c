"""A labelled row, and what its label means: a class, a score or annotators' votes."""

import ast
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from longtail.core.console import as_text
from longtail.core.errors import LongtailError
from longtail.core.labels import NO_LABEL, is_harmless, label_key
from longtail.core.metrics import macro_f1, per_class, rounded
from longtail.datasets.tables.ids import intact_tweet_id
from longtail.datasets.tables.json_rows import Votes, by_status
from longtail.datasets.tables.reader import Row, with_label

T = TypeVar("T")
JoinLabels = Literal["any", "votes", "separate"]
Answers = Mapping[str, float | None]  # each of several labels' share of yes; None is a gap

# Why a row that repeats another is dropped: if their labels agree, and if they differ.
REPEATED_ID = ("repeated_id", "conflicting_labels")
REPEATED_TEXT = ("repeated_text", "text_with_two_labels")
YES, NO = "1", "0"  # the classes that scores, and several 0/1 columns, are turned into
# How R, pandas, spreadsheets and databases write that a row has no label.
_NO_LABEL = {"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "#div/0!", "#value!", "#ref!"}
FLAGS = dict.fromkeys(("1", "true", "t", "yes", "y"), YES)
FLAGS |= dict.fromkeys(("0", "false", "f", "no", "n"), NO)
UNKNOWN_FLAGS = {"", "-1", *_NO_LABEL}  # Jigsaw's test labels have -1 for a post that is unscored
_PEOPLE = "annotator|rater|worker|coder|labell?er|judge|reviewer|moderator|^_session_id|^mod$"
_PEOPLE += "|^(annotat|rat|cod|labell?|review|moderat)ed[ _]?by"
_ANNOTATOR = re.compile(rf"(_|assignment:)?({_PEOPLE})[ _]?(id|(user)?name|email)?", re.IGNORECASE)
_ANSWERED = re.compile(
    r".*(date|timestamp|(^|submit|decision)[ _]?time|ed[ _]?(at|on|utc)|:submitted|^created)",
    re.IGNORECASE,
)
# How MTurk, Toloka, CrowdFlower and Argilla 1 mark a row whose answer was not accepted.
_VOID = {"AssignmentStatus": "Rejected", "ASSIGNMENT:status": "REJECTED"}
_VOID |= {"_tainted": "true", "status": "Discarded"}
SEPARATOR = re.compile(r"\s*[,;|]\s*")
_VOTE_SEPARATOR = re.compile(rf"{SEPARATOR.pattern}|(?<=\d)[ /](?=\d)")  # as in 1 1 0
_TUPLE = re.compile(r"\([^()]*,[^()]*\)|\{[^:{}]*\}")  # Python's, or PostgreSQL's array
COUNT = re.compile(r"\d+(\.0*)?")
SCORE = re.compile(r"0?[.,]\d+|[01]([.,]0*)?|\d([.,]\d+)?e-\d+", re.IGNORECASE)
_NUMPY_ITEM = r"""'[^']*'|"[^"]*"|-?[\d.]++"""  # NumPy prints an array without commas
_NUMPY_ARRAY = re.compile(rf"\[(?:\s*+(?:{_NUMPY_ITEM}))++\s*\]")
_MAX_LIST = 10_000  # characters of a cell that is read as a list
_NONE = "none"  # the class of a post to which none of Prodigy's labels applies
_LEAST_SHARE = 0.1  # where fewer posts have several votes, those are stray repeats
MAJORITY = 0.5  # the share of votes that gives a post one of several labels
_CUTOFF_OF_SCORES = "the labels are scores from 0 to 1, so data.cutoff must be at most 1"


class Tweet(NamedTuple):
    id: str  # empty if the row has none
    text: str | None  # None until hydrated
    label: str  # empty if the row has none
    author: str = ""
    date: str = ""
    split: str = "training"  # or validation or test, if its file says so
    subclass: str = ""
    several: tuple[str, ...] = ()  # if the row has several labels at once, which `label` joins
    is_vote: bool = False  # whether its file says that it is one annotator's answer
    score: float | None = None  # from 0 to 1, if `label` was made from it
    votes: Mapping[str, int] | None = None  # by class, once several rows have become this post
    training_only: bool = False  # as when a model chose it for labelling
    row: int = 0  # its number among all the rows that were read together, from 1
    file: str = ""
    entry: int = 0  # where its file, or its folder, stands in the user's list of paths
    annotator: str = ""  # if its file names who gave the label
    answered: str = ""  # when they gave it, as written
    corrects: str | None = None  # in a file of corrections, the label that the post had, if known
    replaced: bool = False  # whether a correction or a later answer has taken its place
    answers: Answers | None = None  # in a multi-label set, where `votes` counts them by label

    @property
    def tweet_id(self) -> int | None:
        """None if the row has text and a short or damaged ID, which different tweets may share."""
        return int(self.id) if self.text is None else intact_tweet_id(self.id)


def grouped(rows: Iterable[T], key: Callable[..., Any]) -> dict[Any, list[T]]:
    """In order of first appearance. A key that no row has gives an empty list."""
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def attributed(
    tweets: Sequence[Tweet], rows: Sequence[Row]
) -> Iterator[tuple[Tweet, dict[str, Any]]]:
    """One file's tweets with who answered and when, each with its label columns' cells."""
    names = list(dict.fromkeys(name for row in rows for name in row.cells))
    by_annotator = any(re.search(_PEOPLE, name, re.IGNORECASE) for name in names)
    who = next(filter(_ANNOTATOR.fullmatch, names), "")
    times = filter(_ANSWERED.fullmatch, reversed(names))
    when = min(times, key=lambda name: "created" in name.casefold(), default="")  # maybe the post's
    void = [(name, _VOID[name]) for name in names if name in _VOID]
    for tweet, row in zip(tweets, rows, strict=True):
        cells = {n: _cell(row, n) for role, n in row.roles.items() if role.startswith("label")}
        if void and any(as_text(row.cells.get(name)) == mark for name, mark in void):
            cells = {}
        annotator, answered = (as_text(row.cells.get(name)).strip() for name in (who, when))
        yield tweet._replace(is_vote=by_annotator, annotator=annotator, answered=answered), cells


def labelled(
    tweets: Sequence[Tweet], rows: Sequence[Row], join: JoinLabels, cutoff: float | None
) -> list[Tweet]:
    """One file's tweets with their labels. A row with several votes is listed once for each."""
    width = len({role for row in rows for role in row.roles if role.startswith("label")})
    flags = width > 1 and join == "any"
    fewest = cutoff if cutoff and (cutoff >= 1 if flags else cutoff > 1) else None
    lists = width == 1 and (join == "votes" or _are_lists({tweet.label for tweet in tweets}))
    answers = []
    for (tweet, by_column), row in zip(attributed(tweets, rows), rows, strict=True):
        cells = list(by_column.values())
        if fewest:
            cells = [_counted(cell, fewest) for cell in cells]
        if flags:
            cells = [_any_of(cells, width, row.place)]
        votes = [vote for cell in cells for vote in _votes(cell, join, lists, row.place) if vote[0]]
        tweet = tweet._replace(is_vote=True) if votes[1:] else tweet
        answers += [tweet._replace(label=name, several=of) for name, of in votes or [("", ())]]
    return answers


def _cell(row: Row, name: str) -> Any:
    """The cell's value, less any answers that a column NAME.status beside it withdraws."""
    cell = _parsed(row.cells[name])
    votes = by_status(cell, _parsed(row.cells.get(f"{name}.status")))
    return cell if votes is None else votes


def _are_lists(labels: set[str]) -> bool:
    """Whether commas part labels: some cell's items are labels of other rows, or repeat."""
    cells = (SEPARATOR.split(label) for label in labels if not SCORE.fullmatch(label))
    return any(
        len(set(items)) < len(items) or labels.issuperset(items)
        for items in cells
        if items[1:] and not items[0].startswith(("[", "{"))
    )


def _counted(cell: Any, fewest: float) -> Any:
    if not COUNT.fullmatch(count := as_text(cell).strip()):
        return cell
    return YES if float(count) >= fewest else NO


def _any_of(cells: Sequence[Any], width: int, place: str) -> str:
    """The highest of the flags or scores. A row of zeros with a gap in it is unlabelled."""
    known = [key for cell in cells if (key := label_key(as_text(cell))) not in UNKNOWN_FLAGS]
    flags = [FLAGS.get(key, key) for key in known]
    if others := [flag for flag in flags if not SCORE.fullmatch(flag)]:
        counts = "if they count votes, say how many make class 1 in data.cutoff, such as 2; "
        raise LongtailError(
            f"{place} has {others[0][:40]!r} in one of several label columns, which is not 0, 1 or "
            f"a score; {counts if COUNT.fullmatch(others[0]) else ''}if each column is one "
            "annotator's answers, set data.join_labels to votes"
        )
    highest = max(flags, key=_number, default="")
    return highest if len(flags) == width or (highest and _number(highest)) else ""


def _votes(
    cell: Any, join: JoinLabels, lists: bool, place: str
) -> list[tuple[str, tuple[str, ...]]]:
    """Each vote is a label, and its parts if one annotator gave several at once."""
    separator = _VOTE_SEPARATOR if join == "votes" else SEPARATOR
    if lists and isinstance(cell, str) and separator.search(cell):
        items = list(filter(None, separator.split(cell.strip())))
        return [(item, ()) for item in items] if join == "votes" else [(cell.strip(), (*items,))]
    if join == "votes" and isinstance(cell, dict) and "choices" not in cell:  # by annotator
        cell = list(cell.values())
    if join == "votes" and not isinstance(cell, Votes):
        return [(label, ()) for label in cell_labels(cell, place)]
    answers = cell if isinstance(cell, Votes) else [cell]
    given = (tuple(sorted(set(cell_labels(answer, place)))) for answer in answers)
    return [("+".join(labels), labels if labels[1:] else ()) for labels in given]


def _parsed(cell: Any) -> Any:
    """The list or object that a cell of text spells out, or else the cell."""
    if isinstance(cell, str) and cell.startswith(("[", "{", "(")) and len(cell) < _MAX_LIST:
        if _TUPLE.fullmatch(cell):
            return [item.strip(" '\"") for item in cell[1:-1].split(",")]
        if _NUMPY_ARRAY.fullmatch(cell):
            cell = f"[{','.join(re.findall(_NUMPY_ITEM, cell))}]"
        for parse in (json.loads, ast.literal_eval):  # pandas saves a list as Python writes it
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                value = parse(cell)
                return cell if isinstance(value, int | float) else value  # (1) may stand for -1
    return cell


def cell_labels(cell: Any, place: str) -> list[str]:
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


def without_missing_labels(tweets: Iterable[Tweet], classes: Iterable[str]) -> list[Tweet]:
    """Blank the labels such as NA, but for those that the user has named as `classes`."""
    missing = _NO_LABEL - set(map(label_key, classes))
    return [t._replace(label="") if t.label.casefold() in missing else t for t in tweets]


def are_scores(labels: Iterable[str], named: Iterable[str]) -> bool:
    """Whether the labels are from 0 to 1, and some lie between that the user has not `named`.

    Any other label must be named too.
    """
    keys, distinct = set(map(label_key, named)), set(labels) - {""}
    scores = set(filter(SCORE.fullmatch, distinct))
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
    if not SCORE.fullmatch(tweet.label):
        return tweet
    if cutoff > 1:
        raise LongtailError(_CUTOFF_OF_SCORES)
    score = _number(tweet.label)
    return tweet._replace(label=YES if score >= cutoff else NO, score=score)


def _number(score: str) -> float:
    return float(score.replace(",", "."))


def with_answers(files: Mapping[str, list[Row]]) -> dict[str, list[Row]]:
    """The rows of each file, where those of Prodigy's have the label that their answer gives.

    A post to which none of the labels applies gets a class of its own. The files are taken
    together, since each may ask about another label.
    """
    exports = {name: rows for name, rows in files.items() if is_export(rows)}
    every = [row for rows in exports.values() for row in rows]
    asked = {_label(row) for row in every if "accept" not in row.cells} - {""}
    chosen = [row.cells["accept"] for row in every if isinstance(row.cells.get("accept"), list)]
    has_harmless_choice = any(is_harmless(as_text(one)) for ones in chosen for one in ones)
    accepted, rejected = defaultdict(set), defaultdict(set)
    for row in every:
        if prodigy_answer(row) == "accept":
            accepted[_who(row)[0]].add(_label(row))
        elif prodigy_answer(row) == "reject":
            rejected[_who(row)].add(_label(row))

    def answered(row: Row) -> Row:
        if prodigy_answer(row) == "accept":
            chose_none = row.cells.get("accept") == [] and not has_harmless_choice
            return with_label(row, _NONE) if chose_none else row
        if prodigy_answer(row) != "reject" or "accept" in row.cells:
            return with_label(row, "")
        # An annotator has one such vote: against every label, or against all that others accepted.
        against = rejected.pop(_who(row), set())
        neither = f"not_{min(asked)}" if len(asked) == 1 else _NONE
        is_vote = against and against >= (accepted[_who(row)[0]] or asked)
        return with_label(row, neither if is_vote else "")

    return dict(files) | {name: list(map(answered, rows)) for name, rows in exports.items()}


def is_export(rows: Sequence[Row]) -> bool:
    answers = set(map(prodigy_answer, rows)) - {""}
    is_label = any(row.roles.get("label") == "answer" for row in rows)
    return bool(answers) and answers <= {"accept", "reject", "ignore"} and not is_label


def prodigy_answer(row: Row) -> str:
    return as_text(row.cells.get("answer")).strip().casefold()


def _label(row: Row) -> str:
    return row.values.get("label", "")


def _who(row: Row) -> tuple[str, str]:
    """The post, and the annotator if the row names one."""
    annotator = row.cells.get("_annotator_id") or row.cells.get("_session_id")
    return row.values.get("text", ""), as_text(annotator)


def one_post_each(
    tweets: Sequence[Tweet], hateful: Collection[str], cutoff: float | None, dropped: Counter[str]
) -> list[Tweet]:
    """Each post gets the label with the most votes, or that of its mean score.

    A tie between annotators goes to a hateful class, as a score of one half does. In a file that
    does not name annotators, a tie is a contradiction, and the post is dropped.
    """
    keys: dict[tuple[str, str], Callable[[Tweet], object]] = {
        REPEATED_ID: lambda tweet: tweet.tweet_id and (tweet.tweet_id, tweet.text),
        REPEATED_TEXT: lambda tweet: tweet.text,
    }
    for (repeated, contradicted), key in keys.items():
        groups, tweets = grouped(tweets, lambda tweet, key=key: key(tweet) or object()), []
        for rows in groups.values():
            post = rows[0] if len(rows) == 1 else _post(rows, hateful, cutoff)
            if post is None:
                dropped[contradicted] += len(rows)
                dropped["ids_with_two_labels"] += repeated == "repeated_id"
                continue
            differ = post.is_vote or any(
                (row.label, row.answers) != (rows[0].label, rows[0].answers) for row in rows
            )
            dropped["counted_as_a_vote" if differ else repeated] += len(rows) - 1
            tweets.append(post)
    return list(tweets)


def _post(rows: Sequence[Tweet], hateful: Collection[str], cutoff: float | None) -> Tweet | None:
    first = next((row for row in rows if row.text), rows[0])
    if first.answers is not None:
        return _with_mean_answers(first, rows, cutoff)
    if cutoff is not None and (scores := [row.score for row in rows if row.score is not None]):
        score = max(min(scores), min(max(scores), fmean(scores)))  # whatever the rounding
        sides = {row.score >= cutoff: row.label for row in rows if row.score is not None}
        label = sides[score >= cutoff]
        return first._replace(label=label, score=score)
    votes = sum((Counter(row.votes or [row.label]) for row in rows), Counter())
    is_vote = any(row.is_vote for row in rows)
    leaders = sorted(label for label in votes if votes[label] == max(votes.values()))
    if len(leaders) > 1 and not is_vote:
        return None
    label = next((label for label in leaders if label in hateful), leaders[0])
    return first._replace(label=label, votes=votes, is_vote=is_vote)


def _with_mean_answers(first: Tweet, rows: Sequence[Tweet], cutoff: float | None) -> Tweet | None:
    """Each label is voted on by the rows that answer it. Only scores have a `cutoff`."""
    answers, votes, is_vote = dict(first.answers or {}), {}, any(row.is_vote for row in rows)
    for name in answers:
        shares = [(row.answers or {})[name] for row in rows]
        weights = [row.votes[name] if row.votes else 1 for row in rows]
        known = [pair for pair in zip(shares, weights, strict=True) if pair[0] is not None]
        votes[name] = sum(weight for _, weight in known)
        answers[name] = round(fmean(*zip(*known, strict=True)), 12) if known else None
    if MAJORITY in answers.values() and not is_vote and cutoff is None:
        return None
    return with_gravest(first._replace(answers=answers, votes=votes, is_vote=is_vote), cutoff)


def score_cutoff(rows: Iterable[Tweet], cutoff: float | None) -> float | None:
    """The lowest share that is a yes, if some of the rows' `answers` are scores."""
    if not any(share and share < 1 for row in rows for share in (row.answers or {}).values()):
        return None
    if cutoff and cutoff > 1:
        raise LongtailError(_CUTOFF_OF_SCORES)
    return cutoff or MAJORITY


def with_gravest(row: Tweet, cutoff: float | None) -> Tweet:
    """A multi-label row with its labels in `several`, and the first of them as its `label`."""
    answers = (row.answers or {}).items()
    labels = tuple(name for name, share in answers if (share or 0) >= (cutoff or MAJORITY))
    return row._replace(label=labels[0] if labels else NO_LABEL, several=labels)


def vote_shares(tweet: Tweet, classes: Sequence[str], high: str) -> list[float]:
    """The post's share of each class. A score is the share of the class `high`."""
    if tweet.score is not None:
        return [tweet.score if name == high else 1 - tweet.score for name in classes]
    votes = tweet.votes or {tweet.label: 1}
    return [votes.get(name, 0) / sum(votes.values()) for name in classes]


def annotator_agreement(table: pa.Table) -> dict[str, Any] | None:
    """The figures for the posts that have two votes or more, or None if too few have."""
    if "votes" not in table.column_names or not len(table):
        return None
    totals = np.array(table["votes"].to_pylist()).reshape(len(table), -1)  # a column a question
    voters = totals.max(axis=1)
    if not (several := voters > 1).any() or several.mean() < _LEAST_SHARE:
        return None
    shares = np.array(table["shares"].to_pylist())
    if "truth" in table.column_names:  # each label is a question, and the figures are their means
        by_label = (np.column_stack([1 - yes, yes]) for yes in shares.T)
        votes = [(s * n[:, None])[n > 1].round() for s, n in zip(by_label, totals.T, strict=True)]
        votes = [counts for counts in votes if counts[:, 1].any()]
        f1 = [per_class(against_the_others(counts))["f1"][1] for counts in votes]
    else:
        votes = [(shares * totals)[several].round()]
        f1 = [macro_f1(against_the_others(votes[0]))]
    alphas = [alpha for alpha in map(krippendorff_alpha, votes) if alpha is not None]
    return {
        "posts": int(several.sum()),
        "votes": int(voters[several].sum()),
        "alpha": rounded(fmean(alphas)) if alphas else None,
        "macro_f1": rounded(fmean(f1)) if f1 else None,
    }


def krippendorff_alpha(counts: np.ndarray) -> float | None:
    """For classes without an order. `counts` is (posts, classes). None if all votes are alike."""
    sizes, by_class = counts.sum(axis=1), counts.sum(axis=0)
    observed = ((sizes**2 - (counts**2).sum(axis=1)) / (sizes - 1)).sum()
    expected = (by_class.sum() ** 2 - (by_class**2).sum()) / (by_class.sum() - 1)
    return float(1 - observed / expected) if expected else None


def against_the_others(counts: np.ndarray) -> np.ndarray:
    """The confusion matrix of each vote against the majority of that post's other votes.

    A tie among the others is shared out, and each post counts once however many votes it has.
    """
    size = counts.shape[1]
    matrix = np.zeros((size, size))
    for voted in range(size):
        others = counts - np.eye(size)[voted]
        leaders = others == others.max(axis=1, keepdims=True)
        weights = counts[:, voted] / counts.sum(axis=1)
        matrix[:, voted] = weights @ (leaders / leaders.sum(axis=1, keepdims=True))
    return matrix
