"""Find each class's own words and each tweet's uniqueness, and draw Figure 1.

Each source is analysed apart, in its own classes.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.core.files import write_csv, write_json
from longtail.core.metrics import rounded
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.evaluation import metrics
from longtail.reports.plots import draw_uniqueness
from longtail.text.markup import content_words
from stages.stage import run


def main(params: Params, out: Path) -> None:
    splits = Splits.load(out / "data/normalised")
    whole = pa.concat_tables(splits.tables)
    labels = whole["label"].to_numpy()
    shares, bins = np.empty(len(whole)), np.empty(len(whole), np.int64)
    words, counts = {}, {}
    for source, scheme, rows in splits.by_source(whole):
        classes = scheme.classes
        texts = whole["long_tail"].filter(rows).to_pylist()
        tweets, true = [set(content_words(text.split())) for text in texts], labels[rows]
        vocabularies = metrics.unique_vocabularies(tweets, true, len(classes))
        shares[rows], bins[rows] = metrics.uniqueness(tweets, true, vocabularies)
        words[source] = dict(zip(classes, map(sorted, vocabularies), strict=True))
        in_bins = (metrics.count_by_bin(bins[rows][true == n]) for n in range(len(classes)))
        counts[source] = dict(zip(classes, in_bins, strict=True))

    scored = pa.table({"id": whole["id"], "label": labels, "uniqueness": shares, "bin": bins})
    ends = np.cumsum([len(table) for table in splits.tables])
    parts = [scored[end - len(table) : end] for table, end in zip(splits.tables, ends, strict=True)]
    splits.with_tables(parts).save(out / "data/uniqueness")

    def as_stored(by_source: dict[str, Any]) -> dict[str, Any]:
        return by_source if splits.is_combined else by_source[splits.name]

    write_json(out / "data/unique_words.json", as_stored(words))
    sizes = {source: {name: len(words[source][name]) for name in words[source]} for source in words}
    without_words = int((bins == metrics.NO_WORDS).sum())
    write_json(
        out / "metrics/vocabulary.json",
        {"unique_words": as_stored(sizes), "tweets_without_words": without_words},
    )
    header = ["source", "class", "bin", "tweets", "share"]
    bars = (
        (source, name, label, count, rounded(count / max(1, sum(values))))
        for source, classes in counts.items()
        for name, values in classes.items()
        for label, count in zip(metrics.BINS, values, strict=True)
    )
    first = 0 if splits.is_combined else 1  # a single set's file has no column for the source
    write_csv(out / "plots/uniqueness.csv", header[first:], (row[first:] for row in bars))
    draw_uniqueness(out / "plots/uniqueness.png", counts)


if __name__ == "__main__":
    run(main)
