"""Reading several labels for a post: a column for each, or a cell that lists those that apply.

A row's `answers` give each label a share from 0 to 1, or None where nobody judged it.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from longtail.core.console import as_text, log, unescape_formula
from longtail.core.errors import LongtailError, not_allowed
from longtail.core.labels import NO_LABEL, is_harmless, label_key, says_none
from longtail.core.shards import column_values
from longtail.datasets.annotations import (
    COUNT,
    FLAGS,
    MAJORITY,
    SEPARATOR,
    UNKNOWN_FLAGS,
    Answers,
    Tweet,
    attributed,
    cell_labels,
    is_export,
    prodigy_answer,
    score_cutoff,
)
from longtail.datasets.tables.columns import ANNOTATED
from longtail.datasets.tables.json_rows import Votes
from longtail.datasets.tables.reader import Row

if TYPE_CHECKING:
    from longtail.datasets.settings import DataSettings

QUESTION = "question"  # the column of an audit that names the label which its row is about
_JOINER = re.compile(r"[_+/ ]")  # parts labels only if each part is also a label by itself


def name_key(name: str) -> str:
    """The same for `Identity hate` and `identity_hate`, as for the names of columns."""
    return re.sub(r"[\s_-]+", "", label_key(unescape_formula(name)).removeprefix(ANNOTATED))


def answered(
    tweets: Sequence[Tweet], rows: Sequence[Row], named: Sequence[str], cutoff: float | None
) -> list[Tweet]:
    """One file's tweets, once for each vote, with `answers` or else with a list in `several`.

    `named` are the label columns that the user gave. Any that the file lacks is a gap.
    """
    fewest = cutoff if cutoff and cutoff >= 1 else None
    pairs, export = list(attributed(tweets, rows)), is_export(rows)
    columns = dict.fromkeys(name for _, cells in pairs for name in cells)
    cells = [cell for _, cells in pairs for cell in cells.values()]
    keys = dict.fromkeys(key for cell in cells if isinstance(cell, dict) for key in cell)
    one_column = len(columns) < 2 and len(named) < 2
    lists = one_column and not all(_are_answers(cell, fewest) for cell in cells)
    present = set(map(name_key, columns))
    absent = dict.fromkeys(n for n in named if not one_column and name_key(n) not in present)
    if absent and columns:
        lacking = " or ".join(map(repr, absent))
        log.warning("warning: %s has no column %s, so that is a gap", tweets[0].file, lacking)
    votes = []
    for (tweet, by_label), row in zip(pairs, rows, strict=True):
        cell, verdict = next(iter(by_label.values()), None), prodigy_answer(row) if export else ""
        given: Sequence[Answers | tuple[str, ...]]
        if verdict and "accept" not in row.cells:  # Prodigy asks about one label at a time
            given = [{as_text(cell): {"accept": 1.0, "reject": 0.0}.get(verdict)}] if cell else []
        elif verdict not in ("", "accept"):
            given = []
        elif tweet.corrects is not None and row.cells.get(QUESTION):
            given = _answers({as_text(row.cells[QUESTION]): cell}, fewest, row.place)
        elif one_column and isinstance(cell, dict) and "choices" not in cell:
            given = _answers(keys | cell, fewest, row.place)
        elif lists:
            given = _lists(cell, row.place)
        else:
            given = _answers(columns | absent | by_label, fewest, row.place)
        is_vote = tweet.is_vote or len(given) > 1
        tweet = tweet._replace(label=NO_LABEL if given else "", is_vote=is_vote)
        for vote in given or [()]:
            if isinstance(vote, tuple):
                votes.append(tweet._replace(several=vote))
            else:
                votes.append(tweet._replace(answers=vote))
    return votes


@lru_cache(4096)
def _share(cell: str, fewest: float | None) -> float | None:
    """With `fewest`, a whole number counts votes. Raises ValueError if the cell is no answer."""
    key = label_key(cell)
    if key in UNKNOWN_FLAGS or key == "none":
        return None
    if key in FLAGS and not key.isdigit():
        return float(FLAGS[key])
    with suppress(ValueError):
        if (number := float(key.replace(",", "."))) == -1:
            return None
        if fewest and number >= 0 and number.is_integer():
            return float(number >= fewest)
        if 0 <= number <= 1:
            return abs(number)
    raise ValueError(cell)


def _flags(cell: Any, place: str) -> list[str]:
    """A cell's value, or one for each annotator if it lists several."""
    if not isinstance(cell, list | dict):
        return [as_text(cell)]
    votes = cell if isinstance(cell, list) else [cell]
    return [flag for vote in votes for flag in cell_labels(vote, place) or [""]]


def _are_answers(cell: Any, fewest: float | None) -> bool:
    try:
        _answers({"": cell}, fewest, "")
    except LongtailError:
        return False
    return cell != []


def _answers(cells: Mapping[str, Any], fewest: float | None, place: str) -> list[Answers]:
    """Each annotator's answers, unless they are all gaps."""
    shares = []
    for name, cell in cells.items():
        try:
            shares.append([_share(flag, fewest) for flag in _flags(cell, place)])
        except ValueError as error:
            remedy = "write one of those, or leave the cell empty if nobody judged it"
            if COUNT.fullmatch(str(error).strip()):
                remedy = "if it counts votes, say how many make a yes in data.cutoff, such as 2"
            raise LongtailError(
                f"{place} has {str(error)[:40]!r} for the label {str(name)[:40]!r}, which is not "
                f"0, 1 or a share; {remedy}"
            ) from None
    votes = (vote for vote in zip_longest(*shares) if set(vote) != {None})
    return [dict(zip(map(as_text, cells), vote, strict=True)) for vote in votes]


def _lists(cell: Any, place: str) -> list[tuple[str, ...]]:
    """Each annotator's labels. An empty list says that none applies, and an empty cell nothing."""
    nested = isinstance(cell, list) and cell and all(isinstance(item, list) for item in cell)
    lists = []
    for vote in cell if nested or isinstance(cell, Votes) else [cell]:
        if isinstance(vote, list | dict):
            lists.append(tuple(cell_labels(vote, place)))
        elif label_key(as_text(vote)) not in UNKNOWN_FLAGS:
            items = (part for item in cell_labels(vote, place) for part in SEPARATOR.split(item))
            lists.append(tuple(filter(None, items)))
    return lists


def with_same_labels(
    sets: Mapping[str, list[Tweet]], settings: "DataSettings", *, strict: bool
) -> dict[str, list[Tweet]]:
    """Every labelled row with `answers` for all the labels, which are mapped and gravest first.

    If `strict`, each label that `label_map` names must be in the files.
    """
    rows = [row for row in chain(*sets.values()) if row.label]
    level, label_map = score_cutoff(rows, settings.cutoff) or MAJORITY, settings.label_map
    columns = settings.label_columns if settings.label_columns[1:] else []
    lists = _parted(Counter(row.several for row in rows if row.answers is None), label_map)
    asked = list(dict.fromkeys(name for row in rows for name in row.answers or ()))
    listed = Counter(name for row in rows if row.answers is None for name in lists[row.several])
    written = [*columns, *asked, *(name for name, _ in listed.most_common())]
    label_of = _mapped(written, label_map, strict)
    order = _in_order(label_of, columns, asked, listed, settings.hate_classes or [])

    @cache
    def of_list(several: tuple[str, ...]) -> Answers:
        given = {label_of[name] for name in lists[several]}
        return {name: None if given == {""} else float(name in given) for name in order}

    @lru_cache(4096)
    def of_columns(answers: tuple[tuple[str, float | None], ...]) -> Answers:
        merged: dict[str, list[float | None]] = {name: [] for name in order}
        for name, share in answers:
            merged.get(label_of[name], []).append(share)
        return {name: _any_of(shares, level) for name, shares in merged.items()}

    def completed(row: Tweet) -> Tweet:
        if row.answers is not None:
            return row._replace(answers=of_columns(tuple(row.answers.items())))
        return row._replace(answers=of_list(row.several), several=()) if row.label else row

    return {key: list(map(completed, of_set)) for key, of_set in sets.items()}


def _parted(
    lists: Collection[tuple[str, ...]], named: Collection[str]
) -> dict[tuple[str, ...], list[str]]:
    """Each list's labels, where `abusive_hateful` is two and `identity_hate` is one."""
    known = {label_key(name) for names in (*lists, named) for name in names}
    whole = set(map(label_key, named))

    def parts(name: str) -> list[str]:
        pieces = _JOINER.split(name)
        joined = known.issuperset(map(label_key, pieces)) and label_key(name) not in whole
        return pieces if joined else [name]

    return {names: [part for name in names for part in parts(name)] for names in lists}


def _mapped(
    written: Sequence[str], label_map: Mapping[str, str | None], strict: bool
) -> dict[str, str]:
    """The label of each name, in its first spelling. One that is left out has the empty string."""
    spelling = {name_key(name): name.removeprefix(ANNOTATED) for name in reversed(written)}
    for name in label_map:
        if name_key(name) not in spelling:
            if strict:
                raise not_allowed("data.label_map", name, reversed(spelling.values()))
            log.warning("warning: no row has the label %r", name)
    spelling |= {name_key(new): new for new in label_map.values() if new} | {"": ""}
    mapped = {name_key(old): name_key(new or "") for old, new in label_map.items()}
    return {name: spelling[mapped.get(name_key(name), name_key(name))] for name in written}


def _in_order(
    label_of: Mapping[str, str],
    columns: Sequence[str],
    asked: Sequence[str],
    listed: Counter[str],
    hateful: Sequence[str],
) -> list[str]:
    """As the columns are named. Without those: as in `hateful`, and then the rarest first."""
    sizes = Counter(dict.fromkeys((label_of[name] for name in asked), 0))
    for name, count in listed.items():
        if not says_none(label_of[name]):
            sizes[label_of[name]] += count
    del sizes[""]
    places = {name_key(name): place for place, name in enumerate(hateful)}

    def gravity(label: str) -> tuple[int, bool, int]:
        return places.get(name_key(label), len(places)), is_harmless(label), sizes[label]

    order = list(dict.fromkeys(filter(None, map(label_of.get, columns))))
    order = order or sorted(sizes, key=gravity)
    if others := [label for label in sizes if label not in order]:
        raise LongtailError(
            f"some rows have the label {others[0][:40]!r}, which is not among "
            f"{', '.join(map(repr, order))}; correct it, or map it to one with data.label_map"
        )
    if NO_LABEL in map(label_key, order):
        raise LongtailError(
            f"{NO_LABEL!r} is what a post without a label is called, so it cannot be one; leave "
            "that column out, or rename it with data.label_map"
        )
    for label in order:  # outputs list labels with commas, and give each a column beside these
        if "," in label or label_key(label) in ("id", "text"):
            raise LongtailError(
                f"a label cannot be called {label[:40]!r}, since it must hold no comma and not be "
                "id or text; rename it with data.label_map"
            )
    return order


def _any_of(shares: Sequence[float | None], level: float) -> float | None:
    """The answer of merged labels. A yes decides it, but a no beside a gap does not."""
    known = [share for share in shares if share is not None]
    decided = known and (len(known) == len(shares) or max(known) >= level)
    return max(known) if decided else None


def label_counts(truth: np.ndarray, labels: Sequence[str]) -> dict[str, int]:
    """The posts that have each label, and those that have none of the labels judged for them."""
    none = ~(truth == 1).any(axis=1) & (truth == 0).any(axis=1)
    counts = dict(zip(labels, (truth == 1).sum(axis=0).tolist(), strict=True))
    return counts | {NO_LABEL: int(none.sum())}


def check_answered(truth: np.ndarray, labels: Sequence[str]) -> None:
    """A label is learnt from the training posts that have it, and from those that do not."""
    for name, answers in zip(labels, truth.T, strict=True):
        if 1 not in answers:
            raise LongtailError(
                f"no training post has the label {name!r}; check data.label_column and "
                "data.cutoff, add posts, or leave the label out with data.label_map"
            )
        if 0 not in answers:
            raise LongtailError(
                f"every training post that was judged for {name!r} has that label; an empty cell "
                "means that nobody judged it, so write 0 where it does not apply"
            )


def given_labels(labels: Any, wanted: Collection[str] = ()) -> tuple[dict[str, list[Any]], bool]:
    """The columns of Python's `labels`, and whether they give a post several labels.

    They do if they are a mapping or table of several columns, or a list of names for each post.
    If some columns have keys among `wanted`, only those are read.
    """
    names = getattr(labels, "column_names", getattr(labels, "columns", None))  # Arrow's; pandas's
    names = list(labels if isinstance(labels, Mapping) else () if names is None else names)
    keys = {name: name_key(str(name)) for name in names}
    chosen = [name for name in names if keys[name] in wanted]
    columns = chosen or [name for name in names if keys[name] not in ("id", "text")]
    if chosen or (columns[1:] and "label" not in keys.values()):
        with suppress(TypeError):  # such as a dict of labels by ID, which is explained below
            return {str(name): column_values(labels[name], "label") for name in columns}, True
    values = [
        list(value) if isinstance(value, tuple | set | frozenset | np.ndarray) else value
        for value in column_values(labels, "label")
    ]
    return {str(names[0]) if len(names) == 1 else "label": values}, list in map(type, values)


def given_rows(labels: Mapping[str, Sequence[Any]]) -> Iterator[Row]:
    """Python's columns, as the rows of a file."""
    names = list(labels)
    roles = {f"label_{number}": name for number, name in enumerate(names)}
    for number, values in enumerate(zip(*labels.values(), strict=True)):
        yield Row(f"post {number}", {}, dict(zip(names, values, strict=True)), roles)
