"""A tweet's markup, such as mentions and links, and the words that are left."""

import html
import re
from collections.abc import Iterable

from longtail.core.console import without_surrogates
from longtail.core.errors import LongtailError

MAX_CHARACTERS = 100_000  # four times X's longest post

# A pattern that starts with a character is searched for faster than one with a lookbehind first.
MENTION = re.compile(r"[@＠](?<![A-Za-z0-9_].)[A-Za-z0-9_]+")
# OLID and OffensEval write every link as URL. A link cut short by the API ends in an ellipsis.
LINK = re.compile(r"(?i:https?://|\bwww\.(?=\w)|\bpic\.twitter\.com/)\S*|\bhttps?:?/?…|\bURL\b")
_RETWEET = re.compile(r"[Rr](?<!\w.)[Tt]\b")
HASHTAG = re.compile(r"(?<![\w&])[#＃]\w+")
_TOKEN = re.compile(r"@?\w+(?:['’*]+\w+)*|\S")

# html.unescape alone also decodes names that lack the semicolon, as in "this&nothing".
_ENTITY = re.compile(r"&(?:amp;){0,3}(#?\w{1,32};)")


def unescape(text: str) -> str:
    """Decode HTML entities, including those that were escaped twice."""
    if len(text) > MAX_CHARACTERS:
        raise LongtailError(
            f"a text has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}; "
            "cut it into parts"
        )
    if "&" in text:
        text = _ENTITY.sub(lambda match: html.unescape(f"&{match[1]}"), text)
    return without_surrogates(text)


# A substring test is many times faster than the pattern, and most tweets have no link.
def replace_links(text: str, replacement: str) -> str:
    lower = text.lower()
    if "http" in lower or "URL" in text or "www." in lower or ".com/" in lower:
        return LINK.sub(replacement, text)
    return text


def replace_mentions(text: str, replacement: str) -> str:
    return MENTION.sub(replacement, text) if "@" in text or "＠" in text else text


def without_markup(text: str) -> str:
    """Text that is already unescaped, without links, mentions and retweet marks."""
    return _RETWEET.sub(" ", replace_mentions(replace_links(text, " "), " "))


def words_only(text: str) -> str:
    return without_markup(unescape(text))


def tokens(normalised: str, profile: str) -> list[str]:
    """`long_tail` has already put spaces between its tokens; the other profiles have not."""
    return normalised.split() if profile == "long_tail" else _TOKEN.findall(normalised)


def content_words(words: Iterable[str]) -> list[str]:
    """The words that are made of letters and are not among scikit-learn's English stop words."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return [word for word in words if word.isalpha() and word.lower() not in ENGLISH_STOP_WORDS]
