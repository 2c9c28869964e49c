"""Twins: tweets that differ only in markup, case, spacing or punctuation."""

import hashlib
import re
import string
import unicodedata
from functools import cache

from longtail.text.markup import words_only

_LINK_PLACEHOLDER = re.compile(r"\burl\b")


@cache
def _is_ignored(character: str) -> bool:
    return (
        character.isspace()
        or character in string.punctuation
        or unicodedata.category(character).startswith("P")
    )


def twin_key(text: str) -> bytes:
    """Twelve bytes that twins share. Among a billion tweets, no two others are likely to."""
    folded = _LINK_PLACEHOLDER.sub("", words_only(text).casefold())
    kept = "".join([character for character in folded if not _is_ignored(character)])
    return hashlib.blake2b(kept.encode(), digest_size=12).digest()


def seeded_rank(key: bytes, seed: int) -> bytes:
    """A place in a random order that depends only on the tweet and the seed."""
    return hashlib.blake2b(key, digest_size=12, key=str(seed).encode()).digest()
