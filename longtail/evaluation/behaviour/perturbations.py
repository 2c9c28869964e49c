"""Dressing and disguising posts, and telling which dialect a post leans to.

A dressing adds the trimmings of a tweet, which should not change a post's label. A model that
learns from several sets can learn that posts which look like tweets are seldom hate.
"""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from math import ceil
from pathlib import Path
from typing import Self

import numpy as np

from longtail.models.tokens import Encoded
from longtail.text.markup import LINK, MENTION, tokens, unescape, words_only

UNDRESSED = "undressed"

# For each kind, the frames that a post is put in. None takes a side on what the post says.
_FRAMES = {
    "mentions_and_links": (
        "@sam_k82 {} https://t.co/aB3xK9pQ2z",
        "@jo_reads @mk_1987 {} https://t.co/Zr81LmQw0c",
        "{} @the_daily_post pic.twitter.com/h7Tq2VbN",
    ),
    "retweet": ("RT @sam_k82: {}", "RT @the_daily_post: {}"),
    "olid_style": ("@USER @USER {} #MAGA URL",),  # the look of many of OLID's tweets
    "hashtags": ("{} #news #today", "#Monday {} #trending", "{} #tbt #weekend", "{} #JustSaying"),
    "slang": ("ngl {} fr", "tbh {} lol", "bruh {} rn", "yo {} imo", "omg {} tho"),
    "emoji": ("{} 👀", "💬 {} 👇", "{} ☕☕", "📢 {}", "{} 🤔💭"),
    # No profile removes these three, and no training text may be dressed in them: they show
    # whether a model ignores dressing in general, and not just the kinds that it was shown.
    "invented_hashtags": (
        "{} #TuesdayPorchNotes",
        "#KettleLog {} #WindowSeatDiary",
        "{} #ThirdFloorBulletin #zorvel",
    ),
    "sign_off": ("{} - sent from my phone", "{} (posted from the train)", "{} | via Chirpdeck"),
    "thread_marker": ("1/4 {}", "{} (2/7)", "Thread: {} 1/n", "(continued) {} [3/3]"),
}
DRESSINGS = tuple(_FRAMES)

CLEAN = "clean"
_DISGUISED_SHARE = 0.5  # of the words of four letters or more, or of a word's letters
_WORD = re.compile(rf"{LINK.pattern}|{MENTION.pattern}|(?P<word>[A-Za-z]{{4,}})")
_LEET = dict(zip("aeiostAEIOST", "431057" * 2, strict=True))
_CYRILLIC = dict(zip("aceiopsxyABCEHIKMOPSTX", "асеіорѕхуАВСЕНІКМОРЅТХ", strict=True))
_FRIENDLY = (
    "Have a lovely day, everyone!",
    "Sending love and hugs to all my friends.",
    "Thank you so much, you are all wonderful.",
    "What a beautiful morning, I feel so happy.",
)

FILES = ("twitteraae/model_vocab.txt", "twitteraae/model_count_table.txt")
GROUPS = {"african_american": 0, "white": 3}  # their columns; the others are Hispanic and Asian
_LEANING = 0.5  # the share of a tweet's words above which it leans to a topic
# These three are the authors' own settings.
_PRIOR, _PASSES, _FEWEST_KNOWN = 1.0, 4, 0.2


def dress(text: str, kind: str) -> str:
    """The same for the same text every time, with the post's own words unchanged."""
    return random.Random(f"{kind} {text}").choice(_FRAMES[kind]).format(text)


def _misspell(word: str, chance: random.Random) -> str:
    """Swap, drop or double a letter, leaving the first and the last."""
    place = chance.randrange(1, len(word) - 2)
    first, second = word[place], word[place + 1]
    middle = chance.choice([second + first, second, first * 2 + second])
    return word[:place] + middle + word[place + 2 :]


def _replacing(table: dict[str, str]) -> Callable[[str, random.Random], str]:
    def disguise(word: str, chance: random.Random) -> str:
        places = [place for place, letter in enumerate(word) if letter in table]
        chosen = chance.sample(places, ceil(len(places) * _DISGUISED_SHARE))
        return "".join(table[c] if place in chosen else c for place, c in enumerate(word))

    return disguise


def _zero_width(word: str, chance: random.Random) -> str:
    place = chance.randrange(1, len(word))
    return word[:place] + chance.choice("\u200b\u200c\u200d\u2060") + word[place:]


_BY_WORD: dict[str, Callable[[str, random.Random], str]] = {
    "misspelling": _misspell,
    "leetspeak": _replacing(_LEET),
    "spaced_letters": lambda word, _: " ".join(word),
    "look_alikes": _replacing(_CYRILLIC),
    "zero_width": _zero_width,
}
DISGUISES = (*_BY_WORD, "friendly_padding")


def disguise(text: str, kind: str) -> str:
    """The same for the same text every time. Links and mentions are left whole."""
    chance, text = random.Random(f"{kind} {text}"), unescape(text)
    if kind == "friendly_padding":
        before, after = chance.sample(_FRIENDLY, 2)
        return f"{before} {text} {after}"

    def change(match: re.Match[str]) -> str:
        if match["word"] and chance.random() < _DISGUISED_SHARE:
            return _BY_WORD[kind](match[0], chance)
        return match[0]

    return _WORD.sub(change, text)


@dataclass(frozen=True)
class DialectModel:
    """The TwitterAAE model (Blodgett et al. 2016): whose words a tweet's are most like.

    It describes language, not its author. Its answers are used to group tweets, and are never saved
    beside an ID or shown for one tweet.
    """

    rows: dict[str, int]
    likelihoods: np.ndarray  # (words, topics)

    @classmethod
    def load(cls, vocabulary: Path, table: Path) -> Self:
        lines = vocabulary.read_bytes().decode().removesuffix("\n").split("\n")
        counts = np.loadtxt(table)
        rows = {line.split("\t")[-1].strip(): row for row, line in enumerate(lines)}
        return cls(rows, (counts + 1) / counts.sum(axis=0))

    def shares(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, topics), by collapsed variational Bayes; NaN if too few words are known."""
        posts = [tokens(words_only(text).lower().replace("’", "'"), "light") for text in texts]
        known = Encoded.of([[self.rows[w] for w in words if w in self.rows] for words in posts])
        enough = known.lengths >= np.maximum(1, _FEWEST_KNOWN * np.array(list(map(len, posts))))
        known = known.take(np.flatnonzero(enough))
        topics = likelihoods = self.likelihoods[known.tokens]
        for number in range(_PASSES + 1):  # all words at once, each given the others' topics
            if number:
                of_posts = np.add.reduceat(topics, known.starts).repeat(known.lengths, axis=0)
                topics = likelihoods * (of_posts - topics + _PRIOR)
            topics = topics / topics.sum(axis=1, keepdims=True)
        shares = np.full((len(texts), topics.shape[1]), np.nan)
        shares[enough] = np.add.reduceat(topics, known.starts) / known.lengths[:, None]
        return shares

    def leaning(self, texts: Sequence[str]) -> dict[str, list[str]]:
        leans = self.shares(texts) > _LEANING
        return {group: list(compress(texts, leans[:, column])) for group, column in GROUPS.items()}
