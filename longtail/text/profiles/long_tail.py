"""The profile `long_tail`, which normalises as Zhang and Luo (2019) did, from ekphrasis's parts.

ekphrasis's `TextPreProcessor` downloads statistics, prints, and takes exponential or cubic time on
some texts. Its patterns, emoticons and language model are used here on bounded pieces instead.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from operator import itemgetter

import simplemma
from ekphrasis.classes.exmanager import ExManager
from ekphrasis.dicts.emoticons import emoticons

from longtail.text.markup import unescape, without_markup
from longtail.text.profiles.offenseval import split_emoji
from longtail.text.profiles.segmenter import LinearSegmenter, WordStatistics

# ekphrasis's contractions miss capitals and forms such as "wasn't", and importing them loads NLTK.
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

# In the order of ekphrasis's tokeniser. Links, mentions and emoji are dealt with beforehand.
_TOKEN_KINDS = (
    *("HASHTAG", "PERCENT", "MONEY", "TIME", "ACRONYM", "LTR_FACE", "RTL_FACE"),
    *("CENSORED", "NUMBER", "WORD", "EASTERN_EMOTICONS"),
)
# Those patterns are up to cubic in the length of what they read, so longer runs are cut.
_LONGEST_PIECE = 140
_LONGEST_NUMBER = 24
# Each elongated letter, as in "sooo", doubles the spellings to try. Any past this many are
# shortened to one letter.
_MAX_ELONGATIONS = 5

_APOSTROPHES = str.maketrans(dict.fromkeys("’‘ʼ`´", "'"))
_PIECE = re.compile(rf"\S{{1,{_LONGEST_PIECE}}}")
_LONG_NUMBER = re.compile(rf"\d{{{_LONGEST_NUMBER}}}(?=\d)")
_ELONGATION = re.compile(r"([a-z])\1{2,}")
_REPEATED_MARK = re.compile(r"([^\w\s*])\1+")
_POSSESSIVE = re.compile(r"(?<=\w)'s\b", re.IGNORECASE)
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0e\ufe0f\ufeff]")
_HASHTAG_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


def unpack_contractions(text: str) -> str:
    """Unpack English contractions, in any case. It expects straight apostrophes."""
    text = _WHOLE_WORD.sub(lambda match: _WHOLE[match[0].lower()], text)
    text = _ENDING.sub(lambda match: f" {_ENDINGS[match[0].lower()]}", text)
    return _IS.sub(r"\1 is", text)


class LongTail:
    def __init__(self, statistics: WordStatistics) -> None:
        self._counts = statistics.unigrams
        self._segment = lru_cache(maxsize=2**16)(LinearSegmenter(statistics).words)
        patterns = (f"(?:{ExManager.expressions[kind]})" for kind in _TOKEN_KINDS)
        self._token = re.compile("|".join([r"<3(?!\d)", *patterns, r"\S"]))
        # Words can be cached because no rule looks past a space, and most words recur.
        self._word = lru_cache(maxsize=2**18)(self._normalise_word)
        self._piece = lru_cache(maxsize=2**17)(self._normalise_piece)

    def __call__(self, text: str) -> str:
        return " ".join(filter(None, map(self._word, unescape(text).split())))

    def _normalise_word(self, word: str) -> str:
        pieces = []
        for part, is_emoji in split_emoji(without_markup(word)):
            if is_emoji:
                pieces.append(part.replace("\ufe0f", ""))
                continue
            if not part.isascii() or "`" in part:
                part = _INVISIBLE.sub("", part).translate(_APOSTROPHES)
            if len(part) > _LONGEST_NUMBER:
                part = _LONG_NUMBER.sub(r"\g<0> ", part)
            pieces += map(self._piece, _PIECE.findall(part))
        return " ".join(filter(None, pieces))

    def _normalise_piece(self, piece: str) -> str:
        if piece in emoticons:
            return str(emoticons[piece])
        piece = unicodedata.normalize("NFC", piece)
        if not piece.isalpha():
            piece = _REPEATED_MARK.sub(itemgetter(1), piece)
        if "'" in piece or "cannot" in piece.lower():
            piece = _POSSESSIVE.sub("", unpack_contractions(piece))
        tokens = []
        for token in self._token.findall(piece):
            if token in emoticons:
                tokens.append(emoticons[token])
            elif token[0] == "#" and len(token) > 1:
                tokens += map(self._lemma, self._hashtag_words(token[1:]))
            else:
                tokens.append(self._lemma(self._correct_elongation(token.lower())))
        return " ".join(tokens)

    def _hashtag_words(self, tag: str) -> Iterator[str]:
        if not tag.isascii():
            yield tag.lower()
            return
        known = tag.lower() in self._counts
        for part in [tag] if known else _HASHTAG_PART.findall(tag):
            part = self._correct_elongation(part.lower())
            if part.isdigit() or part in self._counts:
                yield part
            else:
                yield from self._segment(part)

    def _correct_elongation(self, word: str) -> str:
        """The commonest word that results from making each elongated letter single or double."""
        parts = _ELONGATION.split(word)  # text, elongated letter, text, ...
        if len(parts) == 1 or word in self._counts:
            return word
        choices = [
            (part, part * 2) if index % 2 and index < 2 * _MAX_ELONGATIONS else (part,)
            for index, part in enumerate(parts)
        ]
        # On a tie, as between unknown words, max keeps the first: the shortest spelling.
        return max(map("".join, product(*choices)), key=lambda w: self._counts.get(w, 0))

    def _lemma(self, word: str) -> str:
        lemma = simplemma.lemmatize(word, lang="en").lower() if word.isalpha() else word
        # simplemma's dictionary holds a few errors, such as "playe" for "playing".
        return word if word in self._counts and lemma not in self._counts else lemma
