"""Near-duplicates: tweets that differ only in markup, case, spacing or punctuation."""

import hashlib
import re
import string
import unicodedata

from longtail.text.markup import words_only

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
    return hashlib.blake2b(folded.translate(_DROP_PUNCTUATION).encode(), digest_size=12).digest()


def seeded_rank(key: bytes, seed: int) -> bytes:
    """A sort key that shuffles tweets. It depends only on the tweet's `key` and the seed."""
    return hashlib.blake2b(key, digest_size=12, key=str(seed).encode()).digest()
