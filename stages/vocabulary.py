"""Find each class's own words and each tweet's uniqueness, and draw Figure 1."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from longtail.analysis import uniqueness as analysis
from longtail.analysis.metrics import rounded
from longtail.corpora.splits import Splits
from longtail.reporting.pictures import draw_uniqueness
from longtail.runtime.outputs import write_csv, write_json
from longtail.runtime.params import Params
from longtail.text.words import content_words
from stages.stage import run


def main(params: Params, out: Path) -> None:
    splits = Splits.load(out / "data/normalised")
    whole = pa.concat_tables(splits.tables)
    tweets = [set(content_words(text.split())) for text in whole["long_tail"].to_pylist()]
    labels = whole["label"].to_numpy()
    vocabularies = analysis.unique_vocabularies(tweets, labels, len(splits.classes))
    shares, bins = analysis.uniqueness(tweets, labels, vocabularies)

    scored = pa.table({"id": whole["id"], "label": labels, "uniqueness": shares, "bin": bins})
    ends = np.cumsum([len(table) for table in splits.tables])
    parts = [scored[end - len(table) : end] for table, end in zip(splits.tables, ends, strict=True)]
    splits.with_tables(parts).save(out / "data/uniqueness")
    words = dict(zip(splits.classes, map(sorted, vocabularies), strict=True))
    write_json(out / "data/unique_words.json", words)

    counts = {name: analysis.count_by_bin(bins[labels == n]) for n, name in enumerate(words)}
    write_json(
        out / "metrics/vocabulary.json",
        {
            "unique_words": {name: len(own) for name, own in words.items()},
            "tweets_without_words": int((bins == analysis.NO_WORDS).sum()),
        },
    )
    rows = (
        (name, label, count, rounded(count / max(1, sum(values))))
        for name, values in counts.items()
        for label, count in zip(analysis.BINS, values, strict=True)
    )
    write_csv(out / "plots/uniqueness.csv", ["class", "bin", "tweets", "share"], rows)
    draw_uniqueness(out / "plots/uniqueness.png", splits.name, counts)


if __name__ == "__main__":
    run(main)
