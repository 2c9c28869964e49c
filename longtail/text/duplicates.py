"""Near-duplicates, and the record of those that a model has seen."""

import hashlib
import re
import string
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from longtail.core.errors import LongtailError
from longtail.text.markup import words_only

# A model folder's records of the tweets that it has seen.
GOLD, POOL = "gold_twins.txt", "pool_twins.txt"
TEST = "test_twins.txt"  # labelled, but never seen
_KEY_BYTES = 12
_KEY_LINE = re.compile(rb"[0-9a-f]{%d}\r?\n" % (2 * _KEY_BYTES))
_LINK_PLACEHOLDER = re.compile(r"u(?<!\w.)rl\b")


class _PunctuationTable(dict[int, int | None]):
    """A table for `str.translate` that drops spaces and punctuation, filled in as it is used."""

    def __missing__(self, code: int) -> int | None:
        character = chr(code)
        ignored = (
            character.isspace()
            or character in string.punctuation
            or unicodedata.category(character).startswith("P")
        )
        self[code] = None if ignored else code
        return self[code]


_DROP_PUNCTUATION = _PunctuationTable()


def near_duplicate_key(text: str) -> bytes:
    """A 96-bit hash that near-duplicates share. Collisions are unlikely among a billion tweets."""
    folded = _LINK_PLACEHOLDER.sub("", words_only(text).casefold())
    letters = folded.translate(_DROP_PUNCTUATION).encode()
    return hashlib.blake2b(letters, digest_size=_KEY_BYTES).digest()


def seeded_rank(key: bytes, seed: int) -> bytes:
    """A sort key that shuffles tweets. It depends only on the tweet's `key` and the seed."""
    return hashlib.blake2b(key, digest_size=12, key=str(seed).encode()).digest()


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
