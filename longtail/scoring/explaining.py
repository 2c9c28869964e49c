"""The words that drove a label, found by leaving each one out."""

import string
from collections.abc import Iterable

import numpy as np

from longtail.scoring.long_posts import WINDOW
from longtail.scoring.model import Model

Reasons = list[tuple[str, float]]

_MOST_WORDS = 5
_EDGES = string.punctuation.translate(str.maketrans("", "", "@#$")) + "“”‘’…"
_AT_ONCE = 64  # texts, each of which is scored once for each of its words


def explain(model: Model, texts: Iterable[str]) -> list[Reasons]:
    texts = model.checked(texts)
    groups = (texts[start : start + _AT_ONCE] for start in range(0, len(texts), _AT_ONCE))
    return [reasons for group in groups for reasons in _explain(model, group)]


def as_text(reasons: Reasons) -> str:
    return ", ".join(f"{word} ({weight:.2f})" for word, weight in reasons)


def _bare(word: str) -> str:
    return word.strip(_EDGES) or word


def _explain(model: Model, texts: list[str]) -> list[Reasons]:
    labels = model.decide(model.predict_proba(texts))
    trials = []
    for text, is_long in zip(texts, model.too_long(texts), strict=True):
        # A post of links alone can be huge and yet fit the model.
        passage = model.worst_windows([text])[0][0] if is_long or len(text) > 4 * WINDOW else text
        words = passage.split()
        keys = [_bare(word).casefold() for word in words]
        # Every copy goes at once, or a repeated insult would seem not to matter.
        without = {
            _bare(words[keys.index(key)]): " ".join(
                word for word, other in zip(words, keys, strict=True) if other != key
            )
            for key in dict.fromkeys(keys)
        }
        trials.append((list(without), [passage, *without.values()]))
    found = model.predict_proba([text for _, variants in trials for text in variants]).clip(1e-30)
    parts = np.split(found, np.cumsum([len(variants) for _, variants in trials])[:-1])
    reasons = []
    for (names, _), part, label in zip(trials, parts, labels, strict=True):
        odds = np.log(part[:, label] / np.delete(part, label, axis=1).sum(axis=1))
        weights = zip(names, (odds[0] - odds[1:]).round(2).tolist(), strict=True)
        ranked = sorted(weights, key=lambda item: -item[1])[:_MOST_WORDS]
        reasons.append([item for item in ranked if item[1] > 0])
    return reasons
