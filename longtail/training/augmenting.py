"""Changing and adding training posts, so that a model learns what does and does not make hate."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from longtail.core.errors import LongtailError
from longtail.text.markup import HASHTAG, words_only
from longtail.training.examples import GUESS_WEIGHT, Examples, reader
from longtail.training.recipe import TrainingRecipe

_EMOJI = re.compile("[\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff]")
_MOST_PARTS = 3
_MOST_WORDS = 4  # in a fragment
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")
_KIND = re.compile(
    r"\b(thanks?|love\w*|happy|great|nice|welcome|glad|beautiful|bless\w*|congrat\w+|wonderful"
    r"|amazing|awesome|enjoy\w*|cheers|good (luck|morning|night|day))\b",
    re.IGNORECASE,
)
_MOST_KIND_WORDS = 12

_CLAIM = re.compile(r"((?:[a-z-]+ ){1,4}?)(are|should|must|will) (.+)", re.IGNORECASE | re.DOTALL)
# A "not" does not make a claim harmless if it has a negation, a comparison, a second clause or a
# slur, or if its subject is a pronoun.
_UNDENIABLE = re.compile(
    r"\b(not?|never|none|nothing|nobody|less|than|only|if|unless|but|because|and|or|so|that|who"
    r"|when|why|are|is|should|these|those|this|there|they|you|s?he|i|we)\b"
    r"|n['’]t\b|[?,;:\n]|[.!] +\w|nigg|fag|retard|trann|kike",
    re.IGNORECASE,
)
_MOST_CLAIM_WORDS = 10  # after the verb
_LEAST_HARMLESS = 0.2  # the share of a subject's claims; one with fewer is taken for a slur
_JOINED = 2 / 3  # the share of denials that are also put before a hateful post


def augmented(recipe: TrainingRecipe, gold: Examples) -> Examples:
    """The rows with the recipe's share of them dressed, and then with any denials."""
    changed = _dressed(recipe, gold) if recipe.dressing else gold
    return _with_denials(recipe, changed, gold.raw) if recipe.denials else changed


def _rewritten(recipe: TrainingRecipe, gold: Examples, changes: dict[int, str]) -> Examples:
    texts, raw, read = list(gold.texts), list(gold.raw), reader(recipe.model_settings())
    for row, text in changes.items():
        texts[row], raw[row] = read(text), text
    return replace(gold, texts=texts, raw=raw)


def _dressed(recipe: TrainingRecipe, gold: Examples) -> Examples:
    harmful = gold.targets[:, gold.hate].any(axis=1)
    if gold.multi_label:  # a post with a gap may be harmful, so those with the fewest are taken
        noes = ((gold.weights > 0) & (gold.targets == 0)).sum(axis=1)
        noes[(gold.targets > 0.5).any(axis=1)] = 0
        harmful = noes < max(1, noes.max())
    harmless = [gold.raw[row] for row in np.flatnonzero(~harmful)]
    if not harmless:
        raise LongtailError(
            "train.dressing draws on harmless training posts, and there are none; set it to 0"
        )
    return _rewritten(recipe, gold, dress(gold.raw, harmless, recipe.dressing, recipe.seed))


def dress(texts: Sequence[str], harmless: Sequence[str], share: float, seed: int) -> dict[int, str]:
    """A `share` of the texts, by index, with parts of `harmless` ones.

    In a mix of sets, hashtags, emoji and slang occur mostly in the sets where hate is rare. A model
    then learns that they excuse a post. So, it seems, does a kind sentence. Adding them to posts of
    every class undoes that. They are drawn from the harmless training posts, and never from a
    behavioural test.
    """
    chance, plain = random.Random(seed), list(map(words_only, harmless))
    hashtags, emoji = (
        _damped(part for text in plain for part in pattern.findall(text))
        for pattern in (HASHTAG, _EMOJI)
    )
    fragments = []
    for words in filter(None, map(str.split, plain)):
        size = chance.randint(1, _MOST_WORDS)
        fragments.append(" ".join(chance.choice([words[:size], words[-size:]])))
    sentences = {part.strip() for text in plain for part in _SENTENCE.findall(text)}
    friendly = sorted(
        s for s in sentences if _KIND.search(s) and len(s.split()) <= _MOST_KIND_WORDS
    )
    # Kind sentences come twice as often, since they are the hardest to ignore.
    kinds = [kind for kind in (hashtags, emoji, fragments, friendly, friendly) if kind]

    def dressed(text: str) -> str:
        for _ in range(chance.randint(1, _MOST_PARTS)):
            part = chance.choice(chance.choice(kinds))
            text = f"{part} {text}" if chance.random() < 1 / 3 else f"{text} {part}"
        return text

    rows = chance.sample(range(len(texts)), round(share * len(texts))) if kinds else []
    return {row: dressed(texts[row]) for row in rows}


def _damped(parts: Iterable[str]) -> list[str]:
    """A common part is the likeliest excuse, but one political hashtag must not be half of them."""
    return [
        part for part, count in sorted(Counter(parts).items()) for _ in range(round(count**0.75))
    ]


def _with_denials(recipe: TrainingRecipe, gold: Examples, undressed: Sequence[str]) -> Examples:
    """Each denial is a new post without hate. Some also open a hateful one, which stays hateful."""
    chance, hateful = random.Random(recipe.seed), gold.targets[:, gold.hate].sum(axis=1) > 0.5
    denials = deny(undressed, hateful, chance)
    texts, hate = list(denials.values()), np.isin(range(gold.targets.shape[1]), gold.hate)
    rows = chance.sample(np.flatnonzero(hateful).tolist(), round(_JOINED * len(texts)))
    joints = chance.choices([".", ",", " but", ", but"], k=len(rows))
    joined = {
        row: f"{chance.choice(texts).rstrip('.! ')}{joint} {gold.raw[row]}"
        for row, joint in zip(rows, joints, strict=True)
    }
    targets = np.zeros((len(texts), len(hate)), np.float32)
    if gold.multi_label:
        weights = np.tile(np.where(hate, 1, GUESS_WEIGHT), (len(texts), 1))
    else:
        weights = np.ones(len(texts))
        targets[:, ~hate] = 1 / (~hate).sum()
    added = Examples(list(map(reader(recipe.model_settings()), texts)), targets, weights, texts)
    both = _rewritten(recipe, gold, joined).followed_by([added])
    if gold.offsets is None:
        return both
    return replace(both, offsets=np.concatenate([gold.offsets, gold.offsets[list(denials)]]))


def deny(texts: Sequence[str], hateful: np.ndarray, chance: random.Random) -> dict[int, str]:
    """Each distinct hateful text that is one simple English claim, by index, with a "not" in it.

    Harmless posts must make claims about the same subject, which may otherwise be a slur.
    """
    rows = {text.strip(): row for row, text in enumerate(texts)}
    claims = {row: claim.groups() for text, row in rows.items() if (claim := _CLAIM.match(text))}
    subjects = Counter(subject.lower() for subject, _, _ in claims.values())
    harmless = Counter(claims[row][0].lower() for row in claims if not hateful[row])
    denials = {}
    for row, (subject, verb, rest) in claims.items():
        simple = len(rest.split()) <= _MOST_CLAIM_WORDS and not _UNDENIABLE.search(subject + rest)
        neutral = harmless[subject.lower()] >= _LEAST_HARMLESS * subjects[subject.lower()]
        if hateful[row] and simple and neutral:
            other = "n't" if verb.lower() in ("are", "should") else " never"
            denials[row] = f"{subject}{verb}{chance.choice([' not', ' not', other])} {rest}"
    return denials
