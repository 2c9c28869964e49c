"""Turning a file's rows into tweets, and deciding which of them stand.

In order: the split that a column or a file's name states, corrections and later files, and repeats.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, islice
from operator import attrgetter
from pathlib import PurePath

from longtail.core.console import as_text, log
from longtail.core.errors import LongtailError
from longtail.core.labels import label_key
from longtail.datasets.annotations import FLAGS, NO, REPEATED_ID, REPEATED_TEXT, YES, Tweet, grouped
from longtail.datasets.tables.dates import latest
from longtail.datasets.tables.files import File
from longtail.datasets.tables.ids import IdChecker, intact_tweet_id
from longtail.datasets.tables.reader import Row

CHANGED = "?"  # stands for the label that a correction replaces, where its file does not give that

_SPLITS = {
    **dict.fromkeys(("train", "training", "trainval", "traindev"), "training"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "validation"),
    **dict.fromkeys(("devtest", "eval", "evaluation"), "validation"),
    **dict.fromkeys(("test", "testing", "holdout", "heldout"), "test"),
}
_SPLITS |= {word + end: _SPLITS[word] for word in _SPLITS for end in ("set", "data", "dataset")}
_MARK = re.compile(rf"(is|in|for)?({'|'.join(_SPLITS)})(flag)?")  # a column such as is_test
_COLUMN = re.compile(r"split|partition|subset|fold|set$", re.IGNORECASE)
_BLANK = ("", "na", "nan")

# A time in a file's name, such as 2026-01, 20260115, 2026-W03, week-2b or round3.
_TIME = re.compile(
    r"(?<![a-z\d])(?:(?:19|20)\d\d(?:\d\d){0,2}(?:[-_. t/][qw]?\d+)*"
    r"|(day|week|month|round|version|v)[-_ ]?\d+)[a-z]?(?![a-z\d])"
)
_SHARD = re.compile(r"-\d+-of-\d+")
_IF_ANNOTATORS = (
    "if each file is an annotator's, set data.file_per_annotator to true; if one corrects the "
    "other, put `corrections` in its name"
)


@lru_cache(64)
def _key(written: str) -> str:
    """Held-out, Test Set and a folder such as split=test each become one word."""
    return re.sub(r"^split=|[\W_](?!\d)", "", label_key(written))


def split_named(written: str, place: str) -> str:
    """A blank cell leaves its row for training."""
    if _key(written) not in (*_SPLITS, *_BLANK):
        raise LongtailError(f"{place} has the split {written[:40]!r}; write train, dev or test")
    return _SPLITS.get(_key(written), "training")


def splits_by_column(rows: Sequence[Row]) -> tuple[str, Iterable[str]]:
    """The columns that state the split, if any do, and each row's split."""
    given = list({row.roles["split"] for row in rows if "split" in row.roles})
    names = given or list(dict.fromkeys(name for row in rows for name in row.cells))
    column = given[0] if given else _split_column(rows, names)
    marks, splits = _marked_splits(rows, names, bool(given))
    if marks and column in ("", marks):
        return marks, splits
    cells = (as_text(row.cells.get(column)) if _has_label(row) else "" for row in rows)
    return column, map(split_named, cells, (row.place for row in rows))


def _has_label(row: Row) -> bool:
    return any(value for role, value in row.values.items() if role.startswith("label"))


def _keys(rows: Iterable[Row], name: str) -> Iterator[str]:
    return (_key(as_text(row.cells.get(name))) for row in rows)


def _marked_splits(rows: Sequence[Row], names: list[str], given: bool) -> tuple[str, list[str]]:
    """The names of any columns such as is_test that hold yes or no, and each row's split."""
    marks, splits = {}, ["training"] * len(rows)
    for name in names:
        if word := _MARK.fullmatch(_key(name)):
            cells = list(_keys(rows, name))
            flags = [FLAGS.get(cell) for cell in cells]
            # Where most rows are "valid", the word means that they are sound.
            sound = word[2] == "valid" and not given and flags.count(YES) > len(rows) / 2
            odd = [n for n, cell in enumerate(cells) if not (flags[n] or cell in _BLANK)]
            if (sum(map(bool, flags)) > len(odd) or (odd and word[0] == "istest")) and not sound:
                if wrong := next((rows[n] for n in odd if _has_label(rows[n])), None):
                    raise LongtailError(f"{wrong.place} has no yes or no in {name!r}; write 1 or 0")
                marks[name] = _SPLITS[word[2]], flags
    for split, flags in sorted(marks.values(), key=lambda mark: mark[0] != "training"):
        named = {YES: split, NO: "test" if split == "training" else ""}
        splits = [named.get(flag or "") or old for flag, old in zip(flags, splits, strict=True)]
    return ", ".join(marks), splits


def _split_column(rows: Sequence[Row], names: list[str]) -> str:
    """The column that says train, dev or test. One with an unusual name must say nothing else."""

    def mostly(name: str) -> bool:
        cells = list(filter(None, _keys(rows, name)))
        too_few = 0 if _key(name) == "split" else len(cells) / 2
        return sum(cell in _SPLITS for cell in cells) > too_few

    def only(name: str) -> bool:
        fits = all(cell in _SPLITS for cell in _keys(rows, name))
        return fits and {"training", "test"} <= set(map(_SPLITS.get, _keys(rows, name)))

    usual = islice(filter(_COLUMN.search, names), 20)
    if len(columns := list(filter(mostly, usual)) or list(filter(only, names))) > 1:
        choices = " or ".join(map(repr, columns))
        raise LongtailError(f"the split could be in {choices}; name one in data.split_column")
    return next(iter(columns), "")


def splits_by_name(names: Sequence[str]) -> dict[str, str | None]:
    """Each file's split, by a word of its name or by its folder, or nothing. None is a doubt.

    Unless some file is named for training, the word must end the name, or be "test" and start it:
    my_test.csv is a test set, dev_forum.csv is for training, and ab_test_posts.csv is a doubt.
    """
    paths = {name: PurePath(name) for name in names}
    shared = set.intersection(*(set(path.parents) for path in paths.values())) if paths else set()
    sure, stated = {}, {}
    for name, path in paths.items():
        folders = (folder.name for folder in path.parents if folder not in shared)
        by_folder = _SPLITS.get(_key(split_folder(folders)), "")
        words = _words(path.name.partition(".")[0]) or [""]
        end = words[0] if _SPLITS.get(words[0]) == "test" else words[-1]
        stated[name] = _in_name(path.name) or by_folder
        sure[name] = _SPLITS.get(end, by_folder) or (None if stated[name] == "test" else "")
    splits = stated if "training" in stated.values() else sure
    return dict(splits) if {"training", ""} & {*splits.values()} else {}


def split_folder(names: Iterable[str]) -> str:
    """The first of the folders' names that is a split's, or nothing."""
    return next((name for name in names if _key(name) in _SPLITS), "")


def _in_name(name: str) -> str:
    """The least held-out split that it names. Beside another such word, "eval" is a task's name."""
    words = [word for word in _words(name) if word in _SPLITS]
    splits = {_SPLITS[word] for word in words if not word.startswith("eval") or not words[1:]}
    return next((split for split in _SPLITS.values() if split in splits), "")


def _words(name: str) -> list[str]:
    """In lower case. GermEval and held_out are one word each, and my_TestData is my and test."""
    words = re.findall(r"(?:[A-Z]?[a-z]+|[A-Z]+?(?=Eval)|[A-Z]+(?![a-z]))(?:Eval)?", name)
    spaced = " ".join(words).casefold()
    return re.sub(r"(?<=h[eo]ld) (?=out)| (set|data|dataset)\b", "", spaced).split()


def as_tweets(file: File, rows: Iterable[Row], *, with_split: bool = False) -> list[Tweet]:
    checker, tweets = IdChecker(str(file)), []
    for row in rows:
        values = row.values
        tweet_id, text = values.get("id", ""), values.get("text")
        if tweet_id and (text is None or (not text and intact_tweet_id(tweet_id))):
            tweet_id, text = str(checker.parse(tweet_id, row.place)), None
        elif text is None:
            text = ""
        label, written = values.get("label", ""), values.get("split", "")
        split = split_named(written if label else "", f"{file}: {row.place}") if with_split else ""
        author, date, subclass = (values.get(role, "") for role in ("author", "date", "subclass"))
        tweets.append(Tweet(tweet_id, text, label, author, date, split, subclass))
    checker.finish()
    return tweets


def settled(
    sets: Mapping[str, list[Tweet]], label_map: Mapping[str, str | None]
) -> dict[str, list[Tweet]]:
    """Each set's rows, with the corrections of all sets applied, and outdated rows `replaced`.

    Of the paths in a list, a later one wins, and so does the later time in names that start alike.
    The alphabet decides nothing: where other files disagree, the user is asked.
    """
    mapped = {label_key(label): label_key(name or "") for label, name in label_map.items()}
    class_of = cache(lambda label: mapped.get(label_key(label), label_key(label)))
    rows = [row for row in chain(*sets.values()) if row.label]
    post = _post_finder(list(chain(*sets.values())))
    known = {post(row) for row in rows if row.corrects is None}
    corrections = grouped((row for row in rows if row.corrects is not None), post)
    if known and (new := [edits[0] for key, edits in corrections.items() if key not in known]):
        message = "warning: %d corrections match no post, so they are new posts, as is %r in %s"
        log.warning(message, len(new), (new[0].text or new[0].id)[:40], new[0].file)
    outcome = {}
    for name, of_set in sets.items():
        kept = [row._replace(split=row.split or "training") for row in of_set if not row.label]
        overruled: list[tuple[Tweet, Tweet]] = []
        for key, group in grouped((row for row in of_set if row.label), post).items():
            applied = corrections.get(key, []) if key in known else []
            group = [row for row in group if not applied or row.corrects is None]
            for side in grouped(_with_origins(group, key), attrgetter("split")).values():
                if side[0].answers is None:
                    kept += _decided(side, applied, class_of, overruled)
                else:
                    kept += _decided_by_label(side, applied, overruled)
        outcome[name] = sorted(kept, key=attrgetter("row"))
        _check_overruled(overruled, Counter(row.file for row in of_set if row.label), class_of)
    return outcome


def _decided(
    rows: list[Tweet],
    corrections: list[Tweet],
    class_of: Callable[[str], str],
    overruled: list[tuple[Tweet, Tweet]],
) -> list[Tweet]:
    """Any corrected row, and then a post's rows. Adds to `overruled` each that another replaces."""
    corrected = _corrected(rows, corrections, class_of)
    standing = [] if corrected else _standing(rows, class_of)
    numbers = {row.row for row in standing}
    overruled += [(t, standing[0]) for t in rows if numbers and t.row not in numbers]
    return corrected + [t if t.row in numbers else t._replace(replaced=True) for t in rows]


def _decided_by_label(
    rows: list[Tweet], corrections: list[Tweet], overruled: list[tuple[Tweet, Tweet]]
) -> list[Tweet]:
    """Each label is decided alone among the rows that answer it, so a gap overrules nothing."""
    if not (rows[1:] or corrections):
        return rows
    answers = [dict(row.answers or {}) for row in rows]
    pairs: list[tuple[Tweet, Tweet]] = []
    for name in rows[0].answers or ():
        known = [_asked(row, name) for row in rows if (row.answers or {})[name] is not None]
        edits = [_asked(row, name) for row in corrections if (row.answers or {})[name] is not None]
        known = known or [rows[0]._replace(label=CHANGED)]  # a correction may fill a gap
        decided = _decided(known, edits, label_key, pairs)
        replaced = {row.row for row in decided if row.replaced}
        for row, standing in zip(rows, answers, strict=True):
            standing[name] = None if row.row in replaced else standing[name]
        if len(decided) > len(known):
            answers[0][name] = float(decided[0].label.rpartition("=")[2])
    pairs.sort(key=lambda pair: pair[0].label != pair[1].label)  # a changed answer speaks for a row
    overruled += {old.row: (old, new) for old, new in pairs}.values()
    return [
        row._replace(answers=standing)
        if standing == row.answers or set(standing.values()) != {None}
        else row._replace(replaced=True)
        for row, standing in zip(rows, answers, strict=True)
    ]


def _asked(row: Tweet, name: str) -> Tweet:
    """A multi-label row as if it had one label, such as threat=1."""
    was = row.corrects
    if was and was != CHANGED:
        was = label_key(f"{name}={was}")
    return row._replace(label=f"{name}={(row.answers or {})[name]:.12g}", corrects=was)


def _check_overruled(
    pairs: list[tuple[Tweet, Tweet]], sizes: Counter[str], class_of: Callable[[str], str]
) -> None:
    """Where later files label most of a file's posts again, they may be other annotators'."""
    pairs = [(old, new) for old, new in pairs if not old.annotator]
    for file, of_file in grouped(pairs, lambda pair: pair[0].file).items():
        changed = [[old, new] for old, new in of_file if class_of(old.label) != class_of(new.label)]
        if changed and len(of_file) > max(1, sizes[file] / 2):
            stems = {row.file.casefold().rpartition(".")[0] for row in chain(*changed)}
            if len({_TIME.sub("", stem) for stem in stems}) > 1:  # more than their times differ
                raise _disagreement(changed[0], _IF_ANNOTATORS)
            log.warning(
                "warning: later files replace most labels of %s. If they are other annotators' "
                "votes, set data.file_per_annotator, or pass --file-per-annotator.",
                file,
            )


def _post_finder(rows: Sequence[Tweet]) -> Callable[[Tweet], str | int | None]:
    """A post is known by the first text of its ID, unless one file gives that ID several texts."""
    by_id = grouped((row for row in rows if row.text and row.tweet_id), attrgetter("tweet_id"))
    texts = {
        identity: of_id[0].text
        for identity, of_id in by_id.items()
        if len({(row.file, row.text) for row in of_id}) == len({row.file for row in of_id})
    }

    def post(row: Tweet) -> str | int | None:
        text = texts.get(row.tweet_id, row.text) if texts else row.text
        return re.sub(r"\r\n?", "\n", text) if text else row.tweet_id or -row.row

    return post


@cache
def _time(file: str) -> tuple[str, list[str]]:
    """The series that a file belongs to, which is its path up to a time, and that time."""
    if not (times := list(_TIME.finditer(file.casefold()))):
        return file, []
    parts = re.findall(r"^\d{4}|\d{1,3}(?!\d)|\d\d|[a-z]$", times[-1][0])
    return file[: times[-1].start()] + (times[-1][1] or ""), [part.zfill(4) for part in parts]


def _with_origins(rows: list[Tweet], post: object) -> list[Tweet]:
    """A post's rows in order. One in a later file keeps what the first says about the post."""
    rows = sorted(rows, key=lambda row: (row.entry, _time(row.file)[1]))
    firsts = {_time(row.file)[0]: row for row in reversed(rows)}
    completed = []
    for row in rows:
        first = rows[0] if row.entry > rows[0].entry else firsts[_time(row.file)[0]]
        if (first.entry, _time(first.file)) != (row.entry, _time(row.file)):
            row = row._replace(
                split=row.split or first.split,
                author=first.author or row.author,
                date=first.date or row.date,
            )
        # A row that only relabels an ID takes its text from another row, not from the API.
        text = row.text or (post if isinstance(post, str) else row.text)
        split = row.split or "training"
        completed.append(row._replace(text=text, split=split, training_only=rows[0].training_only))
    return completed


def _corrected(
    rows: list[Tweet], corrections: list[Tweet], class_of: Callable[[str], str]
) -> list[Tweet]:
    """The post's first row with its corrected label, or nothing if no correction changes it."""
    if not corrections:
        return []
    labels = {class_of(row.label) for row in _of_latest_files(rows)}
    edits = [row for row in corrections if row.corrects != label_key(row.label)]
    given = [
        {class_of(t.label) for t in file} for file in grouped(rows, attrgetter("file")).values()
    ]
    for file in grouped(edits, attrgetter("file")).values():  # an audit may not say what changed
        if not any(row.corrects for row in file) and {class_of(t.label) for t in file} in given:
            edits = [row for row in edits if row not in file]
    # Each edit leads from one label to another, and the post's label is where that path ends.
    ends = Counter(labels if len(labels) == 1 else ())
    ends.update(class_of(row.label) for row in edits)
    ends.subtract(class_of(t.corrects) for t in edits if t.corrects and t.corrects != CHANGED)
    edits = _of_latest_files([row for row in edits if ends[class_of(row.label)] > 0])
    if len({class_of(row.label) for row in edits}) > 1:
        raise _disagreement(edits, "remove the wrong correction")
    plain = rows[0]._replace(is_vote=False)
    return [plain._replace(label=row.label, several=row.several) for row in edits[:1]]


def _listed_last(rows: list[Tweet]) -> list[Tweet]:
    last = max((row.entry for row in rows), default=0)
    return [row for row in rows if row.entry == last]


def _of_latest_files(rows: list[Tweet]) -> list[Tweet]:
    """Named annotators' votes are pooled, wherever their files stand in a list."""
    if not all(row.annotator for row in rows):
        rows = _listed_last(rows)
    last = dict(sorted(_time(row.file) for row in rows))
    return [row for row in rows if _time(row.file)[1] == last[_time(row.file)[0]]]


def _standing(rows: list[Tweet], class_of: Callable[[str], str]) -> list[Tweet]:
    """Of a post's rows in its latest files, each annotator's last, and no other file's copy."""
    if len(rows) == 1:
        return rows
    kept = []
    for who, answers in grouped(_of_latest_files(rows), attrgetter("annotator")).items():
        if who and len({t.answered for t in answers}) > 1 and len({t.label for t in answers}) > 1:
            if (last := latest({row.answered for row in answers})) is None:
                raise _disagreement(
                    answers, f"write when {who!r} gave each, as in 2024-01-31 14:00"
                )
            answers = [row for row in answers if row.answered == last]
        if who:
            lasts = {row.file: row.row for row in answers}
            answers = _of_one_file([row for row in answers if row.row == lasts[row.file]], class_of)
        kept += answers
    return kept if all(row.annotator for row in kept) else _of_one_file(kept, class_of)


def _of_one_file(rows: list[Tweet], class_of: Callable[[str], str]) -> list[Tweet]:
    files = list(grouped(_listed_last(rows), lambda row: _SHARD.sub("", row.file)).values())
    answers = [sorted(class_of(row.label) for row in file) for file in files]
    if len(set(chain(*answers))) > 1 and any(file != answers[0] for file in answers):
        raise _disagreement(_listed_last(rows), _IF_ANNOTATORS)
    return max(files, key=lambda file: file[-1].row)


def _disagreement(rows: list[Tweet], remedy: str) -> LongtailError:
    first = rows[0]
    other = max(rows, key=lambda row: (row.label != first.label, row.file != first.file))
    return LongtailError(
        f"the post {(first.text or first.id)[:40]!r} is {first.label[:40]!r} in {first.file} and "
        f"{other.label[:40]!r} in {other.file}; {remedy}"
    )


def distinct_rows(
    keys: Sequence[object], labels: Sequence[object], dropped: Counter[str], *, by_id: bool = False
) -> list[int]:
    """The first row of each text or ID. If its labels differ, none has the better claim: all go."""
    repeated, contradicted = REPEATED_ID if by_id else REPEATED_TEXT
    kept = []
    # Rows that lack the key are not repeats of each other.
    for rows in grouped(range(len(keys)), lambda row: keys[row] or (row,)).values():
        if len({labels[row] for row in rows}) > 1:
            dropped.update({contradicted: len(rows), "ids_with_two_labels": int(by_id)})
        else:
            dropped[repeated] += len(rows) - 1
            kept.append(rows[0])
    return kept
