"""Rows of predictions, as `longtail predict` and labelled shards give them."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from longtail.scoring.folder import Description
from longtail.scoring.model import CHUNK, Model


def predict_table(
    model: Model,
    tweets: pa.Table,
    on_scored: Callable[[int], object],
    **others: Callable[[list[str]], list[str]],
) -> pa.Table:
    """Each of `others` makes one more column from the texts."""
    probabilities = np.empty((len(tweets), len(model.classes_)))
    for start in range(0, len(tweets), CHUNK):
        texts = tweets["text"].slice(start, CHUNK).to_pylist()
        probabilities[start : start + CHUNK] = model.predict_proba(texts)
        on_scored(len(texts))
    columns = {n: pa.array(f(tweets["text"].to_pylist()), pa.string()) for n, f in others.items()}
    return prediction_rows(model.description, tweets, probabilities, **columns)


def prediction_rows(
    model: Description, tweets: pa.Table, probabilities: np.ndarray, **others: pa.Array
) -> pa.Table:
    """`id`, `label`, `p_<class>` and `others`, for a table of `id` and `text`.

    The fields of a struct column `kept`, if there is one, follow as columns of their own.
    """
    columns = {
        "id": tweets["id"],
        "label": pa.array(model.classes, pa.string()).take(model.decide(probabilities)),
        **{f"p_{name}": probabilities[:, index] for index, name in enumerate(model.classes)},
        **others,
    }
    if "kept" in tweets.column_names:
        kept = tweets["kept"].combine_chunks()
        for field, values in zip(kept.type, kept.flatten(), strict=True):
            name = field.name
            while name.casefold() in map(str.casefold, columns):
                name = f"input_{name}"
            columns[name] = values
    return pa.table(columns)
