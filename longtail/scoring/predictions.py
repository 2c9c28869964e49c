"""Rows of predictions, as `longtail predict` and labelled shards give them."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from longtail.scoring.model import CHUNK, Model


def predict_table(model: Model, tweets: pa.Table, on_scored: Callable[[int], object]) -> pa.Table:
    """`id`, `label` and `p_<class>` for a table of `id` and `text`.

    The fields of a struct column `kept`, if there is one, follow as columns of their own.
    """
    probabilities = np.empty((len(tweets), len(model.classes_)))
    for start in range(0, len(tweets), CHUNK):
        texts = tweets["text"].slice(start, CHUNK).to_pylist()
        probabilities[start : start + CHUNK] = model.predict_proba(texts)
        on_scored(len(texts))
    columns = {
        "id": tweets["id"],
        "label": pa.array(model.classes_[model.decide(probabilities)], pa.string()),
        **{f"p_{name}": probabilities[:, index] for index, name in enumerate(model.classes_)},
    }
    if "kept" in tweets.column_names:
        kept = tweets["kept"].combine_chunks()
        for field, values in zip(kept.type, kept.flatten(), strict=True):
            name = field.name
            while name.casefold() in map(str.casefold, columns):
                name = f"input_{name}"
            columns[name] = values
    return pa.table(columns)
