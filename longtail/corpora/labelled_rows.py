"""Turning a file's rows into tweets, and deciding which of a post's rows stand."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from operator import attrgetter

from longtail.corpora.classes import label_key
from longtail.corpora.dates import latest
from longtail.corpora.own_splits import split_named
from longtail.corpora.round_trips import CHANGED
from longtail.corpora.tables.files import File
from longtail.corpora.tables.ids import IdChecker, intact_tweet_id
from longtail.corpora.tables.reader import Row
from longtail.corpora.tweets import Tweet
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError

# A time in a file's name, such as 2026-01, 20260115, 2026-W03, week-2b or round3.
_TIME = re.compile(
    r"(?<![a-z\d])(?:(?:19|20)\d\d(?:\d\d){0,2}(?:[-_. t/][qw]?\d+)*"
    r"|(day|week|month|round|version|v)[-_ ]?\d+)[a-z]?(?![a-z\d])"
)
_SHARD = re.compile(r"-\d+-of-\d+")


def as_tweets(file: File, rows: Iterable[Row]) -> list[Tweet]:
    checker, tweets = IdChecker(str(file)), []
    for row in rows:
        values = row.values
        tweet_id, text = values.get("id", ""), values.get("text")
        if tweet_id and (text is None or (not text and intact_tweet_id(tweet_id))):
            tweet_id, text = str(checker.parse(tweet_id, row.place)), None
        elif text is None:
            text = ""
        label = values.get("label", "")
        author, date, subclass = (values.get(role, "") for role in ("author", "date", "subclass"))
        split = split_named(values.get("split", "") if label else "", f"{file}: {row.place}")
        tweets.append(Tweet(tweet_id, text, label, author, date, split, subclass))
    checker.finish()
    return tweets


def grouped(rows: Iterable[Tweet], key: Callable[[Tweet], object]) -> dict[object, list[Tweet]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def settled(
    sets: Mapping[str, list[Tweet]], label_map: Mapping[str, str | None]
) -> dict[str, list[Tweet]]:
    """Each set's rows, with the corrections of all sets applied, and outdated rows `replaced`.

    The order of the files decides no label. Where nothing else does, the user is asked.
    """
    mapped = {label_key(label): label_key(name or "") for label, name in label_map.items()}
    class_of = cache(lambda label: mapped.get(label_key(label), label_key(label)))
    rows = [row for row in chain(*sets.values()) if row.label]
    post = _post_finder(list(chain(*sets.values())))
    known = {post(row) for row in rows if row.corrects is None}
    corrections = grouped((row for row in rows if row.corrects is not None), post)
    if known and (new := [own[0] for key, own in corrections.items() if key not in known]):
        message = "warning: %d corrections match no post, so they are new posts, as is %r in %s"
        log.warning(message, len(new), (new[0].text or new[0].id)[:40], new[0].file)
    found = {}
    for name, own in sets.items():
        kept = [row._replace(split=row.split or "training") for row in own if not row.label]
        for key, group in grouped((row for row in own if row.label), post).items():
            applied = corrections.get(key, []) if key in known else []
            group = [row for row in group if not applied or row.corrects is None]
            for side in grouped(_with_origins(group, key), attrgetter("split")).values():
                corrected = _corrected(side, applied, class_of)
                standing = set() if corrected else {row.row for row in _standing(side, class_of)}
                kept += corrected
                kept += [t if t.row in standing else t._replace(replaced=True) for t in side]
        found[name] = sorted(kept, key=attrgetter("row"))
        for file, own in grouped(kept, attrgetter("file")).items():
            if _time(str(file))[1] and sum(row.replaced for row in own) > len(own) / 2:
                log.warning(
                    "warning: later files replace most labels of %s. If they are other annotators' "
                    "votes, set data.file_per_annotator, or pass --file-per-annotator.",
                    file,
                )
    return found


def _post_finder(rows: Sequence[Tweet]) -> Callable[[Tweet], str | int | None]:
    """A post is known by the first text of its ID, unless one file gives that ID several texts."""
    by_id = grouped((row for row in rows if row.text and row.tweet_id), attrgetter("tweet_id"))
    texts = {
        identity: own[0].text
        for identity, own in by_id.items()
        if len({(row.file, row.text) for row in own}) == len({row.file for row in own})
    }

    def post(row: Tweet) -> str | int | None:
        text = texts.get(row.tweet_id, row.text) if texts else row.text
        return re.sub(r"\r\n?", "\n", text) if text else row.tweet_id or -row.row

    return post


@cache
def _time(file: str) -> tuple[str, list[str]]:
    """The series that a file belongs to, which is its path up to a time, and that time."""
    if not (found := list(_TIME.finditer(file.casefold()))):
        return file, []
    parts = re.findall(r"^\d{4}|\d{1,3}(?!\d)|\d\d|[a-z]$", found[-1][0])
    return file[: found[-1].start()] + (found[-1][1] or ""), [part.zfill(4) for part in parts]


def _with_origins(rows: list[Tweet], post: object) -> list[Tweet]:
    """A post's rows by time. One in a later file keeps what the first says about the post."""
    rows = sorted(rows, key=lambda row: _time(row.file)[1])
    firsts = {_time(row.file)[0]: row for row in reversed(rows)}
    found = []
    for row in rows:
        first = firsts[_time(row.file)[0]]
        if _time(first.file) != _time(row.file):
            row = row._replace(
                split=row.split or first.split,
                author=first.author or row.author,
                date=first.date or row.date,
            )
        # A row that only relabels an ID takes its text from another row, not from the API.
        text = row.text or (post if isinstance(post, str) else row.text)
        split = row.split or "training"
        found.append(row._replace(text=text, split=split, training_only=rows[0].training_only))
    return found


def _corrected(
    rows: list[Tweet], corrections: list[Tweet], class_of: Callable[[str], str]
) -> list[Tweet]:
    """The post's first row with its corrected label, or nothing if no correction changes it."""
    if not corrections:
        return []
    labels = {class_of(row.label) for row in _of_latest_files(rows)}
    edits = [row for row in corrections if row.corrects != label_key(row.label)]
    given = [{class_of(t.label) for t in own} for own in grouped(rows, attrgetter("file")).values()]
    for own in grouped(edits, attrgetter("file")).values():  # an audit may not say what changed
        if not any(row.corrects for row in own) and {class_of(t.label) for t in own} in given:
            edits = [row for row in edits if row not in own]
    # Each edit leads from one label to another, and the post's label is where that path ends.
    ends = Counter(labels if len(labels) == 1 else ())
    ends.update(class_of(row.label) for row in edits)
    ends.subtract(class_of(t.corrects) for t in edits if t.corrects and t.corrects != CHANGED)
    edits = _of_latest_files([row for row in edits if ends[class_of(row.label)] > 0])
    if len({class_of(row.label) for row in edits}) > 1:
        raise _disagreement(edits, "remove the wrong correction")
    plain = rows[0]._replace(is_vote=False)
    return [plain._replace(label=row.label, several=row.several) for row in edits[:1]]


def _of_latest_files(rows: list[Tweet]) -> list[Tweet]:
    last = dict(sorted(_time(row.file) for row in rows))
    return [row for row in rows if _time(row.file)[1] == last[_time(row.file)[0]]]


def _standing(rows: list[Tweet], class_of: Callable[[str], str]) -> list[Tweet]:
    """Of a post's rows in its latest files, each annotator's last, and no other file's copy."""
    if len(rows) == 1:
        return rows
    found = []
    for who, own in grouped(_of_latest_files(rows), attrgetter("annotator")).items():
        if who and len({t.answered for t in own}) > 1 and len({t.label for t in own}) > 1:
            if (last := latest({row.answered for row in own})) is None:
                raise _disagreement(own, f"write when {who!r} gave each, as in 2024-01-31 14:00")
            own = [row for row in own if row.answered == last]
        if who:
            lasts = {row.file: row.row for row in own}
            own = _of_one_file([row for row in own if row.row == lasts[row.file]], class_of)
        found += own
    return found if all(row.annotator for row in found) else _of_one_file(found, class_of)


def _of_one_file(rows: list[Tweet], class_of: Callable[[str], str]) -> list[Tweet]:
    files = list(grouped(rows, lambda row: _SHARD.sub("", row.file)).values())
    answers = [sorted(class_of(row.label) for row in own) for own in files]
    if len(set(chain(*answers))) > 1 and any(own != answers[0] for own in answers):
        raise _disagreement(
            rows,
            "if each file is an annotator's, set data.file_per_annotator to true; if one corrects "
            "the other, put `corrections` in its name",
        )
    return max(files, key=lambda own: own[-1].row)


def _disagreement(rows: list[Tweet], remedy: str) -> LongtailError:
    first = rows[0]
    other = max(rows, key=lambda row: (row.label != first.label, row.file != first.file))
    return LongtailError(
        f"the post {(first.text or first.id)[:40]!r} is {first.label[:40]!r} in {first.file} and "
        f"{other.label[:40]!r} in {other.file}; {remedy}"
    )


def one_row_per_tweet(files: Sequence[Sequence[Tweet]], counts: Counter[str]) -> list[Tweet]:
    """An ID that is listed again is kept once if its labels agree.

    `counts` gains the rows dropped, by reason, and the `ids_with_two_labels`.
    """
    by_id: dict[object, list[Tweet]] = defaultdict(list)
    for number, tweet in enumerate(chain(*files)):
        by_id[tweet.tweet_id or f"row {number}"].append(tweet)
    kept = []
    for rows in by_id.values():
        if len({row.label for row in rows}) > 1:
            counts.update(conflicting_labels=len(rows), ids_with_two_labels=1)
        else:
            counts["repeated_id"] += len(rows) - 1
            kept.append(rows[0])
    return kept
