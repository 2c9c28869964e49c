"""Give each tweet of a set its stratified fold, and hold one fold out."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.model_selection import StratifiedGroupKFold

from longtail.core.errors import LongtailError
from longtail.core.splits import Splits
from longtail.datasets.settings import SplitSettings
from longtail.datasets.split import draw_split
from longtail.text.duplicates import near_duplicate_key

BY_TWEET, BY_AUTHOR = "fold", "author_fold"


def with_folds(whole: Splits, folds: int, seed: int) -> tuple[Splits, dict[str, Any]]:
    """All tweets in `training`, each with its fold, and with another that keeps authors apart."""
    if "training_only" in whole.training.column_names:
        raise LongtailError(
            "cross-validation tests on every post, but some are only for training; leave those out"
        )
    listed = pa.concat_tables(whole.tables)
    table = listed.filter(pa.array([bool(text.strip()) for text in listed["text"].to_pylist()]))
    labels = table["label"].to_numpy()
    keys = [near_duplicate_key(text).hex() for text in table["text"].to_pylist()]
    sizes = Counter(label for label, _ in set(zip(labels.tolist(), keys, strict=True)))
    for label, name in enumerate(whole.classes):
        if sizes[label] < folds:
            raise LongtailError(
                f"class {name!r} of {whole.name} has {sizes[label]} distinct tweets, too few for "
                f"{folds} folds; lower study.folds, or drop the class with data.label_map"
            )
    table = table.append_column(BY_TWEET, [_assign(labels, keys, folds, seed)])
    authors = [author.casefold() for author in table["author"].to_pylist()]
    if any(authors):
        groups = [author or key for author, key in zip(authors, keys, strict=True)]
        if len(set(groups)) >= folds:
            table = table.append_column(BY_AUTHOR, [_assign(labels, groups, folds, seed)])
    counts = np.bincount(labels, minlength=len(whole.classes)).tolist()
    return replace(whole, training=table, validation=table[:0], tests={}), {
        "tweets": dict(zip(whole.classes, counts, strict=True)),
        "dropped": {"empty_text": len(listed) - len(table)},
    }


def _assign(labels: np.ndarray, groups: list[str], folds: int, seed: int) -> np.ndarray:
    result = np.empty(len(labels), np.int64)
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
    for fold, (_, held_out) in enumerate(splitter.split(labels, labels, groups)):
        result[held_out] = fold
    return result


def hold_out(whole: Splits, column: str, fold: int, settings: SplitSettings) -> Splits:
    """Test on one fold. The rest, without its near-duplicates, is for training and validation."""
    held = pc.equal(whole.training[column], fold)
    rest, test = whole.training.filter(pc.invert(held)), whole.training.filter(held)
    return draw_split(replace(whole, training=rest, tests={whole.name: test}), settings)[0]
