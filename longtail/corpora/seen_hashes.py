"""The twin keys of the tweets that a model met in training, which its folder keeps."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from longtail.corpora.near_duplicates import near_duplicate_key

GOLD, POOL = "gold_twins.txt", "pool_twins.txt"


def save_hashes(path: Path, texts: Iterable[str]) -> None:
    with path.open("w", encoding="ascii") as stream:
        stream.writelines(f"{near_duplicate_key(text).hex()}\n" for text in texts)


def read_hashes(path: Path) -> Iterator[bytes]:
    """Nothing, if the model has no such file."""
    if path.exists():
        with path.open(encoding="ascii") as stream:
            yield from map(bytes.fromhex, stream)
