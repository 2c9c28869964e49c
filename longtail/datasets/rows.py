"""Turning a file's rows into tweets, and deciding which of them stand.

In order: the files that `audit` and `suggest` wrote, the split that a column or a file's name
states, corrections and later files, repeats, and labels that lie in a file of their own.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path, PurePath

from longtail.core.console import as_text, log, unescape_formula
from longtail.core.errors import LongtailError
from longtail.core.labels import label_key
from longtail.datasets.annotations import FLAGS, NO, REPEATED_ID, REPEATED_TEXT, YES, Tweet, grouped
from longtail.datasets.tables.dates import latest
from longtail.datasets.tables.files import File, Layout, read_lines
from longtail.datasets.tables.ids import IdChecker, intact_tweet_id
from longtail.datasets.tables.reader import Row, read_rows, with_label

SELECTION, RANDOM, UNCERTAIN = "selection", "random", "uncertain"
SUGGESTED, WAS = "suggested", "was"
_CHANGED = "?"  # stands for the label that a correction replaces, where its file does not give that
_CORRECTIONS = re.compile(r"(?<![a-z])(corrections?|fixes)(?![a-z])", re.IGNORECASE)

_SPLITS = {
    **dict.fromkeys(("train", "training", "trainval", "traindev"), "training"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "validation"),
    **dict.fromkeys(("devtest", "eval"), "validation"),
    **dict.fromkeys(("test", "testing", "holdout", "heldout"), "test"),
}
_SPLITS |= {word + end: split for word, split in _SPLITS.items() for end in ("set", "data")}
_MARK = re.compile(rf"(?:is|in|for)?({'|'.join(_SPLITS)})")  # a column such as is_test
_COLUMN = re.compile(r"split|partition|subset|fold|set$", re.IGNORECASE)
_BLANK = ("", "na", "nan")
_key = lru_cache(64)(label_key)

# A time in a file's name, such as 2026-01, 20260115, 2026-W03, week-2b or round3.
_TIME = re.compile(
    r"(?<![a-z\d])(?:(?:19|20)\d\d(?:\d\d){0,2}(?:[-_. t/][qw]?\d+)*"
    r"|(day|week|month|round|version|v)[-_ ]?\d+)[a-z]?(?![a-z\d])"
)
_SHARD = re.compile(r"-\d+-of-\d+")
_MAPPING = "mapping.txt"  # TweetEval's names for its numbered labels


def is_ours(rows: Sequence[Row]) -> bool:
    return any(name.casefold() in (SELECTION, SUGGESTED) for row in rows[:1] for name in row.cells)


def are_corrections(name: str, rows: Sequence[Row]) -> bool:
    """Whether the file is an audit, or has a name such as corrections.csv."""
    is_audit = any(SUGGESTED in map(str.casefold, row.cells) for row in rows[:1])
    return is_audit or bool(_CORRECTIONS.search(name))


def as_written(tweets: Sequence[Tweet], rows: Sequence[Row], corrections: bool) -> Iterator[Tweet]:
    """A post that a model picked is no fair test, so it is marked as only for training.

    The apostrophe that kept a spreadsheet from running a post as a formula is taken off again.
    """
    ours = is_ours(rows)
    for tweet, row in zip(tweets, rows, strict=True):
        if not ours:
            yield tweet._replace(corrects=_CHANGED) if corrections else tweet
            continue
        cells = {name.casefold(): label_key(as_text(cell)) for name, cell in row.cells.items()}
        # An audit lists a post with its suggested label only for the sake of a conflict.
        accepted = cells.get(SUGGESTED) == label_key(tweet.label) and not cells.get(
            "conflicts_with"
        )
        yield tweet._replace(
            text=tweet.text and unescape_formula(tweet.text),
            training_only=cells.get(SELECTION) == UNCERTAIN,
            corrects=cells.get(WAS, _CHANGED if accepted else "") if corrections else None,
        )


def split_named(written: str, place: str) -> str:
    """A blank cell leaves its row for training."""
    if _key(written) not in (*_SPLITS, *_BLANK):
        raise LongtailError(f"{place} has the split {written[:40]!r}; write train, dev or test")
    return _SPLITS.get(_key(written), "training")


def marked_splits(rows: Sequence[Row]) -> tuple[str, list[str]]:
    """The names of any columns such as is_test that hold yes or no, and each row's split."""
    given = {row.roles["split"] for row in rows if "split" in row.roles}
    marks, splits = {}, [""] * len(rows)
    for name in given or dict.fromkeys(name for row in rows for name in row.cells):
        if word := _MARK.fullmatch(re.sub(r"[\W_]", "", name).casefold()):
            cells = [_key(as_text(row.cells.get(name))) for row in rows]
            flags = [FLAGS.get(cell) for cell in cells]
            # Where most rows are "valid", the word means that they are sound.
            sound = word[1] == "valid" and not given and flags.count(YES) > len(rows) / 2
            odd = [n for n, cell in enumerate(cells) if not (flags[n] or cell in _BLANK)]
            if sum(map(bool, flags)) > len(odd) and not sound:
                if wrong := next((rows[n] for n in odd if rows[n].values.get("label")), None):
                    raise LongtailError(f"{wrong.place} has no yes or no in {name!r}; write 1 or 0")
                marks[name] = _SPLITS[word[1]], flags
    for split, flags in sorted(marks.values(), key=lambda mark: mark[0] != "training"):
        named = {YES: split, NO: "test" if split == "training" else ""}
        splits = [named.get(flag or "") or old for flag, old in zip(flags, splits, strict=True)]
    return ", ".join(marks), splits


def split_column(rows: Sequence[Row]) -> str | None:
    """The column that says train, dev or test, even if some of its cells say something else."""
    if given := next((row.roles["split"] for row in rows if "split" in row.roles), None):
        return given
    columns = []
    names = dict.fromkeys(name for row in rows for name in row.cells)
    for name in islice(filter(_COLUMN.search, names), 20):
        cells = [text for row in rows if (text := _key(as_text(row.cells.get(name))))]
        too_few = 0 if _key(name) == "split" else len(cells) / 2
        if sum(cell in _SPLITS for cell in cells) > too_few:
            columns.append(name)
    if len(columns) > 1:
        choices = " or ".join(map(repr, columns))
        raise LongtailError(f"the split could be in {choices}; name one in data.split_column")
    return next(iter(columns), None)


def splits_by_name(files: Sequence[File]) -> list[str]:
    """Each file's split, by a word of its name or by its folder, or nothing.

    Unless some file is named for training, the word must end the name, or be "test" and start it:
    my_test.csv is a test set, and ab_test_posts.csv is not.
    """
    paths = [PurePath(str(file)) for file in files]
    shared = set.intersection(*(set(path.parents) for path in paths)) if paths else set()
    folders = ([folder.name for folder in path.parents if folder not in shared] for path in paths)
    by_folder = [_SPLITS.get(split_folder(names).casefold(), "") for names in folders]
    splits = [in_name(path.name) or split for path, split in zip(paths, by_folder, strict=True)]
    if "training" not in splits:
        names = (_words(path.name.partition(".")[0]) or [""] for path in paths)
        ends = (words[0] if _SPLITS.get(words[0]) == "test" else words[-1] for words in names)
        splits = [_SPLITS.get(end, split) for end, split in zip(ends, by_folder, strict=True)]
    return splits if {"training", ""} & set(splits) else [""] * len(files)


def split_folder(names: Iterable[str]) -> str:
    """The first of the folders' names that is a split's, or nothing."""
    return next((name for name in names if name.casefold() in _SPLITS), "")


def in_name(name: str) -> str | None:
    """The split that a file's name states. Beside another such word, "eval" is a task's name."""
    words = [word for word in _words(name) if word in _SPLITS]
    splits = {_SPLITS[word] for word in words if word != "eval" or len(set(words)) == 1}
    return splits.pop() if len(splits) == 1 else "training" if splits else None


def _words(name: str) -> list[str]:
    """In lower case. GermEval is one word, and TestData is two."""
    words = re.findall(r"(?:[A-Z]?[a-z]+|[A-Z]+?(?=Eval)|[A-Z]+(?![a-z]))(?:Eval)?", name)
    return [word.casefold() for word in words]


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


def settled(
    sets: Mapping[str, list[Tweet]], label_map: Mapping[str, str | None]
) -> dict[str, list[Tweet]]:
    """Each set's rows, with the corrections of all sets applied, and outdated rows `replaced`.

    Of the paths in a list, a later one wins, and so does the later time in names that start alike.
    The alphabet decides nothing: where other files in a folder disagree, the user is asked.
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
        for key, group in grouped((row for row in of_set if row.label), post).items():
            applied = corrections.get(key, []) if key in known else []
            group = [row for row in group if not applied or row.corrects is None]
            for side in grouped(_with_origins(group, key), attrgetter("split")).values():
                corrected = _corrected(side, applied, class_of)
                standing = set() if corrected else {row.row for row in _standing(side, class_of)}
                kept += corrected
                kept += [t if t.row in standing else t._replace(replaced=True) for t in side]
        outcome[name] = sorted(kept, key=attrgetter("row"))
        _warn_of_replaced_files(kept)
    return outcome


def _warn_of_replaced_files(rows: list[Tweet]) -> None:
    last_entry = max((row.entry for row in rows), default=0)
    for file, of_file in grouped(rows, attrgetter("file")).items():
        has_successors = _time(file)[1] or of_file[0].entry < last_entry
        if has_successors and sum(row.replaced for row in of_file) > len(of_file) / 2:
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
    ends.subtract(class_of(t.corrects) for t in edits if t.corrects and t.corrects != _CHANGED)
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
        raise _disagreement(
            _listed_last(rows),
            "if each file is an annotator's, set data.file_per_annotator to true; if one corrects "
            "the other, put `corrections` in its name",
        )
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


def _label_file_name(name: str) -> str:
    """The labels of x_text.txt may be the lines of x_labels.txt, as in TweetEval."""
    return f"{name.removesuffix('text.txt')}labels.txt" if name.endswith("text.txt") else ""


def with_label_file(path: Path) -> list[Path]:
    labels = Path(_label_file_name(str(path)))
    return [path, *([labels] if labels.is_file() else [])]


def companions(name: str, files: Mapping[str, File]) -> list[File]:
    """The file of labels that belongs to the file `name`, and then the nearest mapping, if any."""
    if _label_file_name(name) not in files:
        return []
    mappings = (str(folder / _MAPPING) for folder in PurePath(name).parents)
    return [files[_label_file_name(name)], *[files[m] for m in mappings if m in files][:1]]


def paired_rows(file: File, others: list[File], encoding: str) -> list[Row]:
    """The lines of `file`, with the labels that its `companions` give."""
    lines = Layout(file_format="lines", encoding=encoding)
    labels = [row.values["text"] for row in read_rows(others[0], lines)]
    rows = list(read_rows(file, lines))
    if any(labels[len(rows) :]) or any(row.values["text"] for row in rows[len(labels) :]):
        raise LongtailError(
            f"{file} has {len(rows)} lines and {others[0]} has {len(labels)}; "
            "give each tweet one label"
        )
    if others[1:]:
        pairs = (text.split(maxsplit=1) for _, text in read_lines(others[1], encoding))
        names = {"": ""} | {pair[0]: pair[-1].strip() for pair in pairs if pair}
        if unknown := [label for label in labels if label not in names]:
            raise LongtailError(
                f"{others[1]} has no name for the label {unknown[0][:40]!r}; add it"
            )
        labels = [names[label] for label in labels]
    return [
        with_label(row, label, others[0].name) for row, label in zip(rows, labels, strict=False)
    ]
