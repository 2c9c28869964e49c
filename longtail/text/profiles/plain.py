"""The profile `plain`: a post's words, without the marks of the site or data set that it is from.

A model that learns from several sets would otherwise label a post by the set that it looks like.
Each of the four steps below stands with its own patterns: undoing disguises, reading emoji as words
(which a subword vocabulary has), mending damaged encodings, and removing markup.
"""

import json
import re
from functools import cache
from pathlib import Path
from string import ascii_lowercase

from longtail.core.console import without_surrogates
from longtail.text.markup import replace_links, replace_mentions, unescape
from longtail.text.profiles import robust

_SMALL = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡʏᴢ"
# Fonts lack a small F and Q, so text generators borrow ғ and ǫ, which are letters elsewhere.
_FROM_SMALL = str.maketrans(_SMALL + "ғǫ", "abcdefghijklmnopqrstuvwyzfq")
_SMALL_CAPITAL = re.compile(f"[{_SMALL}]")
_OVERLAY = re.compile("[\u0300-\u036f](?<=[ -~].)[\u0300-\u036f]*")  # as in struck-through text

_ONE, _MARK = "[A-Za-z013457$]", r"[-._*/·•~+|]"
_SEPARATED = re.compile(
    rf"(?<![^\W_])(?<!\w'){_ONE}"
    rf"(?:(?:{_MARK}{_ONE}){{2,}}s?|({_MARK} | {_MARK} |{_MARK}{{2,3}}){_ONE}(?:\1{_ONE}){{2,}})"
    r"(?![^\W_])"
)
_SEPARATED_SIGN = re.compile(rf"{_MARK} ?{_ONE} ?{_MARK}")  # far quicker to search for
_SEPARATOR = re.compile(f"{_MARK}| ")
_SHORT_DISGUISE = re.compile(r"(?!a\.k\.a|u\.s\.a)[A-Za-z]\.[a-z]\.[a-z]|\w[-_]\w[-_]\w")

_SHORT = 4  # characters; F4G may be a seat, but L0S3R is a word
_CODE = re.compile(
    r"(?!.55$)[A-Za-z]\d\d"  # m40, but a55 is a word more often than a road
    r"|(?i:(?![cstw]h|[bcfgps]l|[bcdfgpt]r)[b-df-hj-np-tv-xz]{2,4}\d+s?)"  # mp3, but not th3
    r"|[A-Za-z]+(?:1[01]|[3457]0|\d00)|\d0+[a-z]{2,}"  # top10, 10kids
    r"|[A-Z]*\d{3,}[A-Z]*|[A-Z]+\d\d"  # P100D, COVID15
    r"|(?i:\d+[vx]\d+|h\d(?:b|n\d)s?"  # 4x4, h1b
    r"|(?:channel|day|fifa|formula|gta|ios|ipad|iphone|ipv|part|round|season|top|web|week)\d+)"
)
_BEFORE_CODE = re.compile(
    r"(?i)\b(?:seat|row|flat|apt|apartment|unit|suite|room|gate|platform|flight|road|route|junction"
    r"|bus|postcode|code|model)s?(?: is| was| number| no\.?)?:? $"
)


def undo_styled_letters(text: str) -> str:
    if _SMALL_CAPITAL.search(text):
        text = text.translate(_FROM_SMALL)
    return robust.undo_look_alikes(_OVERLAY.sub("", text))


def _join(match: re.Match[str]) -> str:
    """Three letters are more often initials, as in U.S.A, and digits a date or a version."""
    word = _SEPARATOR.sub("", match[0])
    enough = len(word) > 3 or _SHORT_DISGUISE.fullmatch(match[0])
    return word if enough and sum(map(str.isalpha, word)) >= 2 else match[0]


def _is_code(match: re.Match[str]) -> bool:
    word, start = match[0], match.start()
    if _CODE.fullmatch(word):
        return True
    if len(word) > _SHORT or not any(map(str.isdigit, word)):
        return False
    return word.isupper() or bool(_BEFORE_CODE.search(match.string, max(start - 20, 0), start))


def undo_spellings(text: str) -> str:
    if _SEPARATED_SIGN.search(text):
        text = _SEPARATED.sub(_join, text)
    return robust.join_spaced_letters(robust.undo_leetspeak(text, _is_code))


_JOINER = "\u200d"
_TONES = {
    "🏻": "light skin",
    "🏼": "medium light skin",
    "🏽": "medium skin",
    "🏾": "medium dark skin",
    "🏿": "dark skin",
}
_FLAG_LETTERS = "\U0001f1e6-\U0001f1ff"
# White letters in black circles and squares, as in 🅱, and those of which flags are made.
_LETTERS = {
    first + place: letter
    for first in (0x1F150, 0x1F170, 0x1F1E6)
    for place, letter in enumerate(ascii_lowercase)
}
_PICTURE = "[\u2190-\u245f\u2500-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001f0ff"
_PICTURE += "\U0001f18e\U0001f191-\U0001f19a\U0001f200-\U0001faff]"
_SYMBOL = re.compile(
    rf"[{_FLAG_LETTERS}]+|{_PICTURE}(?:[🏻-🏿\U000e0020-\U000e007f]|{_JOINER}{_PICTURE})*"
)
_RUN = re.compile(rf"(?:{_SYMBOL.pattern})(?: ?(?:{_SYMBOL.pattern}))*")
_PRESENTATION = re.compile("[\ufe00-\ufe0f\u20e3]")  # variation selectors, and the keycap's frame
_TONE_OR_TAG = re.compile("[🏻-🏿\U000e0020-\U000e007f]")
_SIGN = re.compile("[\u2190-\U0001faff]")  # far quicker to search for than a run
_BOXED_LETTER = re.compile("[\U0001f150-\U0001f189]")


@cache
def _table() -> dict[str, str]:
    """It lies in this package, so that no upgrade of Python or of `emoji` changes the words."""
    lines = Path(__file__).with_name("emoji_words.tsv").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {"".join(chr(int(code, 16)) for code in codes.split()): name for codes, name in rows}


def _names(symbol: str) -> list[str]:
    table = _table()
    if symbol in table:
        return [table[symbol]]
    if ord(symbol[0]) in _LETTERS:
        pairs = [symbol[start : start + 2] for start in range(0, len(symbol), 2)]
        if all(pair in table for pair in pairs):
            return [table[pair] for pair in pairs]
        return [symbol.translate(_LETTERS)]  # a word spelled in the letters of flags
    bare = _TONE_OR_TAG.sub("", symbol)
    parts = [bare] if bare in table else bare.split(_JOINER)
    tones = dict.fromkeys(_TONES[character] for character in symbol if character in _TONES)
    # A symbol with no name stays, but apart, so that it does not make its neighbour unknown too.
    return [" ".join([*(table.get(part, part) for part in parts), *tones])]


def _read_run(run: re.Match[str]) -> str:
    names = (name for symbol in _SYMBOL.findall(run[0]) for name in _names(symbol))
    # Single letters spell a word, so their repeats count.
    once = {place if len(name) == 1 else name: name for place, name in enumerate(names)}
    return f" {' '.join(once.values())} "


def _read_emoji(text: str) -> str:
    """Replace each emoji with its name, once in a run. Those that show a letter become it."""
    text = _PRESENTATION.sub("", text)
    if not _SIGN.search(text):
        return text
    text = _BOXED_LETTER.sub(lambda letter: letter[0].translate(_LETTERS), text)
    return _RUN.sub(_read_run, text)


# The \n of C:\new is no line break. Reddit's Markdown puts a backslash before punctuation.
_ESCAPE = re.compile(
    r"(?P<codes>(?:\\u[0-9a-fA-F]{4})+)|\\(?<!\b[A-Z]:\\)[nrt]|\\(?P<mark>[-\"'*_>#~^()\[\]/])"
)


def _mojibake(codec: str) -> re.Pattern[str]:
    """UTF-8's bytes for Latin-1, punctuation and emoji, as `codec` shows them.

    Other first bytes are left out, since they match sound text such as an apostrophe before é.
    """

    def shown(*values: int) -> str:
        return f"[{bytes(values).decode(codec, 'ignore')}]"

    more = shown(*range(0x80, 0xC0))
    return re.compile(
        f"{shown(0xC2, 0xC3)}{more}|{shown(0xE2, 0xEF)}{more}{{2}}|{shown(0xF0)}{more}{{3}}"
    )


_MOJIBAKE = {codec: _mojibake(codec) for codec in ("cp1252", "mac_roman")}
_MOJIBAKE_SIGN = re.compile("[ÂÃâïð¬√‚Ô\uf8ff]")  # those first bytes, in both


def _unescaped(match: re.Match[str]) -> str:
    if match["codes"]:
        return without_surrogates(json.loads(f'"{match[0]}"'))
    return match["mark"] or " "


def _decode_again(text: str, codec: str) -> str:
    def decoded(match: re.Match[str]) -> str:
        return match[0].encode(codec).decode(errors="ignore") or match[0]

    for _ in range(2):  # a file that was saved twice is damaged twice
        text, count = _MOJIBAKE[codec].subn(decoded, text)
        if not count:
            break
    return text


def _mend(text: str) -> str:
    if "\\" in text:
        text = _ESCAPE.sub(_unescaped, text)
    if not text.isascii() and _MOJIBAKE_SIGN.search(text):
        for codec in _MOJIBAKE:
            text = _decode_again(text, codec)
    return text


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
    text = robust.compatibility_forms(_UNREADABLE.sub(" ", _read_emoji(text)))
    text = undo_styled_letters(text)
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
    words = _mend(unescape(text))
    if not words.isascii():
        words = _usual_characters(words)
    words = undo_spellings(_without_markup(words))
    return words or (_NO_WORDS if text.strip() else "")
