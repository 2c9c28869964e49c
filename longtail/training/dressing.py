"""Dressing training posts as tweets, so that a model does not take the look of a tweet for a label.

In a mix of sets, hashtags, emoji and slang occur mostly in the sets where hate is rare. A model
then learns that they excuse a post. Adding them to posts of every class undoes that. They are drawn
from the harmless training posts, and never from a behavioural test.
"""

import random
import re
from collections.abc import Sequence

from longtail.text.markup import words_only
from longtail.text.words import HASHTAG

_EMOJI = re.compile("[\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff]")
_MOST_PARTS = 3
_MOST_WORDS = 4  # in a fragment


def dress(texts: Sequence[str], harmless: Sequence[str], share: float, seed: int) -> dict[int, str]:
    """A `share` of the texts, by index, with hashtags, emoji or words from `harmless` ones."""
    chance, plain = random.Random(seed), list(map(words_only, harmless))
    # Each distinct one counts once. Otherwise one political hashtag would be half of them.
    hashtags, emoji = (
        sorted({found for text in plain for found in pattern.findall(text)})
        for pattern in (HASHTAG, _EMOJI)
    )
    fragments = []
    for words in filter(None, map(str.split, plain)):
        size = chance.randint(1, _MOST_WORDS)
        fragments.append(" ".join(chance.choice([words[:size], words[-size:]])))
    kinds = [kind for kind in (hashtags, emoji, fragments) if kind]

    def dressed(text: str) -> str:
        for _ in range(chance.randint(1, _MOST_PARTS)):
            part = chance.choice(chance.choice(kinds))
            text = f"{part} {text}" if chance.random() < 1 / 3 else f"{text} {part}"
        return text

    rows = chance.sample(range(len(texts)), round(share * len(texts))) if kinds else []
    return {row: dressed(texts[row]) for row in rows}
