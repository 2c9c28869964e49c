"""The `light` profile: links become URL and mentions become @USER, as they are in OLID."""

import re

from longtail.text.markup import replace_links, replace_mentions, unescape

# A reply can open with fifty mentions, which say no more than one and crowd out the words.
_MENTION_RUN = re.compile(r"@USER(?: ?@USER)+")


def tidy(unescaped: str) -> str:
    text = replace_mentions(replace_links(unescaped, " URL "), "@USER")
    return _MENTION_RUN.sub("@USER", " ".join(text.split()))


def normalise(text: str) -> str:
    return tidy(unescape(text))
