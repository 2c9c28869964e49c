"""The `light` profile, for transformers: a raw tweet and its OLID spelling read alike."""

import re

from longtail.text.markup import LINK, MENTION, unescape

# A reply can open with fifty mentions, which say no more than one and crowd out the words.
_MENTION_RUN = re.compile(r"@USER(?: ?@USER)+")


def normalise(text: str) -> str:
    text = MENTION.sub("@USER", LINK.sub(" URL ", unescape(text)))
    return _MENTION_RUN.sub("@USER", " ".join(text.split()))
