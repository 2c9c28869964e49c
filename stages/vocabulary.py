"""Find each class's own words and each tweet's uniqueness, and draw Figure 1.

In a combined set, each source is analysed apart, in its own classes.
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
from longtail.reports.plots import draw_uniqueness, draw_uniqueness_by_source
from longtail.text.markup import content_words
from stages.stage import run


def main(params: Params, out: Path) -> None:
    splits = Splits.load(out / "data/normalised")
    whole = pa.concat_tables(splits.tables)
    sources, labels = splits.sources(whole), whole["label"].to_numpy()
    shares, bins = np.empty(len(whole)), np.empty(len(whole), np.int64)
    words, counts = {}, {}
    for source in dict.fromkeys(sources):
        rows, classes = sources == source, splits.scheme(source).classes
        texts = whole["long_tail"].filter(rows).to_pylist()
        tweets, own = [set(content_words(text.split())) for text in texts], labels[rows]
        vocabularies = metrics.unique_vocabularies(tweets, own, len(classes))
        shares[rows], bins[rows] = metrics.uniqueness(tweets, own, vocabularies)
        words[source] = dict(zip(classes, map(sorted, vocabularies), strict=True))
        in_bins = (metrics.count_by_bin(bins[rows][own == n]) for n in range(len(classes)))
        counts[source] = dict(zip(classes, in_bins, strict=True))

    scored = pa.table({"id": whole["id"], "label": labels, "uniqueness": shares, "bin": bins})
    ends = np.cumsum([len(table) for table in splits.tables])
    parts = [scored[end - len(table) : end] for table, end in zip(splits.tables, ends, strict=True)]
    splits.with_tables(parts).save(out / "data/uniqueness")

    def as_stored(by_source: dict[str, Any]) -> dict[str, Any]:
        return by_source if splits.is_combined else by_source[splits.name]

    write_json(out / "data/unique_words.json", as_stored(words))
    sizes = {source: {name: len(own[name]) for name in own} for source, own in words.items()}
    without_words = int((bins == metrics.NO_WORDS).sum())
    write_json(
        out / "metrics/vocabulary.json",
        {"unique_words": as_stored(sizes), "tweets_without_words": without_words},
    )
    write_plots(out / "plots", splits, counts)


def write_plots(plots: Path, splits: Splits, counts: dict[str, dict[str, list[int]]]) -> None:
    header = ["source", "class", "bin", "tweets", "share"]
    rows = (
        (source, name, label, count, rounded(count / max(1, sum(values))))
        for source, classes in counts.items()
        for name, values in classes.items()
        for label, count in zip(metrics.BINS, values, strict=True)
    )
    if splits.is_combined:
        write_csv(plots / "uniqueness.csv", header, rows)
        draw_uniqueness_by_source(plots / "uniqueness.png", counts)
    else:
        write_csv(plots / "uniqueness.csv", header[1:], (row[1:] for row in rows))
        draw_uniqueness(plots / "uniqueness.png", splits.name, counts[splits.name])


if __name__ == "__main__":
    run(main)
