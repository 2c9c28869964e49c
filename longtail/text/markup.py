"""What Twitter adds to a tweet's words: entities, mentions, links and the retweet mark."""

import html
import re

from longtail.runtime.errors import LongtailError

MAX_CHARACTERS = 100_000  # four times X's longest post

MENTION = re.compile(r"(?<![A-Za-z0-9_])[@＠][A-Za-z0-9_]+")
# OLID and OffensEval write every link as URL. A link cut short by the API ends in an ellipsis.
LINK = re.compile(r"(?i:https?://|\bwww\.(?=\w)|\bpic\.twitter\.com/)\S*|\bhttps?:?/?…|\bURL\b")
RETWEET = re.compile(r"\bRT\b", re.IGNORECASE)

# html.unescape alone also decodes names that lack the semicolon, as in "this&nothing".
_ENTITY = re.compile(r"&(?:amp;){0,3}(#?\w{1,32};)")
_SURROGATE = re.compile("[\ud800-\udfff]")


def without_surrogates(text: str) -> str:
    """Replace the half characters that JSON can spell but UTF-8 cannot."""
    return _SURROGATE.sub("\ufffd", text)


def unescape(text: str) -> str:
    """Decode HTML entities, including those that were escaped twice."""
    if len(text) > MAX_CHARACTERS:
        raise LongtailError(
            f"a text has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}; "
            "cut it into parts"
        )
    return without_surrogates(_ENTITY.sub(lambda match: html.unescape(f"&{match[1]}"), text))


def words_only(text: str) -> str:
    """The tweet unescaped, without links, mentions and retweet marks."""
    return RETWEET.sub(" ", MENTION.sub(" ", LINK.sub(" ", unescape(text))))
