"""The split that a user's files state, in a column or in their names."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import PurePath

from longtail.corpora.classes import label_key
from longtail.corpora.tables.columns import as_text
from longtail.corpora.tables.files import File
from longtail.corpora.tables.reader import Row
from longtail.runtime.errors import LongtailError

_SPLITS = {
    **dict.fromkeys(("train", "training", "trainset", "trainval", "traindev"), "training"),
    **dict.fromkeys(("dev", "devset", "development", "val", "valid", "validation"), "validation"),
    **dict.fromkeys(("devtest", "eval"), "validation"),
    **dict.fromkeys(("test", "testing", "testset", "holdout", "heldout"), "test"),
}
_COLUMN = re.compile(r"split|partition|subset|fold|set$", re.IGNORECASE)
_key = lru_cache(64)(label_key)


def split_named(written: str, place: str) -> str:
    """A blank cell leaves its row for training."""
    if _key(written) not in (*_SPLITS, "", "na", "nan"):
        raise LongtailError(f"{place} has the split {written[:40]!r}; write train, dev or test")
    return _SPLITS.get(_key(written), "training")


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
    """Each file's split, by a word of its name or by its folder. Any other file is for training.

    Unless some file is named for training, ab_test_posts.csv is not taken for a test set.
    """
    paths = [PurePath(str(file)) for file in files]
    whole = [_SPLITS.get(path.name.partition(".")[0].casefold()) for path in paths]
    shared = set.intersection(*(set(path.parents) for path in paths))
    folders = ([folder.name for folder in path.parents if folder not in shared] for path in paths)
    named = [
        in_name(path.name) or _SPLITS.get(split_folder(own).casefold())
        for path, own in zip(paths, folders, strict=True)
    ]
    found = [split or "training" for split in (named if "training" in named else whole)]
    return found if "training" in found else ["training"] * len(files)


def split_folder(names: Iterable[str]) -> str:
    """The first of the folders' names that is a split's, or nothing."""
    return next((name for name in names if name.casefold() in _SPLITS), "")


def in_name(name: str) -> str | None:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    splits = {_SPLITS[word.casefold()] for word in words if word.casefold() in _SPLITS}
    return splits.pop() if len(splits) == 1 else "training" if splits else None
