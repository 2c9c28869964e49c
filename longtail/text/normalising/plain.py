"""The `plain` profile: a post's words, without the marks of the site or data set that it is from.

A model that learns from several sets would otherwise label a post by the set that it looks like.
"""

import re

from longtail.text.markup import replace_links, replace_mentions, unescape
from longtail.text.normalising import disguises, robust
from longtail.text.normalising.emoji_words import read_emoji
from longtail.text.normalising.encoding_damage import mend

_NO_WORDS = "."  # for a post that is all markup, since not every tokenizer takes an empty text
_GAP = "\0"  # stands where markup was, until the punctuation that belongs to it is gone too

# Beyond the basic plane, only styled letters stay. Each Python knows more characters there, so
# keeping the rest would make the result depend on its version.
_UNREADABLE = re.compile(
    "[\x80-\x9f\u2800\u3164\ue000-\uf8ff\ufffc\ufffd"
    "\U00010000-\U0001d3ff\U0001d800-\U0001f0ff\U0001f150-\U000dffff\U000e0080-\U0010ffff]"
)
_TYPOGRAPHY = {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": " - "}

_PLACEHOLDER = re.compile(
    r"\[(?i:user|url|link)\]|<(?i:user|url|link)>|@(?:USER|user)\b(?!\.\w)|HTTPURL\b"
    r"|#SemST\b"  # ends every tweet of TweetEval's stance task
    r"|/(?<![\w/]/)u/[\w-]+|u(?<![\w/]u)/[\w-]{3,}"  # a mention on Reddit
    r"|ht(?<!\wht)t?p?s?:?/?(?:\.\.\.|(?<=[ps:/]))$"  # a link that was cut short
)
_PLACEHOLDER_SIGNS = ("@", "[", "<", "HTTPURL", "#SemST", "u/")
_RETWEET = re.compile(rf"RT(?<!\wRT)\b:?|rt(?<!\w..)(?= ?{_GAP})|MT(?<!\w..)(?= ?{_GAP})")
_GAPS = re.compile(rf"{_GAP}[{_GAP}\s]*")
_MARKUP = re.compile(rf"\({_GAP}\)|\[{_GAP}\]|\.(?<!\S\.){_GAP}|{_GAP}(?::(?!\S))?")

# After one or two letters, the sign censors a word or names a note, as in f#ck and C#.
_HASHTAGS = re.compile(r"#(?<!\b[A-Za-z]#)(?<!\b[A-Za-z]{2}#)[\w#]*")
_WORD_BREAK = re.compile(
    r"[#_]|(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d])(?=[A-Z](?!s\b)[a-z])"
    r"|(?<=[A-Za-z]{3})(?=\d{1,4}(?:\b|[_A-Z][a-z]))"
)


def _usual_characters(text: str) -> str:
    text = robust.compatibility_forms(_UNREADABLE.sub(" ", read_emoji(text)))
    text = disguises.undo_styled_letters(text)
    for mark, usual in _TYPOGRAPHY.items():
        text = text.replace(mark, usual)
    return text


def _without_markup(text: str) -> str:
    text = text.rstrip()
    # Substring tests are many times faster than these patterns, and most posts fail them.
    if "ht" in text[-10:] or any(map(text.__contains__, _PLACEHOLDER_SIGNS)):
        text = _PLACEHOLDER.sub(_GAP, text)
    text = replace_mentions(replace_links(text, _GAP), _GAP)
    if "RT" in text or (_GAP in text and ("rt" in text or "MT" in text)):
        text = _RETWEET.sub(_GAP, text)
    if _GAP in text:
        text = _MARKUP.sub(" ", _GAPS.sub(_GAP, text))
    if "#" in text:
        text = _HASHTAGS.sub(lambda tags: _WORD_BREAK.sub(" ", tags[0]), text)
    return " ".join(text.split())


def normalise(text: str) -> str:
    words = mend(unescape(text))
    if not words.isascii():
        words = _usual_characters(words)
    words = disguises.undo_spellings(_without_markup(words))
    return words or (_NO_WORDS if text.strip() else "")
