"""The split that a user's files state, in a column or in their names."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import PurePath

from longtail.corpora.classes import label_key
from longtail.corpora.label_cells import FLAGS, NO, YES
from longtail.corpora.tables.columns import as_text
from longtail.corpora.tables.files import File
from longtail.corpora.tables.reader import Row
from longtail.runtime.errors import LongtailError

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
        splits = [named.get(flag or "") or own for flag, own in zip(flags, splits, strict=True)]
    return ", ".join(marks), splits


def split_column(rows: Sequence[Row]) -> str | None:
    """The column that says train, dev or test, even if some of its cells say something else."""
    if given := next((row.roles["split"] for row in rows if "split" in row.roles), None):
        return given
    found = []
    names = dict.fromkeys(name for row in rows for name in row.cells)
    for name in islice(filter(_COLUMN.search, names), 20):
        cells = [text for row in rows if (text := _key(as_text(row.cells.get(name))))]
        if sum(cell in _SPLITS for cell in cells) > (
            0 if _key(name) == "split" else len(cells) / 2
        ):
            found.append(name)
    if len(found) > 1:
        raise LongtailError(
            f"the split could be in {' or '.join(map(repr, found))}; name one in data.split_column"
        )
    return next(iter(found), None)


def splits_by_name(files: Sequence[File]) -> list[str]:
    """Each file's split, by a word of its name or by its folder, or nothing.

    Unless some file is named for training, the word must end the name, or be "test" and start it:
    my_test.csv is a test set, and ab_test_posts.csv is not.
    """
    paths = [PurePath(str(file)) for file in files]
    shared = set.intersection(*(set(path.parents) for path in paths)) if paths else set()
    folders = ([folder.name for folder in path.parents if folder not in shared] for path in paths)
    by_folder = [_SPLITS.get(split_folder(own).casefold(), "") for own in folders]
    found = [in_name(path.name) or split for path, split in zip(paths, by_folder, strict=True)]
    if "training" not in found:
        words = (_words(path.name.partition(".")[0]) or [""] for path in paths)
        ends = (own[0] if _SPLITS.get(own[0]) == "test" else own[-1] for own in words)
        found = [_SPLITS.get(end, split) for end, split in zip(ends, by_folder, strict=True)]
    return found if {"training", ""} & set(found) else [""] * len(files)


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
