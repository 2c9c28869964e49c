"""Unpacking English contractions, in any case.

ekphrasis's own list misses capitals and forms such as "wasn't", and importing it loads NLTK.
"""

import re

_WHOLE = {
    "ain't": "is not",
    "can't": "can not",
    "cannot": "can not",
    "let's": "let us",
    "shan't": "shall not",
    "won't": "will not",
    "y'all": "you all",
    "ya'll": "you all",
}
_ENDINGS = {"n't": "not", "'re": "are", "'ve": "have", "'ll": "will", "'m": "am", "'d": "would"}
# After other words 's is as likely a possessive, and stays.
_IS_AFTER = "he|she|it|that|there|here|what|who|where|how"

_WHOLE_WORD = re.compile(rf"\b(?:{'|'.join(_WHOLE)})\b", re.IGNORECASE | re.ASCII)
_ENDING = re.compile(rf"(?<=[a-z])(?:{'|'.join(_ENDINGS)})\b", re.IGNORECASE | re.ASCII)
_IS = re.compile(rf"\b({_IS_AFTER})'s\b", re.IGNORECASE | re.ASCII)


def unpack_contractions(text: str) -> str:
    """Expects straight apostrophes."""
    text = _WHOLE_WORD.sub(lambda match: _WHOLE[match[0].lower()], text)
    text = _ENDING.sub(lambda match: f" {_ENDINGS[match[0].lower()]}", text)
    return _IS.sub(r"\1 is", text)
