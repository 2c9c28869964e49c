"""The near-duplicate keys of the tweets that a model saw in training, as stored in its folder."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa

from longtail.corpora.catalogue import DATA_SETS
from longtail.corpora.near_duplicates import near_duplicate_key
from longtail.corpora.splits import Splits
from longtail.runtime.errors import LongtailError

GOLD, POOL = "gold_twins.txt", "pool_twins.txt"
TEST = "test_twins.txt"  # labelled, but never seen
_KEY_LINE = re.compile(rb"[0-9a-f]{%d}\r?\n" % (2 * len(near_duplicate_key(""))))


def save_hashes(path: Path, texts: Iterable[str], inherited: Iterable[bytes] = ()) -> None:
    """Write the keys of `texts`, after those of the model that this one began as."""
    with path.open("w", encoding="ascii") as stream:
        keys = chain(inherited, map(near_duplicate_key, texts))
        stream.writelines(f"{key.hex()}\n" for key in keys)


def save_keys(path: Path, keys: Iterable[bytes]) -> None:
    path.write_text("".join(f"{key.hex()}\n" for key in sorted(keys)), encoding="ascii")


def read_hashes(path: Path) -> Iterator[bytes]:
    """The keys in the file. A model that lacks the file has none."""
    if path.exists():
        with path.open("rb") as stream:
            for number, line in enumerate(stream, start=1):
                if not _KEY_LINE.fullmatch(line):
                    raise LongtailError(f"{path} is damaged at line {number}; copy the model again")
                yield bytes.fromhex(line.decode())


def unseen_tests(splits: Splits, model: Path) -> dict[str, pa.Table]:
    """The test sets without the posts that `model` has learnt from, if it is to be trained on."""
    seen, tests = set(read_hashes(model / GOLD)), {}
    for name, table in splits.tests.items():
        fresh = [near_duplicate_key(text) not in seen for text in table["text"].to_pylist()]
        tests[name] = table.filter(pa.array(fresh, pa.bool_()))
        official = any(name in data_set.tests for data_set in DATA_SETS.values())
        if (official and not all(fresh)) or set(table["label"]) != set(tests[name]["label"]):
            raise LongtailError(
                f"train.start_from: that model was trained on {fresh.count(False):,} of the "
                f"{len(fresh):,} posts in the test set {name}, which would flatter it; test on "
                "other posts, or start from another model"
            )
    return tests
