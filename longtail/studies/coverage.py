"""How much of a set's vocabulary, and of its hashtags, a vector source lists."""

from collections import Counter
from collections.abc import Callable, Sequence

from longtail.text.markup import unescape
from longtail.text.normalising.profiles import normaliser
from longtail.text.words import HASHTAG, tokens


def coverage(
    raw: Sequence[str],
    normalised: Sequence[str],
    profile: str,
    listed_among: Callable[[set[str]], set[str]],
) -> dict[str, int]:
    """Counts of distinct words, running words and distinct hashtags, and of those covered.

    Words are made of letters. Before normalising, a hashtag is covered if it is listed, with or
    without its mark; after, if every word that it becomes is.
    """
    words = Counter(word for text in normalised for word in tokens(text, profile) if word.isalpha())
    tags = {tag for text in raw for tag in HASHTAG.findall(unescape(text))}
    parts = {tag: tokens(normaliser(profile)(tag), profile) for tag in tags}
    asked = {*words, *tags, *(tag[1:] for tag in tags), *(w for row in parts.values() for w in row)}
    listed = listed_among(asked | set(map(str.lower, asked)))

    def known(word: str) -> bool:
        return word in listed or word.lower() in listed

    missing = [count for word, count in words.items() if not known(word)]
    return {
        "words": len(words),
        "words_missing": len(missing),
        "tokens": words.total(),
        "tokens_missing": sum(missing),
        "hashtags": len(tags),
        "hashtags_before": sum(known(tag) or known(tag[1:]) for tag in tags),
        "hashtags_after": sum(bool(row) and all(map(known, row)) for row in parts.values()),
    }
