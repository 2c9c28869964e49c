"""The rows that a unit trains and validates on."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from longtail.corpora.near_duplicates import seeded_rank
from longtail.corpora.splits import Splits
from longtail.text.normalising.profiles import normaliser


def with_capped_validation(splits: Splits, rows: int | None) -> Splits:
    """Keep a sample of each source's validation rows, the same for every variant and seed."""
    texts, sources = splits.validation["text"].to_pylist(), splits.sources(splits.validation)
    order = np.array(sorted(range(len(texts)), key=lambda n: seeded_rank(texts[n].encode(), 0)))
    kept = [order[sources[order] == source][:rows] for source in dict.fromkeys(sources)]
    return replace(splits, validation=splits.validation.take(np.concatenate(kept)))


def for_training(splits: Splits, profile: str) -> Splits:
    """Without the test sets, and with a column for the one profile that the model reads."""
    normalise, splits = normaliser(profile), replace(splits, tests={})
    columns = (pa.array(map(normalise, t["text"].to_pylist()), pa.string()) for t in splits.tables)
    pairs = zip(splits.tables, columns, strict=True)
    return splits.with_tables([table.append_column(profile, column) for table, column in pairs])
