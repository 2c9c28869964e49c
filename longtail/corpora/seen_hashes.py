"""The near-duplicate keys of the tweets that a model saw in training, as stored in its folder."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from longtail.corpora.near_duplicates import near_duplicate_key

GOLD, POOL = "gold_twins.txt", "pool_twins.txt"


def save_hashes(path: Path, texts: Iterable[str]) -> None:
    with path.open("w", encoding="ascii") as stream:
        stream.writelines(f"{near_duplicate_key(text).hex()}\n" for text in texts)


def save_keys(path: Path, keys: Iterable[bytes]) -> None:
    path.write_text("".join(f"{key.hex()}\n" for key in sorted(keys)), encoding="ascii")


def read_hashes(path: Path) -> Iterator[bytes]:
    """The keys in the file. A model that lacks the file has none."""
    if path.exists():
        with path.open(encoding="ascii") as stream:
            yield from map(bytes.fromhex, stream)
