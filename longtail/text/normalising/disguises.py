"""The disguises that `plain` undoes beyond those of `robust`, and the codes that it spares."""

import re

from longtail.text.normalising import robust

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
