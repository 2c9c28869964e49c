"""The tweets that benchmarks run on."""

import random
from pathlib import Path

from longtail.datasets.tables.files import Layout
from longtail.datasets.tables.reader import read_tweets


def distinct_texts(paths: list[Path]) -> list[str]:
    """Each text once, in a fixed random order."""
    tables = read_tweets(paths, Layout(), 10_000)
    texts = list(dict.fromkeys(text for table in tables for text in table["text"].to_pylist()))
    random.Random(0).shuffle(texts)
    return texts
