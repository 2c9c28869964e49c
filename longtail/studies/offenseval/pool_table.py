"""The paper's Table 1: what a tweet of the pool holds."""

from collections import Counter
from collections.abc import Iterable

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from longtail.reporting.tables import Table
from longtail.text.markup import unescape
from longtail.text.words import HASHTAG

PAPER_POOL = 9_075_418
_PAPER = {"Words a tweet": 15.64, "Function words a tweet": 5.61, "Hashtags a tweet": 0.08}


def pool_table(tweets: Iterable[str]) -> Table:
    totals, size = Counter[str](), 0
    for text in map(unescape, tweets):
        words = text.lower().split()
        function_words = sum(word in ENGLISH_STOP_WORDS for word in words)
        counts = (len(words), function_words, len(HASHTAG.findall(text)))
        totals.update(dict(zip(_PAPER, counts, strict=True)))
        size += 1
    rows = [[name, totals[name] / size if size else None, paper] for name, paper in _PAPER.items()]
    return Table(
        "table_1",
        "Table 1: the pool",
        ["Measure", "Here", "Paper"],
        [["Tweets", size, PAPER_POOL], *rows],
        [
            "A word is a run of characters between spaces in the raw tweet.",
            "Departures from the paper: function words are scikit-learn's stop words, not NLTK's; "
            "the pool has lost its repeats, and the near-duplicates of labelled tweets.",
        ],
    )
