"""Finding which column has which role (text, ID, label and so on), and reading cells as text."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any, Literal

from longtail.core.console import as_text
from longtail.core.errors import LongtailError
from longtail.core.labels import NO_LABEL
from longtail.datasets.tables.ids import id_digits, looks_like_tweet_id

# For each role, groups of usual column names, from the most specific to the least. A table with
# two names from one group is ambiguous.
_USUAL_NAMES = {
    "text": (
        ("fulltext",),
        ("text", "tweet", "comment", "tweettext", "commenttext"),
        ("rawcontent",),
        ("content", "message", "body", "post", "tweets", "comments"),
    ),
    "id": (("idstr",), ("id", "tweetid", "statusid", "postid", "ids", "tweetids")),
    "label": (("label", "class", "labels"), ("labelgold", "goldlabel")),
    "author": (("authorid",), ("userid",), ("author",), ("screenname",), ("username",), ("user",)),
    "date": (("createdat",), ("date",), ("datetime",), ("timestamp",)),
    "average": (("average",),),  # SOLID's confidence that a tweet is offensive
}

# These often hold something else, such as the group that a post attacks. So they are the label only
# if no other column's name suggests that it is.
_DOUBTFUL_LABELS = ("category", "annotation", "target")
_LABEL_LIKE = re.compile(
    r"(?!.*(date|time|at|id|by|er|count|source)$).*(label|class|hate|toxic|offens|abus)"
)
_LABEL_STUDIO_COLUMNS = {
    "annotationid",
    "annotator",
    "createdat",
    "updatedat",
    "leadtime",
    "agreement",
    "selection",
}
_USUAL_QUESTIONS = ("sentiment", "choice", "choices")  # in Label Studio's templates

ANNOTATED = "annotations."  # starts the name of each question that a Label Studio task answers
MAX_COLUMNS = 5000

# What each row must have: its text, its tweet ID, or either of them.
Need = Literal["text", "id", "either"]


def _key(name: str) -> str:
    # --keep-columns puts input_ before the input's own label.
    return re.sub(r"^(input_)+(?=labels?$)|[\s_-]+", "", name.casefold())


def matching(names: Sequence[str], role: str, given: Mapping[str, str]) -> list[str]:
    """The columns that could play `role`; `given` maps roles to the names that the user chose."""
    if role in given and given[role] in names:
        return [name for name in names if name == given[role]]
    if role in given:
        return _among(names, [(_key(given[role]),)])
    return _label_columns(names) if role == "label" else _among(names, _USUAL_NAMES[role])


def _among(names: Sequence[str], groups: Iterable[Collection[str]]) -> list[str]:
    for group in groups:
        if found := [name for name in names if _key(name) in group]:
            return found
    return []


def _label_columns(names: Sequence[str]) -> list[str]:
    keys = {name: _key(name) for name in names}
    questions = [name for name in names if name.startswith(ANNOTATED)]
    if questions and "annotations" in keys:
        return questions
    if "accept" in keys and "answer" in keys:  # Prodigy's choices
        return ["accept"]
    if "annotation_id" in keys and "lead_time" in keys:  # Label Studio's flat exports
        known = {name for role in ("text", "id") for name in matching(names, role, {})}
        others = [n for n in names if n not in known and keys[n] not in _LABEL_STUDIO_COLUMNS]
        likely = (n for n in others if _LABEL_LIKE.match(keys[n]) or keys[n] in _USUAL_QUESTIONS)
        return list(likely) or others
    if usual := _among(names, _USUAL_NAMES["label"]):
        return usual
    if doubtful := [name for name in names if keys[name] in _DOUBTFUL_LABELS]:
        return doubtful + [name for name in names if _LABEL_LIKE.match(keys[name])]
    return []


def predicted(rows: Sequence[Mapping[str, Any]]) -> set[str]:
    """The columns that `longtail predict` or `label` wrote: `label`, any `labels`, and `p_<class>`.

    Scoring such a file again puts `input_` before the names that clash, which may not be all.
    """
    names, found = list(rows[0] if rows else ()), set()
    for index, name in enumerate(names):
        if match := re.fullmatch("((?:input_)*)label", name):
            beside = list(takewhile(re.compile("(input_)*(p_|labels$)").match, names[index + 1 :]))
            beside = beside if any("p_" in other for other in beside) else []
            scores = beside or [other for other in names if other.startswith(f"{match[1]}p_")]
            classes = {s.partition("p_")[2] if "p_" in s else NO_LABEL for s in scores}
            if any(as_text(row.get(name)) in classes for row in rows):
                found |= {name, *scores}
    return found


def text_rank(names: Sequence[str]) -> int:
    """0 for the most specific name of a text column, and more for less specific ones or none."""
    groups = _USUAL_NAMES["text"]
    return next((rank for rank, group in enumerate(groups) if _among(names, [group])), len(groups))


def shorter_text(names: Sequence[str], roles: Mapping[str, str]) -> str | None:
    """The column to read where `full_text` is blank, as scrapers leave it for short tweets."""
    if _key(roles.get("text", "")) != "fulltext":
        return None
    return next(iter(_among(names, _USUAL_NAMES["text"][1:])), None)


def recognised(names: Sequence[str], given: Mapping[str, str]) -> int:
    """How many roles the names could fill: the evidence that a row is the header."""
    return sum(bool(matching(names, role, given)) for role in ("text", "id", "label"))


def assign(
    names: Sequence[str], needed: Iterable[str], wanted: Iterable[str], given: Mapping[str, str]
) -> dict[str, str]:
    """The column of each `needed` role, and of each `wanted` one that is there."""
    roles = {}
    for role in [*needed, *wanted]:
        found = matching(names, role, given)
        if len(found) == 1:
            roles[role] = found[0]
        elif found:
            raise LongtailError(f"the {role} could be in {listing(found)}; {remedy(role)}")
        elif role in needed or role in given:
            what = repr(given[role]) if role in given else f"for the {role}"
            raise LongtailError(f"no column {what} among {listing(names)}; {remedy(role)}")
    return roles


def remedy(role: str) -> str:
    role = role.partition("_")[0]  # several label columns are label, label_2 and so on
    return f"name the column with --{role}-column, or with {role}_column in params.yaml"


def listing(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:30]) for name in names[:12]) + (", ..." if names[12:] else "")


def check_width(names: Sequence[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise LongtailError(
            f"a row has {len(names):,} columns, over the limit of {MAX_COLUMNS:,}; save only the "
            "columns that are needed"
        )


def distinct_names(header: Sequence[str]) -> list[str]:
    """The header with its blank names numbered. A repeated name would hide a column."""
    names = [name.strip() or f"column_{number}" for number, name in enumerate(header, start=1)]
    check_width(names)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise LongtailError(f"two columns are named {repeated[0]!r}; rename one")
    return names


def is_prose(cells: Sequence[str]) -> bool:
    """Whether most cells read like tweets rather than labels."""
    return sum(len(cell.split()) > 2 for cell in cells) >= len(cells) / 2


def choose_roles(
    names: Sequence[str],
    need: Need,
    wanted: Sequence[str],
    given: Mapping[str, str],
    top: Sequence[Mapping[str, Any]],
) -> dict[str, str]:
    """Each role's column. Hydrating IDs may cost money, so a doubtful ID column is an error."""

    def cells(name: str) -> list[str]:
        return [text for row in top if (text := as_text(row.get(name)).strip())]

    def holds_tweet_ids(name: str) -> bool:
        return bool(cells(name)) and all(map(looks_like_tweet_id, cells(name)))

    if need == "text":
        return assign(names, ["text"], wanted, given)
    texts, ids = (matching(names, role, given) for role in ("text", "id"))
    optional = [role for role in wanted if role != "id"]
    if len(texts) == 1 and not given.keys() & {"text", "id"}:
        # A column called "tweet" may hold the tweets' IDs.
        short_ids = need == "id" and not ids and all(map(id_digits, cells(texts[0])))
        if short_ids or holds_tweet_ids(texts[0]):
            others = [name for name in names if name != texts[0]]
            return assign(others, [], optional, given) | {"id": texts[0]}

    named = {name for role in ("label", "author", "date") for name in matching(names, role, given)}
    unknown = [] if "id" in given else [name for name in names if name not in named and cells(name)]
    if need == "either":
        # Prose under an unusual name may be the text.
        has_text = texts or "text" in given or any(is_prose(cells(n)) for n in unknown)
        if has_text or not ids:
            return assign(names, ["text"], wanted, given)
    roles = assign(names, ["id"], optional, given)
    likelier = [name for name in unknown if holds_tweet_ids(name)]
    if likelier and not any(map(looks_like_tweet_id, cells(roles["id"]))):
        raise LongtailError(
            f"{roles['id']!r} looks like row numbers and {likelier[0]!r} like tweet IDs; "
            + remedy("id")
        )
    return roles
