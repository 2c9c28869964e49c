"""The `offenseval` profile (Suryawanshi et al. 2020): case and function words are kept."""

import re

from longtail.text.markup import replace_links, replace_mentions, unescape
from longtail.text.normalising.emojis import split_emoji, unicode_name

_HASH = re.compile(r"[#＃](?=\w)")
_STRAY_JOINERS = re.compile("[\u200d\ufe0f]")


def normalise(text: str) -> str:
    text = replace_mentions(replace_links(unescape(text), " "), "@USER")
    pieces = (unicode_name(piece) if is_emoji else piece for piece, is_emoji in split_emoji(text))
    return " ".join(_STRAY_JOINERS.sub("", _HASH.sub(" ", " ".join(pieces))).split())
